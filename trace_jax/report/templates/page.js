// Joins the views. The template leaves out those that would have nothing to show.

function start(data) {
  const fields = Object.entries(data.edges);
  const edges = data.edges.cause.map((_, row) => Object.fromEntries(fields.map(([name, all]) => [name, all[row]])));
  const views = [];
  const focusOn = (type) => views.forEach((view) => view.focusOn(type));
  if (byId("graph")) views.push(new GraphView(data, edges, focusOn));
  if (byId("table")) views.push(new EdgeTable(data, edges, byId("graph") ? focusOn : () => {}));
  focusOn(null);
  if (byId("example")) offerExamples(data.examples);
  drawCharts(data);
  addEventListener("resize", () => drawCharts(data));
}

start(JSON.parse(byId("data").textContent));
