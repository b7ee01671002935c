// The small charts: the lag and delay profiles, the model's fit, and the scores around the threshold.

const PLOT = { left: 46, top: 14, bottom: 172, height: 212 };

const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
const tick = (x, y, anchor, text) => svg("text", { class: "tick", x, y, "text-anchor": anchor }, text);

// Round numbers that span the range.
function roundTicks(low, high, smallestStep = 0) {
  const rough = Math.max((high - low) / 4 || 1, smallestStep);
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, index) => (first + index) * step);
}

// `draw` gets the functions from a share of the width, and from a value, to the picture's coordinates.
function chart(id, title, ticks, draw, tickLabel = compact) {
  const width = byId(id).clientWidth;
  const x = (share) => PLOT.left + share * (width - PLOT.left - 14);
  const y = (value) => PLOT.bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (PLOT.bottom - PLOT.top);
  const grid = ticks.flatMap((value) => [
    svg("path", { class: "rule", d: `M${x(0)} ${y(value)}H${x(1)}` }),
    tick(x(0) - 8, y(value), "end", tickLabel(value)),
  ]);
  const caption = tick(x(0.5), PLOT.height - 8, "middle", title);
  byId(id).replaceChildren(picture(title, width, PLOT.height, 1, grid, draw(x, y), caption));
}

const xTick = (x, text) => tick(x, PLOT.bottom + 12, "middle", text);

function bar(kind, left, right, top, bottom, title) {
  const gap = Math.max((right - left) * 0.08, (right - left - 56) / 2);
  const box = { x: left + gap, y: top, width: right - left - 2 * gap, height: bottom - top };
  return svg("rect", { class: `bar ${kind}`, ...box }, tooltip(title));
}

function drawProfile(id, title, labels, counts) {
  const totals = labels.map((_, index) => sum(Object.values(counts).map((each) => each[index])));
  const room = (byId(id).clientWidth - PLOT.left) / labels.length;
  const labelEvery = Math.ceil((highest(labels.map(textWidth)) + 4) / room);
  chart(id, title, roundTicks(0, highest(totals), 1), (x, y) =>
    labels.flatMap((label, index) => {
      const [left, right] = [x(index / labels.length), x((index + 1) / labels.length)];
      let total = 0;
      const bars = Object.entries(counts).map(([direction, each]) => {
        const base = total;
        total += each[index];
        return bar(direction, left, right, y(total), y(base), `${label}: ${amount(each[index])} ${direction}`);
      });
      return (labels.length - 1 - index) % labelEvery ? bars : [...bars, xTick((left + right) / 2, label)];
    }),
  );
}

function drawHistory({ history, frequencyLoss }) {
  const losses = [frequencyLoss, ...history.map(([, loss]) => loss)];
  const steps = roundTicks(0, history.at(-1)[0], 1);
  chart("history", "held-out loss by training step", roundTicks(lowest(losses), highest(losses)), (x, y) => {
    const points = history.map(([step, loss]) => [x(step / steps.at(-1)), y(loss)]);
    return [
      svg("path", { class: "mark", d: `M${x(0)} ${y(frequencyLoss)}H${x(1)}` }),
      tick(x(1), y(frequencyLoss) - 9, "end", "event frequencies alone"),
      svg("polyline", { class: "curve", points: points.join(" ") }),
      svg("circle", { class: "bar promotes", cx: points.at(-1)[0], cy: points.at(-1)[1], r: 3 }),
      ...steps.map((step) => xTick(x(step / steps.at(-1)), compact(step))),
    ];
  });
}

// Both axes are logarithmic: the called pairs are few beside the rest.
function drawScores({ bins, counts, threshold }) {
  const share = (cmi) => Math.min(Math.max(Math.log(cmi / bins[0]) / Math.log(bins.at(-1) / bins[0]), 0), 1);
  const powers = Array.from({ length: Math.ceil(Math.log10(highest(counts))) + 2 }, (_, index) => index - 1);
  const decades = bins.filter((cmi) => Number.isInteger(Math.log10(cmi)));
  const draw = (x, y) => [
    ...counts.flatMap((count, index) => {
      const [low, high] = [index ? bins[index] : 0, bins[index + 1]];
      const title = `${amount(low)} to ${amount(high)} nats: ${amount(count)}`;
      const kind = Math.sqrt(low * high) > threshold ? "above" : "";
      return count ? [bar(kind, x(share(low)), x(share(high)), y(Math.log10(count)), y(-1), title)] : [];
    }),
    ...decades.map((cmi, index) => xTick(x(share(cmi)), (index ? "" : "≤ ") + amount(cmi))),
    svg("path", { class: "mark", d: `M${x(share(threshold))} ${PLOT.top}V${PLOT.bottom}` }),
    tick(x(share(threshold)), PLOT.top - 8, "middle", "threshold"),
  ];
  chart("cmi", "tested pairs by their CMI in nats", powers, draw, (power) => (power < 0 ? "" : compact(10 ** power)));
}

function drawCharts(data) {
  if (byId("lags")) drawProfile("lags", "lag", data.lags.labels, data.lags.counts);
  if (byId("delays")) {
    const labels = data.delays.limits.map((limit) => (limit ? duration(limit, data.timeUnit) : "0"));
    drawProfile("delays", "delay, up to", labels, data.delays.counts);
  }
  if (byId("history")) drawHistory(data);
  if (byId("cmi")) drawScores(data.cmi);
}
