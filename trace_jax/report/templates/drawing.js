// Elements and numbers. Names only ever enter the page as text nodes.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null) element.setAttribute(name, value);
  }
  element.append(...children.flat());
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tooltip = (text) => svg("title", {}, text);

function picture(label, width, height, scale, ...children) {
  const size = { viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale };
  return svg("svg", { ...size, role: "group", "aria-label": label }, ...children);
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const highest = (values, start = -Infinity) => values.reduce((best, value) => Math.max(best, value), start);
const lowest = (values) => -highest(values.map((value) => -value));

function amount(value) {
  if (value === null) return "";
  const size = Math.abs(value);
  if (size > 0 && size < 0.001) return value.toExponential(0);
  return value.toLocaleString("en", size >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

function duration(value, unit) {
  if (value === null) return "";
  const longer = [["d", 86400], ["h", 3600], ["min", 60]].find(([, seconds]) => unit === "s" && value >= 2 * seconds);
  return longer ? `${amount(value / longer[1])} ${longer[0]}` : `${amount(value)} ${unit ?? ""}`.trim();
}

// Long names often differ only at their ends.
function shortened(name, length = 30) {
  const letters = [...name];
  return letters.length <= length ? name : [...letters.slice(0, length - 11), "…", ...letters.slice(-10)].join("");
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `13px ${getComputedStyle(document.body).fontFamily}`;
const textWidth = (text) => ruler.measureText(text).width;

// The shaft stops this far short of its target, and the head covers the rest.
const HEAD_LENGTH = 9;

// An arrow for "promotes", a bar for "inhibits" and a plain line otherwise. `angle` is in degrees.
function arrow(direction, shaft, [x, y], angle, width, title) {
  const half = 3.2 + width * 0.6;
  const head = {
    promotes: `M-1 ${-half}L${HEAD_LENGTH} 0L-1 ${half}Z`,
    inhibits: `M0 ${-width / 2}H4V${-half - 2}H7V${half + 2}H4V${width / 2}H0Z`,
    together: `M3 -1H${HEAD_LENGTH}V1H3Z`,
    displaces: `M3 -1H${HEAD_LENGTH}V1H3Z`,
  }[direction];
  return svg(
    "g",
    { class: `edge ${direction}` },
    tooltip(title),
    svg("path", { class: "reach", d: shaft }),
    svg("path", { class: "shaft", d: shaft, "stroke-width": width }),
    svg("path", { class: "head", d: head, transform: `translate(${x} ${y}) rotate(${angle})` }),
  );
}
