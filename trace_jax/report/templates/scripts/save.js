// Saving the graph as a picture that stands alone: with its colours, and a caption that says what it shows.

const KEPT_STYLES = [
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linecap",
  "font-family",
  "font-size",
  "font-weight",
  "text-anchor",
  "dominant-baseline",
];
const CAPTION_LINE = 18;
const MAX_PNG_SIDE = 4096;

function standalone(drawing) {
  const copy = drawing.cloneNode(true);
  const originals = drawing.querySelectorAll("path, rect, text");
  copy.querySelectorAll("path, rect, text").forEach((element, index) => {
    const style = getComputedStyle(originals[index]);
    for (const name of KEPT_STYLES) element.setAttribute(name, style.getPropertyValue(name));
  });
  copy.querySelectorAll(".reach").forEach((element) => element.remove());

  const caption = ["h1", "#in-view"].map((selector) => shortened(document.querySelector(selector).textContent, 100));
  caption.push(`Arrow: promotes. Bar: inhibits. Dots: together. ${byId("undrawn").textContent}`);
  const { color, fontFamily } = getComputedStyle(document.body);
  const font = { fill: color, "font-family": fontFamily, "font-size": 13 };
  const graph = drawing.viewBox.baseVal;
  const width = Math.ceil(
    highest(
      caption.map((line) => textWidth(line) + 2 * MARGIN),
      graph.width,
    ),
  );
  const height = Math.ceil(graph.height + CAPTION_LINE * caption.length + MARGIN);
  const paper = svg("rect", { width, height, fill: getComputedStyle(drawing.closest("section")).backgroundColor });
  const lines = caption.map((line, at) =>
    svg("text", { ...font, x: MARGIN, y: graph.height + CAPTION_LINE * (at + 1) }, line),
  );
  const whole = picture("The graph", width, height, 1, paper, [...copy.children], lines);
  return new Blob([new XMLSerializer().serializeToString(whole)], { type: "image/svg+xml" });
}

function download(name, file) {
  html("a", { href: URL.createObjectURL(file), download: name }).click();
}

const saveSvg = (drawing) => download("graph.svg", standalone(drawing));

async function savePng(drawing) {
  const image = html("img", { src: URL.createObjectURL(standalone(drawing)) });
  await image.decode();
  const scale = Math.min(2, MAX_PNG_SIDE / Math.max(image.width, image.height));
  const canvas = html("canvas", { width: Math.round(image.width * scale), height: Math.round(image.height * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((file) => download("graph.png", file));
}
