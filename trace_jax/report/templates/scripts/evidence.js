// The panel that shows why the chosen edge was called, or was not.

function drawEvidence(panel) {
  const { edge } = view;
  panel.hidden = !edge;
  if (!edge) return;
  const verb = html("span", { class: `key ${edge.direction}` }, VERBS[edge.direction]);
  const claim = phrase`${named(edge.cause)} ${verb} ${named(edge.effect)}`;
  fill(byId("claim"), edge.called ? claim : phrase`Not called: ${claim}`);
  const ends = [...new Set([edge.cause, edge.effect])].filter((type) => type !== view.focus);
  const focusButton = (type) => button(`end ${type.id}`, () => focusOn(type), `Focus on ${shortened(type.name, 24)}`);
  fill(byId("evidence-actions"), ends.map(focusButton));
  byId("close").onclick = () => chooseEdge(null);
  fill(byId("verdict"), verdict(edge));
  drawBeforeAfter(edge);
  fill(
    byId("occurrences"),
    edge.occurrences.length ? occurrenceList(edge) : note("None was found this near the cause."),
  );
}

function occurrenceList(edge) {
  const items = edge.occurrences.map((occurrence, index) => {
    const show = () => {
      go({ example: index + 1 });
      byId("example").closest("section").scrollIntoView({ block: "nearest" });
    };
    const where = button(`occurrence ${index}`, show, "Sequence ", sequenceName(occurrence.cause));
    return html("li", {}, phrase`${where}, at ${moment(occurrence.cause)}`, note(whatFollowed(occurrence)));
  });
  return html("ul", {}, items);
}

const sequenceName = (event) => html("bdi", {}, run.sequences[event.sequence]);

const moment = (event) => html("span", { class: "moment" }, event.time ?? `position ${event.position}`);

function whatFollowed({ edge, cause, effect, delay }) {
  if (!effect) return phrase`No ${named(edge.effect)} came after it.`;
  const gap = run.hasClock ? duration(delay) : counted(Math.abs(effect.position - cause.position), "event");
  const when =
    delay === 0 ? "at the same time" : `${gap} ${run.hasClock || effect.id > cause.id ? "later" : "earlier"}`;
  const where = effect.sequence === cause.sequence ? null : phrase`, in sequence ${sequenceName(effect)}`;
  return edge.direction === "inhibits"
    ? phrase`The next ${named(edge.effect)} came only ${when}.`
    : phrase`${named(edge.effect)} came ${when}${where}.`;
}
