// How far effects lie from their causes, for the chosen edge or all those in view.

const drawLags = (box) => drawProfile(box, "Pairs by their lag", run.lags.labels, run.lags.counts);
const drawDelays = (box) =>
  drawProfile(box, "Pairs by their delay", run.delays.limits.map(duration), run.delays.counts);

function drawProfile(box, label, allLabels, countsByEdge) {
  const edges = view.edge ? [view.edge] : selection.edges;
  const labels = allLabels.slice(
    0,
    highest(
      edges.map((edge) => countsByEdge[edge.id].length),
      0,
    ),
  );
  if (!labels.length) return fill(box, html("p", { class: "empty" }, "There is no such pair in this view."));
  const countAt = (index, chosen) => sum(chosen.map((edge) => countsByEdge[edge.id][index] ?? 0));
  const labelEvery = Math.ceil((highest(labels.map(textWidth)) * labels.length) / (box.clientWidth - 48));
  const ticks = roundTicks(0, highest(labels.map((_, index) => countAt(index, edges))), 1);
  chart(box, { label, ticks, height: 140 }, ({ x, y, xTick }) =>
    labels.map((text, index) => {
      const [left, right] = [x(index / labels.length), x((index + 1) / labels.length)];
      let total = 0;
      const bars = [...Map.groupBy(edges, (edge) => edge.direction)].map(([direction, own]) => {
        const [base, count] = [total, countAt(index, own)];
        total += count;
        return bar(direction, left, right, y(total), y(base), `${text}: ${amount(count)} ${direction}`);
      });
      return [bars, index % labelEvery === 0 && xTick((left + right) / 2, text)];
    }),
  );
}
