// An edge's line: an arrow for "promotes", a bar for "inhibits" and dots for "together".

// The shaft stops this far short of its target, and the head covers the rest.
const HEAD_LENGTH = 10;

// `angle` is in degrees.
function arrow(direction, { shaft, end: [x, y], angle }, width, attributes, ...children) {
  const half = 4.2 + width * 0.4;
  const head = {
    promotes: `M-1 ${-half}L${HEAD_LENGTH} 0L-1 ${half}Z`,
    inhibits: `M0 ${-width / 2}H5V${-half}H8V${half}H5V${width / 2}H0Z`,
    together: `M3 -1H${HEAD_LENGTH}V1H3Z`,
  }[direction];
  return svg(
    "g",
    { class: `edge ${direction}`, ...attributes },
    svg("path", { class: "reach", d: shaft }),
    svg("path", { class: "shaft", d: shaft, "stroke-width": width }),
    svg("path", { class: "head", d: head, transform: `translate(${x} ${y}) rotate(${angle})` }),
    children,
  );
}
