// Making elements. The log's names only ever enter the page as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

// Children may be nested lists, with null or false for what is left out.
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== null && child !== false));
  return element;
}

function described(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null) element.setAttribute(name, value);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(described(document.createElement(tag), attributes), children);
const svg = (tag, attributes = {}, ...children) =>
  fill(described(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);

// phrase`${a} follows ${b}` is a list of children, so that a sentence can hold elements.
const phrase = (words, ...parts) => words.map((word, index) => [word, parts[index] ?? null]);

const tooltip = (text) => svg("title", {}, text);
const bold = (text) => html("b", {}, text);
const note = (...children) => html("p", { class: "note" }, children);

// `key` lets the keyboard find the button again after it is drawn anew.
const button = (key, onclick, ...children) => html("button", { type: "button", "data-key": key, onclick }, children);

function picture(label, width, height, scale, ...children) {
  const size = { viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale };
  return svg("svg", { ...size, role: "group", "aria-label": label }, children);
}

// Each cell carries its heading, because a phone shows a row as a card.
const cell = (heading, ...children) => html("td", { "data-heading": heading }, children);
