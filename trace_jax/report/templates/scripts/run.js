// The run that the page holds, with its tables as objects that refer to each other.

function rowsOf(table) {
  const columns = Object.entries(table);
  return columns[0][1].map((_, id) => ({ id, ...Object.fromEntries(columns.map(([name, all]) => [name, all[id]])) }));
}

function loadRun(data) {
  const types = rowsOf(data.types);
  const evidence = rowsOf(data.evidence);
  const edges = rowsOf(data.edges).map((edge) => ({
    ...edge,
    cause: types[edge.cause],
    effect: types[edge.effect],
    reason: data.reasons[edge.reason],
    evidence: evidence[edge.id],
    occurrences: [],
  }));
  const events = rowsOf(data.events).map((event) => ({ ...event, type: types[event.type] }));
  const pairsOf = (table) =>
    rowsOf(table).map((pair) => ({
      ...pair,
      edge: edges[pair.edge],
      cause: events[pair.cause],
      effect: events[pair.effect] ?? null,
    }));
  for (const occurrence of pairsOf(data.occurrences)) occurrence.edge.occurrences.push(occurrence);
  return {
    ...data,
    types,
    edges,
    events,
    arcs: pairsOf(data.arcs),
    called: edges.filter((edge) => edge.called),
    typeNamed: new Map(types.map((type) => [type.name, type])),
  };
}

const run = loadRun(JSON.parse(byId("data").textContent));

const touches = (edge, type) => edge.cause === type || edge.effect === type;

// A "together" pair is held one way round, and found either way.
function edgeBetween(cause, effect) {
  const find = (from, to) => run.edges.find((edge) => edge.cause === from && edge.effect === to);
  const twin = find(effect, cause);
  return find(cause, effect) ?? (twin?.direction === "together" ? twin : null);
}
