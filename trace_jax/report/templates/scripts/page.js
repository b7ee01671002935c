// The page is drawn from the view alone, and every control only changes the view.

const PRINTED_WIDTH = "700px";

let view, selection;

// Each part is drawn if the page has its element. The template leaves out those with nothing to show.
const drawers = () => ({
  controls: drawControls,
  graph: drawGraph,
  table: drawTable,
  evidence: drawEvidence,
  example: drawExample,
  lags: drawLags,
  delays: drawDelays,
  activity: drawActivity,
  history: drawHistory,
  cmi: drawScores,
});

function draw() {
  keepingKeyboardPlace(() => {
    for (const [id, drawPart] of Object.entries(drawers())) if (byId(id)) drawPart(byId(id));
  });
}

function showAddress() {
  view = readAddress();
  selection = select(view);
  draw();
}

// A page of the table and an example are places in a list, so they start again when their list changes.
function go(changes, { replaces = false } = {}) {
  const next = { ...view, ...changes };
  if (["focus", "steps", "top", "uncalled"].some((name) => name in changes)) {
    const { rows } = select(next);
    Object.assign(next, { page: 1, example: 1, edge: rows.includes(next.edge) ? next.edge : null }, changes);
  }
  const address = addressOf(next);
  history[replaces || address === location.href ? "replaceState" : "pushState"](null, "", address);
  showAddress();
}

const focusOn = (type) => go({ focus: type });
const chooseEdge = (edge) => go({ edge, example: 1 });

function drawAtWidth(width) {
  document.body.style.width = width;
  draw();
}

addEventListener("DOMContentLoaded", () => {
  if (byId("controls")) listenToControls();
  showAddress();
  addEventListener("popstate", showAddress);
  addEventListener("keydown", (event) => event.key === "Escape" && view.edge && chooseEdge(null));
  addEventListener("beforeprint", () => drawAtWidth(PRINTED_WIDTH));
  addEventListener("afterprint", () => drawAtWidth(""));
  // A phone's keyboard or address bar changes only the height, which needs no new drawing.
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && draw());
});
