// The graph of types. It opens on as many of the strongest edges as can be read without scrolling.

const MAX_DRAWN = 400;
const MAX_DRAWN_AT_FIRST = 100;
const READABLE_SCALE = 0.78;
const VIEW_HEIGHT = 760;

const strengthOf = (edge) => Math.abs(edge.strength ?? 0);

class GraphView {
  constructor(data, edges, onFocus) {
    // A "together" pair has a row each way, and gets one line.
    const called = edges.filter((edge) => edge.called);
    const ties = new Set(called.filter((edge) => edge.direction === "together").map((e) => `${e.cause} ${e.effect}`));
    const isTwin = (e) => e.direction === "together" && e.cause > e.effect && ties.has(`${e.effect} ${e.cause}`);
    this.edges = called.filter((edge) => !isTwin(edge)).sort((a, b) => strengthOf(b) - strengthOf(a));
    Object.assign(this, { data, onFocus });

    const types = [...new Set(called.flatMap((edge) => [edge.cause, edge.effect]))];
    byId("types").append(...types.map((type) => html("option", { value: data.names[type] })));
    byId("focus").oninput = ({ target }) => {
      const type = data.names.indexOf(target.value);
      if (type >= 0 || !target.value) onFocus(type >= 0 ? type : null);
    };
    byId("focus").onchange = ({ target }) => {
      if (target.value && !data.names.includes(target.value)) byId("drawn").textContent = "No edge here has that type";
    };
    byId("steps").onchange = () => this.showReadable();
    byId("strength").oninput = byId("whole").onchange = () => this.draw();
  }

  focusOn(type) {
    this.focus = type;
    byId("focus").value = type === null ? "" : this.data.names[type];
    byId("steps-label").hidden = type === null;
    if (type !== null) byId("steps").value = [Infinity, 3, 2].find((n) => this.isReadable(this.around(n))) ?? 1;
    this.showReadable();
  }

  // The focus's own edges, and the promoting chains into and out of it.
  around(numSteps) {
    const chosen = new Set(this.edges.filter((edge) => edge.cause === this.focus || edge.effect === this.focus));
    for (const [near, far] of [["effect", "cause"], ["cause", "effect"]]) {
      const reached = new Set([this.focus]);
      for (let step = 0, size = 0; step < numSteps && size < reached.size; step++) {
        size = reached.size;
        for (const edge of this.edges.filter((each) => each.direction === "promotes" && reached.has(each[near]))) {
          chosen.add(edge);
          reached.add(edge[far]);
        }
      }
    }
    return this.edges.filter((edge) => chosen.has(edge));
  }

  showReadable() {
    this.candidates = this.focus === null ? this.edges : this.around(Number(byId("steps").value));
    let count = Math.min(this.candidates.length, MAX_DRAWN_AT_FIRST);
    while (count > 8 && !this.isReadable(this.candidates.slice(0, count))) count = Math.floor(count * 0.9);
    // The slider counts the weakest edges that are left out.
    byId("strength").max = Math.max(Math.min(this.candidates.length, MAX_DRAWN) - 1, 0);
    byId("strength").value = Number(byId("strength").max) + 1 - count;
    this.draw();
  }

  isReadable(edges) {
    return edges.length <= MAX_DRAWN_AT_FIRST && this.arrange(edges).scale >= READABLE_SCALE;
  }

  // Left to right, unless top to bottom is clearly larger.
  arrange(edges) {
    const room = Math.max(byId("graph").offsetWidth - 2, 600);
    const scaled = (isUpright, rowWidth) => {
      const layout = layOut(edges, (type) => this.widthOf(type), rowWidth, isUpright);
      return { ...layout, scale: Math.min(room / layout.width, VIEW_HEIGHT / layout.height, 1.1) };
    };
    const [lying, upright] = [false, true].map((isUpright) => {
      const layout = scaled(isUpright, room);
      return layout.height * 0.9 > VIEW_HEIGHT ? scaled(isUpright, Math.floor(room / READABLE_SCALE)) : layout;
    });
    return lying.scale >= Math.min(0.9, upright.scale) ? lying : upright;
  }

  widthOf(type) {
    return Math.max(textWidth(shortened(this.data.names[type])) + 22, 40);
  }

  draw() {
    const edges = this.candidates.slice(0, Number(byId("strength").max) + 1 - byId("strength").value);
    const { parts, width, height, scale } = this.arrange(edges);
    this.strongest = highest(edges.map(strengthOf), 1e-9);
    this.lines = new Map();
    const shownScale = byId("whole").checked ? scale : Math.max(scale, READABLE_SCALE);
    byId("graph").replaceChildren(picture("The graph", width, height, shownScale, parts.map((p) => this.drawPart(p))));
    byId("graph").querySelector(".focused")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    byId("whole-label").hidden = scale >= READABLE_SCALE;
    byId("weakest").value = edges.length ? `≥ ${amount(strengthOf(edges.at(-1)))}` : "";
    byId("drawn").textContent = this.describe(edges.length) + (this.focus === null ? "" : " around the focus");
  }

  describe(numDrawn) {
    if (numDrawn === this.candidates.length) return numDrawn ? "All edges" : "No called edge";
    const count = `The strongest ${numDrawn} of ${amount(this.candidates.length)} edges`;
    return numDrawn === MAX_DRAWN ? `${count}, the most that are drawn` : count;
  }

  drawPart({ x, y, centres, routes }) {
    const lines = [...routes].reverse().map(([edge, path]) => this.drawEdge(edge, path));
    const nodes = [...centres].map(([type, centre]) => this.drawNode(type, centre));
    return svg("g", { transform: `translate(${x + MARGIN} ${y + MARGIN})` }, lines, nodes);
  }

  drawEdge(edge, { shaft, end, angle }) {
    const { names } = this.data;
    const verb = edge.direction === "together" ? "occurs together with" : edge.direction;
    const title = `${names[edge.cause]} ${verb} ${names[edge.effect]}\nstrength ${amount(edge.strength)}, ` +
      `seen ${amount(edge.support)} times, ${amount(edge.expected)} expected`;
    const width = edge.cause === edge.effect ? 1.2 : 1 + (2.4 * strengthOf(edge)) / this.strongest;
    this.lines.set(edge, arrow(edge.direction, shaft, end, angle, width, title));
    return this.lines.get(edge);
  }

  drawNode(type, [x, y]) {
    const [name, width] = [this.data.names[type], this.widthOf(type)];
    const toggle = () => this.onFocus(type === this.focus ? null : type);
    return svg(
      "g",
      {
        class: `node ${this.data.isRoot[type] ? "root" : ""} ${type === this.focus ? "focused" : ""}`,
        transform: `translate(${x} ${y})`,
        role: "button",
        tabindex: 0,
        onclick: toggle,
        onkeydown: (event) => event.key === "Enter" && toggle(),
        onmouseenter: () => this.highlight(type),
        onmouseleave: () => this.highlight(null),
      },
      tooltip(`${name}\n${amount(this.data.counts[type])} in the log`),
      svg("rect", { x: -width / 2, y: -NODE_HEIGHT / 2, width, height: NODE_HEIGHT, rx: 7 }),
      svg("text", {}, shortened(name)),
    );
  }

  highlight(type) {
    byId("graph").firstChild.classList.toggle("hovering", type !== null);
    for (const [edge, line] of this.lines) line.classList.toggle("near", edge.cause === type || edge.effect === type);
  }
}
