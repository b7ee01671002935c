// The one focus and the one filter: which edges every part of the page shows.

// The focus's own edges, then the chains into and out of it a step at a time. So any first few are connected.
function edgesAround(focus, numSteps) {
  const chosen = new Set(run.called.filter((edge) => touches(edge, focus)));
  const [upstream, downstream] = [new Set([focus]), new Set([focus])];
  const promoting = run.called.filter((edge) => edge.direction === "promotes");
  for (let step = 0; step < numSteps; step++) {
    const next = promoting.filter((edge) => upstream.has(edge.effect) || downstream.has(edge.cause));
    const causes = next.filter((edge) => upstream.has(edge.effect)).map((edge) => edge.cause);
    const effects = next.filter((edge) => downstream.has(edge.cause)).map((edge) => edge.effect);
    const numReached = upstream.size + downstream.size;
    causes.forEach((type) => upstream.add(type));
    effects.forEach((type) => downstream.add(type));
    next.forEach((edge) => chosen.add(edge));
    if (upstream.size + downstream.size === numReached) break;
  }
  return [...chosen];
}

// `edges` are the called ones in view, of `numCandidates`. `rows` adds the uncalled pairs, if they are wanted.
function select({ focus, steps, top, uncalled }) {
  const candidates = focus ? edgesAround(focus, steps) : run.called;
  const edges = candidates.slice(0, top);
  const others = uncalled || !run.called.length ? run.edges.filter((edge) => !edge.called) : [];
  return {
    edges,
    numCandidates: focus ? candidates.length : run.numEdges,
    rows: [...edges, ...others.filter((edge) => !focus || touches(edge, focus))],
  };
}
