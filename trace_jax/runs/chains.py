"""Following called pairs back from single events to their roots."""

import numpy as np
from jaxtyping import Bool, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.runs.run import Run


def strongest_causes(run: Run, among: Bool[np.ndarray, " C"] | bool = True) -> Int[np.ndarray, " E"]:
    """For each event, the row in `run.called` of the pair that promotes it most, or -1. Equals go to the nearest."""
    promoting = np.flatnonzero((run.directions == "promotes") & among)
    effect, cmi = run.called.effect[promoting], run.called.cmi[promoting]
    highest = np.zeros(run.log.num_events, cmi.dtype)
    np.maximum.at(highest, effect, cmi)
    rows, is_highest = np.full(run.log.num_events, -1), cmi == highest[effect]
    np.maximum.at(rows, effect[is_highest], promoting[is_highest])
    return rows


def graph_parents(run: Run) -> Int[np.ndarray, " E"]:
    """Each event's strongest cause among the pairs whose types the graph calls. A root is its own parent."""
    edges = run.graph.select(run.graph.called & (run.graph.direction == "promotes"))
    codes = pair_codes(run.log.events[run.called.cause], run.log.events[run.called.effect])
    rows, parents = (
        strongest_causes(run, np.isin(codes, pair_codes(edges.cause, edges.effect))),
        np.arange(run.log.num_events),
    )
    parents[rows >= 0] = run.called.cause[rows[rows >= 0]]
    return parents


def chain_to(run: Run, event: int) -> list[int]:
    """The rows in `run.called` that lead from a root to this event, each the strongest cause of the next."""
    strongest, rows, seen = strongest_causes(run), [], {event}
    # Tied events in linked sequences can each be called a cause of the other.
    while (row := int(strongest[event])) >= 0 and (event := int(run.called.cause[row])) not in seen:
        seen.add(event)
        rows.append(row)
    return rows[::-1]


def roots_of(parents: Int[np.ndarray, " E"]) -> Int[np.ndarray, " E"]:
    """Where each event's chain ends. A root is its own parent, and a cycle's root is its lowest index.

    >>> roots_of(np.array([0, 0, 1, 4, 5, 4])).tolist()
    [0, 0, 0, 4, 4, 4]
    """
    lowest = np.arange(len(parents))
    for _ in range(len(parents).bit_length()):
        # Each round doubles the stretch of chain that `parents` skips and `lowest` covers.
        further = np.minimum(lowest, lowest[parents]), parents[parents]
        if np.array_equal(further[0], lowest) and np.array_equal(further[1], parents):
            break
        lowest, parents = further
    return lowest[parents]
