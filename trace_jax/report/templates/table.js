// The table of edges: sorted by any column, a page at a time, and narrowed to the focus.

const PAGE_LENGTH = 15;

class EdgeTable {
  constructor(data, edges, onFocus) {
    const number = (title, field, show = amount) => ({ title, key: (e) => e[field], cell: (e) => show(e[field]) });
    const type = (title, field) => ({
      title,
      key: (edge) => data.names[edge[field]],
      cell(edge) {
        const name = data.names[edge[field]];
        return html("button", { title: name, onclick: () => onFocus(edge[field]) }, name);
      },
    });
    const label = (edge) => [edge.direction, edge.called ? "" : "uncalled", edge.prior].filter(Boolean).join(", ");
    const badge = (edge) => html("span", { class: `key ${edge.direction}`, title: edge.reason }, label(edge));
    const interval = (e) => (e.strength_low === null ? "" : `${amount(e.strength_low)} to ${amount(e.strength_high)}`);
    this.columns = [
      type("Cause", "cause"),
      type("Effect", "effect"),
      { title: "Direction", key: label, cell: badge },
      number("Strength", "strength"),
      { title: "95% interval", key: (edge) => edge.strength_low, cell: interval },
      number("Seen", "support"),
      number("Expected", "expected"),
      number("Lag", "lag"),
      ...(data.hasTimes ? [number("Delay", "delay", (delay) => duration(delay, data.timeUnit))] : []),
      number("Score", "score"),
      number("q", "q_value", (q) => (q !== null && q < 1e-6 ? "< 1e-6" : amount(q))),
    ];
    Object.assign(this, { edges, sortedBy: this.columns.at(-2), sign: -1 });
    byId("uncalled").onchange = () => this.show(0);
    byId("earlier").onclick = () => this.show(this.start - PAGE_LENGTH);
    byId("later").onclick = () => this.show(this.start + PAGE_LENGTH);
  }

  focusOn(type) {
    this.focus = type;
    this.show(0);
  }

  sortBy(column) {
    const isText = typeof column.key(this.edges[0]) === "string";
    this.sign = column === this.sortedBy ? -this.sign : isText ? 1 : -1;
    this.sortedBy = column;
    this.show(0);
    byId("table").querySelector("[aria-sort] button").focus({ preventScroll: true });
  }

  // Empty cells go last either way.
  sorted(edges) {
    const collator = new Intl.Collator("en", { numeric: true });
    return edges.sort((first, second) => {
      const [a, b] = [this.sortedBy.key(first), this.sortedBy.key(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return this.sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
  }

  show(start) {
    const withUncalled = byId("uncalled").checked;
    const isNear = (edge) => this.focus === null || edge.cause === this.focus || edge.effect === this.focus;
    const edges = this.sorted(this.edges.filter((edge) => isNear(edge) && (edge.called || withUncalled)));
    const page = edges.slice(start, start + PAGE_LENGTH);
    byId("table").replaceChildren(
      html("thead", {}, html("tr", {}, this.columns.map((column) => this.heading(column)))),
      html("tbody", {}, page.map((edge) => this.row(edge))),
    );
    this.start = start;
    byId("earlier").disabled = start === 0;
    byId("later").disabled = start + PAGE_LENGTH >= edges.length;
    byId("earlier").hidden = byId("later").hidden = edges.length <= PAGE_LENGTH;
    const rows = page.length ? `Rows ${start + 1} to ${start + page.length} of ${amount(edges.length)}` : "No rows";
    byId("rows").textContent = rows + (this.focus === null ? "" : " for the focus");
  }

  heading(column) {
    const order = column !== this.sortedBy ? null : this.sign > 0 ? "ascending" : "descending";
    return html("th", { "aria-sort": order }, html("button", { onclick: () => this.sortBy(column) }, column.title));
  }

  row(edge) {
    const cells = this.columns.map((column) => html("td", {}, column.cell(edge)));
    return html("tr", { class: edge.called ? null : "uncalled" }, cells);
  }
}
