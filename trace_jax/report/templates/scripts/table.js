// The table of the edges in view: sorted by any column, a page at a time.

const PAGE_LENGTH = 30;

function tableColumns() {
  const number = (id, title, show = amount) => ({ id, title, key: (edge) => edge[id], show: (edge) => show(edge[id]) });
  const type = (id, title) => ({
    id,
    title,
    key: (edge) => edge[id].name,
    show: (edge) => html("bdi", {}, edge[id].name),
  });
  return [
    type("cause", "Cause"),
    type("effect", "Effect"),
    { id: "direction", title: "Direction", key: (edge) => `${!edge.called} ${edge.direction}`, show: directionBadge },
    number("strength", "Strength"),
    number("support", "Seen"),
    number("expected", "Expected"),
    number("lag", "Lag"),
    run.hasClock ? number("delay", "Delay", duration) : [],
    { ...number("score", "Score"), key: (edge) => Math.abs(edge.score) },
  ].flat();
}

function directionBadge(edge) {
  const remark = edge.called ? edge.prior && "required by the prior" : `not called: ${whyUncalled(edge)}`;
  return [html("span", { class: `key ${edge.direction}` }, edge.direction), Boolean(remark) && note(remark)];
}

// Empty cells go last either way.
function sortedRows(column, sign) {
  const collator = new Intl.Collator("en", { numeric: true });
  return selection.rows.toSorted((first, second) => {
    const [a, b] = [column.key(first), column.key(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
}

function drawTable(table) {
  const columns = tableColumns();
  const sortedBy = columns.find(({ id }) => view.sort.replace(/^-/, "") === id) ?? columns.at(-1);
  const rows = sortedRows(sortedBy, view.sort.startsWith("-") ? -1 : 1);
  const numPages = Math.max(Math.ceil(rows.length / PAGE_LENGTH), 1);
  const page = Math.min(view.page, numPages);
  const headings = columns.map((column) => tableHeading(column, column === sortedBy));
  const shown = rows.slice((page - 1) * PAGE_LENGTH, page * PAGE_LENGTH);
  fill(
    table,
    html("thead", {}, html("tr", {}, headings, html("td"))),
    html(
      "tbody",
      {},
      shown.map((edge) => tableRow(edge, columns)),
    ),
  );
  const numUncalled = rows.length - selection.edges.length;
  const uncalled = numUncalled ? ` and ${counted(numUncalled, "uncalled pair")}` : "";
  fill(
    byId("rows"),
    counted(selection.edges.length, "edge"),
    uncalled,
    numPages > 1 && `, page ${page} of ${numPages}`,
  );
  for (const [id, target] of [
    ["earlier", page - 1],
    ["later", page + 1],
  ]) {
    const isThere = target >= 1 && target <= numPages;
    Object.assign(byId(id), {
      hidden: numPages < 2,
      ariaDisabled: !isThere,
      onclick: () => isThere && go({ page: target }),
    });
  }
  Object.assign(byId("uncalled"), {
    checked: view.uncalled,
    onchange: ({ target }) => go({ uncalled: target.checked }),
  });
}

// Names first rise and numbers first fall. A second press turns the order round.
function tableHeading({ id, title, key }, isSorted) {
  const isFalling = view.sort.startsWith("-");
  const willFall = isSorted ? !isFalling : typeof key(run.edges[0]) !== "string";
  const sort = button(`sort ${id}`, () => go({ sort: (willFall ? "-" : "") + id, page: 1 }), title);
  return html("th", { "aria-sort": isSorted ? (isFalling ? "descending" : "ascending") : null }, sort);
}

function tableRow(edge, columns) {
  const isChosen = edge === view.edge;
  const why = {
    type: "button",
    "data-key": `row ${edge.id}`,
    "aria-pressed": isChosen,
    "aria-label": `Why: ${edgeName(edge)}`,
  };
  return html(
    "tr",
    { class: `${edge.called ? "" : "uncalled"} ${isChosen ? "chosen" : ""}`, onclick: () => chooseEdge(edge) },
    columns.map((column) => cell(column.title, column.show(edge))),
    html("td", {}, html("button", why, "Why?")),
  );
}
