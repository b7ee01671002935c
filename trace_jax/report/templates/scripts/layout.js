// Where the graph's types go. dagre lays out each connected part with causes before effects, and the parts are packed.

const MARGIN = 20;
const PART_GAP = 26;
const PORT_GAP = 12;

// Of the options, `sizeOf` gives a type's box, `labelOf` an edge's text or "", and `room` the width to aim for.
function layOut(types, edges, options) {
  const parts = connectedParts(types, edges).map((part) => layOutPart(part, options));
  parts.sort((a, b) => b.height - a.height || b.width - a.width);
  const width = highest(
    parts.map((part) => part.width),
    options.room - 2 * MARGIN,
  );
  parts.forEach((part, index) => Object.assign(part, freeCorner(part, parts.slice(0, index), width)));
  return {
    parts,
    width:
      highest(
        parts.map((part) => part.x + part.width),
        0,
      ) +
      2 * MARGIN,
    height:
      highest(
        parts.map((part) => part.y + part.height),
        0,
      ) +
      2 * MARGIN,
  };
}

function connectedParts(types, edges) {
  const whole = new dagre.graphlib.Graph();
  types.forEach((type) => whole.setNode(type.id));
  edges.forEach((edge) => whole.setEdge(edge.cause.id, edge.effect.id));
  return dagre.graphlib.alg.components(whole).map((ids) => {
    const own = ids.map((id) => run.types[id]);
    return { types: own, edges: edges.filter((edge) => own.includes(edge.cause)) };
  });
}

// The highest place, and then the leftmost, below all that is placed above it.
function freeCorner(part, placed, width) {
  const lefts = new Set([0, ...placed.map((other) => other.x + other.width + PART_GAP)]);
  const corners = [...lefts]
    .filter((x) => x + part.width <= width)
    .map((x) => {
      const above = placed.filter(
        (other) => other.x < x + part.width + PART_GAP && x < other.x + other.width + PART_GAP,
      );
      return {
        x,
        y: highest(
          above.map((other) => other.y + other.height + PART_GAP),
          0,
        ),
      };
    });
  return corners.sort((a, b) => a.y - b.y || a.x - b.x)[0];
}

function layOutPart({ types, edges }, { sizeOf, labelOf, room, isUpright }) {
  const links = edges.filter((edge) => edge.cause !== edge.effect);
  const gap = links.some(labelOf) ? 44 : isUpright ? 48 : 60;
  const draft = layered(types, links, { sizeOf, labelOf, isUpright, gap });

  // The draft tells on which side of a box each line arrives. Busy boxes grow, so that their arrowheads stay apart.
  const [along, breadth] = isUpright ? ["y", "width"] : ["x", "height"];
  const grown = (type) => {
    const others = links
      .filter((edge) => touches(edge, type))
      .map((edge) => (edge.cause === type ? edge.effect : edge.cause));
    const numBefore = others.filter((other) => draft.boxes.get(other)[along] < draft.boxes.get(type)[along]).length;
    const needed = PORT_GAP * Math.max(numBefore, others.length - numBefore) + 6;
    return { ...sizeOf(type), [breadth]: Math.max(sizeOf(type)[breadth], needed) };
  };
  // Steep lines are hard to tell apart, so a broad part spreads its layers as far as the room allows.
  const numLayers = new Set([...draft.boxes.values()].map((box) => box.rank)).size;
  const spare = isUpright ? Infinity : (room - 2 * MARGIN - draft.width) / numLayers;
  const wider = gap + clamp(Math.min(draft[breadth] / 5 - 30, spare), 0, 2 * gap);
  const { lines, ...part } = layered(types, links, { sizeOf: grown, labelOf, isUpright, gap: wider });

  const routes = routesOf(lines, part.boxes, isUpright);
  for (const edge of edges) if (edge.cause === edge.effect) routes.set(edge, loopAbove(part.boxes.get(edge.cause)));
  return { ...part, routes };
}

function layered(types, links, { sizeOf, labelOf, isUpright, gap }) {
  const spacing = { ranksep: gap, nodesep: isUpright ? 10 : 20, edgesep: 8 };
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: isUpright ? "TB" : "LR",
    acyclicer: "greedy",
    ...spacing,
  });
  const boxes = new Map(types.map((type) => [type, sizeOf(type)]));
  const labelBox = (text) => (text ? { width: labelWidth(text), height: 14, labelpos: "c" } : {});
  const lines = new Map(
    links.map((edge) => [edge, { ...labelBox(labelOf(edge)), weight: edge.direction === "promotes" ? 3 : 1 }]),
  );
  boxes.forEach((box, type) => graph.setNode(type.id, box));
  lines.forEach((line, edge) => graph.setEdge(edge.cause.id, edge.effect.id, line));
  dagre.layout(graph, { useDynamic: false });
  // dagre's own bounds leave out the lines that pass outside all boxes.
  const things = [...boxes.values(), ...[...lines.values()].flatMap((line) => line.points)];
  const extent = (axis, size) => {
    const start = Math.min(lowest(things.map((thing) => thing[axis])), 0);
    return [
      start,
      highest(
        things.map((thing) => thing[axis]),
        graph.graph()[size],
      ) - start,
    ];
  };
  const [[left, width], [top, height]] = [extent("x", "width"), extent("y", "height")];
  return { boxes, lines, left, top, width, height };
}

const labelWidth = (text) => 0.85 * textWidth(text) + 6;
