// What the small charts share: a frame with round ticks, and bars.

const tick = (x, y, anchor, text) => svg("text", { class: "tick", x, y, "text-anchor": anchor }, text);

// Round numbers that span the range.
function roundTicks(low, high, smallestStep = 0) {
  const rough = Math.max((high - low) / 4 || 1, smallestStep);
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, index) => (first + index) * step);
}

// `draw` gets `x` from a share of the width, and `y` from a value, to the picture's coordinates.
function chart(box, { label, ticks, height = 170, tickLabel = compact }, draw) {
  const [width, left, top, bottom] = [Math.max(box.clientWidth, 200), 38, 14, height - 22];
  const x = (share) => left + share * (width - left - 10);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
  const xTick = (at, text, anchor = "middle") => tick(at, bottom + 12, anchor, text);
  const grid = ticks.map((value) => [
    svg("path", { class: "rule", d: `M${x(0)} ${y(value)}H${x(1)}` }),
    tick(left - 6, y(value), "end", tickLabel(value)),
  ]);
  fill(box, picture(label, width, height, 1, grid, draw({ x, y, xTick, top, bottom })));
}

function bar(kind, left, right, top, bottom, title) {
  const gap = Math.max((right - left) * 0.08, (right - left - 56) / 2);
  const box = { x: left + gap, y: top, width: right - left - 2 * gap, height: bottom - top };
  return svg("rect", { class: `bar ${kind}`, ...box }, tooltip(title));
}
