// One occurrence among its neighbours in the log, with an arc for each pair that an edge in view explains.

const MAX_OFFERED = 40;
const ROW_HEIGHT = 22;
const ARC_ROOM = 64;

// Those of the chosen edge, or else one of each edge in view.
const offeredExamples = () =>
  view.edge?.occurrences ?? selection.edges.flatMap((edge) => edge.occurrences.slice(0, 1)).slice(0, MAX_OFFERED);

function drawExample(box) {
  const [offered, choice] = [offeredExamples(), byId("examples")];
  const labelOf = ({ edge, cause }) =>
    `${shortened(run.sequences[cause.sequence], 20)}: ${view.edge ? moment(cause).textContent : shortened(edgeName(edge), 50)}`;
  const index = Math.min(view.example, offered.length) - 1;
  fill(
    choice,
    offered.map((each) => html("option", {}, labelOf(each))),
  );
  Object.assign(choice, {
    selectedIndex: index,
    hidden: index < 0,
    onchange: () => go({ example: choice.selectedIndex + 1 }),
  });
  fill(
    box,
    index < 0 ? html("p", { class: "empty" }, "There is no example in this view.") : exampleList(offered[index]),
  );
}

function exampleList(occurrence) {
  const ends = [occurrence.cause, occurrence.effect ?? []].flat();
  const isNear = (event, end) =>
    event.sequence === end.sequence && Math.abs(event.position - end.position) <= run.context;
  const events = run.events.filter((event) => ends.some((end) => isNear(event, end)));
  // A null is a line for the events that are left out.
  const rows = events.flatMap((event, index) => {
    const last = events.slice(0, index).findLast((other) => other.sequence === event.sequence);
    return last && event.position > last.position + 1 ? [null, event] : [event];
  });
  const isOwn = (arc) => arc.cause === occurrence.cause && arc.effect === occurrence.effect;
  const isShown = (arc) => selection.edges.includes(arc.edge) && rows.includes(arc.cause) && rows.includes(arc.effect);
  const others = run.arcs.filter((arc) => !isOwn(arc) && isShown(arc));
  const arcs = [...others, ...(occurrence.effect && occurrence.edge.direction !== "inhibits" ? [occurrence] : [])];
  const curves = arcs.map((arc) => exampleArc(arc, rows, arc === occurrence));
  const lines = rows.map((event) => {
    if (!event) return html("li", { class: "gap" }, "… other events …");
    const isElsewhere = event.sequence !== occurrence.cause.sequence;
    const name = html(
      "span",
      { title: event.type.name },
      html("bdi", {}, event.type.name),
      isElsewhere && phrase` in ${sequenceName(event)}`,
    );
    return html("li", { class: ends.includes(event) ? "end" : null }, name, moment(event));
  });
  const list = html("ol", { style: `line-height: ${ROW_HEIGHT}px` }, lines);
  const drawing = picture("Arcs from causes to effects", ARC_ROOM, ROW_HEIGHT * rows.length, 1, curves);
  return [
    html("h3", {}, phrase`In sequence ${sequenceName(occurrence.cause)}`),
    html("div", { class: "stretch" }, drawing, list),
  ];
}

function exampleArc({ edge, cause, effect }, rows, isOwn) {
  const [from, to] = [cause, effect].map((event) => (rows.indexOf(event) + 0.5) * ROW_HEIGHT);
  const [right, end] = [ARC_ROOM - 4, [ARC_ROOM - 4 - HEAD_LENGTH, to - 3]];
  const left = end[0] - Math.min(3.6 * Math.sqrt(Math.abs(to - from)), ARC_ROOM - 4);
  const route = { shaft: `M${right} ${from + 4}C${left} ${from + 4} ${left} ${end[1]} ${end}`, end, angle: 0 };
  return arrow(edge.direction, route, isOwn ? 2.4 : 1, { opacity: isOwn ? 1 : 0.45 }, tooltip(edgeName(edge)));
}
