// The model's error in training, and the scores around the threshold.

function drawHistory(box) {
  const { history: losses, frequencyLoss } = run;
  const values = [frequencyLoss, ...losses.map(([, loss]) => loss)];
  const steps = roundTicks(0, losses.at(-1)[0], 1);
  chart(
    box,
    { label: "The error by training step", ticks: roundTicks(lowest(values), highest(values)) },
    ({ x, y, xTick }) => {
      const points = losses.map(([step, loss]) => [x(step / steps.at(-1)), y(loss)]);
      return [
        svg("path", { class: "mark", d: `M${x(0)} ${y(frequencyLoss)}H${x(1)}` }),
        tick(x(1), y(frequencyLoss) - 9, "end", "event frequencies alone"),
        svg("polyline", { class: "curve", points: points.join(" ") }),
        svg("circle", { class: "bar promotes", cx: points.at(-1)[0], cy: points.at(-1)[1], r: 3 }),
        steps.map((step) => xTick(x(step / steps.at(-1)), step ? compact(step) : "step 0")),
      ];
    },
  );
}

// Both axes are logarithmic: the pairs above the threshold are few beside the rest.
function drawScores(box) {
  const { bins, counts, threshold } = run.cmi;
  const share = (cmi) => clamp(Math.log(cmi / bins[0]) / Math.log(bins.at(-1) / bins[0]), 0, 1);
  const powers = Array.from({ length: Math.ceil(Math.log10(highest(counts))) + 2 }, (_, index) => index - 1);
  const decades = bins.filter((cmi) => Number.isInteger(Math.log10(cmi) / 2));
  const tickLabel = (power) => (power < 0 ? "" : compact(10 ** power));
  chart(box, { label: "Pairs of events by their weight", ticks: powers, tickLabel }, ({ x, y, xTick, top, bottom }) => [
    counts.map((count, index) => {
      const [low, high] = [index ? bins[index] : 0, bins[index + 1]];
      const title = `${amount(low)} to ${amount(high)} nats: ${amount(count)}`;
      const kind = Math.sqrt(low * high) > threshold ? "above" : "";
      return count > 0 && bar(kind, x(share(low)), x(share(high)), y(Math.log10(count)), y(-1), title);
    }),
    decades.map((cmi, index) => xTick(x(share(cmi)), (index ? "" : "≤ ") + amount(cmi))),
    svg("path", { class: "mark", d: `M${x(share(threshold))} ${top}V${bottom}` }),
    tick(x(share(threshold)), top - 8, "middle", "threshold"),
  ]);
}
