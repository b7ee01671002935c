// The graph of the edges in view, as large as fits the page's width.

const MAX_DRAWN = 200;
const MAX_TRIED_BOTH_WAYS = 60;
const READABLE_SCALE = 0.75;
const LINE_HEIGHT = 15;
const ROOT_TAG_HEIGHT = 10;

// Laying out is slow, so it is done again only when what it depends on changes.
let drawnGraph = { key: null };

function drawGraph(box) {
  const edges = selection.edges.slice(0, MAX_DRAWN);
  const key = JSON.stringify([view.focus?.id, box.offsetWidth, edges.map((edge) => edge.id)]);
  if (key !== drawnGraph.key) {
    const layout = bestLayout(edges, box.offsetWidth);
    drawnGraph = { key, ...layout, lines: new Map() };
    const strongest = highest(
      edges.map((edge) => Math.abs(edge.strength)),
      1e-9,
    );
    const parts = layout.parts.map((part) => graphPart(part, strongest));
    fill(box, picture("The graph", layout.width, layout.height, Math.max(layout.scale, 1), parts));
  }
  for (const [edge, line] of drawnGraph.lines) line.ariaPressed = edge === view.edge;
  box.classList.toggle("large", view.large);
  byId("large").checked = view.large;
  byId("large").onchange = ({ target }) => go({ large: target.checked });
  byId("large-label").hidden = drawnGraph.scale >= READABLE_SCALE;
  byId("save-svg").onclick = () => saveSvg(box.firstChild);
  byId("save-png").onclick = () => savePng(box.firstChild);
  fill(byId("undrawn"), edges.length < selection.edges.length && `Only the first ${MAX_DRAWN} are drawn.`);
}

// Left to right where that is readable, and else whichever way comes out larger.
function bestLayout(edges, room) {
  const types = [...new Set([view.focus ?? [], edges.map((edge) => [edge.cause, edge.effect])].flat(2))];
  const scaled = (isUpright) => {
    const linesOf = (type) => wrapped(type.name, room < 500 ? 10 : 20);
    const sizeOf = (type) => ({
      width: Math.max(highest(linesOf(type).map(textWidth)) + 16, 38),
      height: LINE_HEIGHT * linesOf(type).length + 13 + (type.isRoot ? ROOT_TAG_HEIGHT : 0),
    });
    const layout = layOut(types, edges, { sizeOf, labelOf: stepLabel, room, isUpright });
    return { ...layout, linesOf, scale: Math.min(room / layout.width, 1.1) };
  };
  const lying = scaled(false);
  if (lying.scale >= 0.85 || edges.length > MAX_TRIED_BOTH_WAYS) return lying;
  const upright = scaled(true);
  return upright.scale > 1.1 * lying.scale ? upright : lying;
}

// Around a focus each step shows its delay, or without a clock how many events it spans.
function stepLabel(edge) {
  if (!view.focus || edge.direction === "together") return "";
  return run.hasClock && edge.delay !== null
    ? duration(edge.delay)
    : edge.lag === null
      ? ""
      : counted(edge.lag, "event");
}

function graphPart({ x, y, left, top, boxes, routes }, strongest) {
  const lines = [...routes].reverse().map(([edge, route]) => graphEdge(edge, route, strongest));
  const nodes = [...boxes].sort(([, a], [, b]) => a.rank - b.rank).map(([type, box]) => graphNode(type, box));
  return svg("g", { transform: `translate(${x - left + MARGIN} ${y - top + MARGIN})` }, nodes, lines);
}

function graphEdge(edge, route, strongest) {
  const width = edge.cause === edge.effect ? 1.3 : 1.2 + (2.2 * Math.abs(edge.strength)) / strongest;
  const choice = pressable(`edge ${edge.id}`, edgeName(edge), () => chooseEdge(edge));
  const label = route.labelAt && stepTag(stepLabel(edge), route.labelAt);
  drawnGraph.lines.set(edge, arrow(edge.direction, route, width, choice, tooltip(edgeName(edge)), label));
  return drawnGraph.lines.get(edge);
}

function stepTag(text, [x, y]) {
  const width = labelWidth(text);
  const box = svg("rect", { x: x - width / 2, y: y - 7, width, height: 14, rx: 4 });
  return svg("g", { class: "step" }, box, svg("text", { x, y }, text));
}

function graphNode(type, { x, y, width, height }) {
  const [lines, isFocus] = [drawnGraph.linesOf(type), type === view.focus];
  const top = ((type.isRoot ? ROOT_TAG_HEIGHT : 0) - LINE_HEIGHT * (lines.length - 1)) / 2;
  return svg(
    "g",
    {
      class: `node ${type.isRoot ? "root" : ""}`,
      transform: `translate(${x} ${y})`,
      ...pressable(`type ${type.id}`, type.name, () => focusOn(isFocus ? null : type)),
      "aria-pressed": isFocus,
      onmouseenter: () => highlight(type),
      onmouseleave: () => highlight(null),
    },
    tooltip(`${type.name}\n${counted(type.count, "event")}`),
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 7 }),
    type.isRoot && svg("text", { class: "tag", y: top - 13 }, "root"),
    lines.map((line, index) => svg("text", { y: top + index * LINE_HEIGHT }, line)),
  );
}

function highlight(type) {
  for (const [edge, line] of drawnGraph.lines) line.classList.toggle("faint", type !== null && !touches(edge, type));
}
