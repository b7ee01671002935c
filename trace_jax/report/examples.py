"""Choosing short stretches of the log that show its best edges at work."""

from collections.abc import Iterator

import numpy as np

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.runs.run import Run

MAX_EXAMPLES = 8
NUM_EVENTS = 20
MAX_LINKED_CAUSES = 6
MAX_ARCS = 40


def choose_examples(run: Run) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yields a sequence, its events and linked causes in time order, and the rows of `run.called` between them."""
    shown: list[range] = []
    for row in _typical_pairs(run):
        effect = int(run.called.effect[row])
        if len(shown) < MAX_EXAMPLES and not any(effect in window for window in shown):
            sequence = int(run.log.sequence_of[effect])
            start, stop = run.log.starts[sequence : sequence + 2].tolist()
            first = max(min(effect - 2 * NUM_EVENTS // 3, stop - NUM_EVENTS), start)
            shown.append(range(first, min(first + NUM_EVENTS, stop)))
            yield sequence, *_events_and_rows(run, shown[-1], range(start, stop))


def _typical_pairs(run: Run) -> Iterator[int]:
    """A pair of middling strength for each of the best promoting edges, then pairs from all over the log."""
    called, graph = run.called, run.graph.select(run.graph.called & (run.graph.direction == "promotes"))
    codes = pair_codes(run.log.events[called.cause], run.log.events[called.effect])
    for code in pair_codes(graph.cause, graph.effect)[graph.cause != graph.effect][: 2 * MAX_EXAMPLES]:
        rows = np.flatnonzero((codes == code) & (run.directions == "promotes"))
        yield from rows[np.argsort(called.cmi[rows], kind="stable")][len(rows) // 2 :][:1]
    yield from range(0, run.num_edges, run.num_edges // MAX_EXAMPLES + 1)


def _events_and_rows(run: Run, window: range, sequence: range) -> tuple[np.ndarray, np.ndarray]:
    rows = np.flatnonzero(_within(run.called.effect, window))
    rows = rows[np.argsort(-run.called.cmi[rows], kind="stable")]
    causes = run.called.cause[rows]
    events = np.union1d(causes[~_within(causes, sequence)][:MAX_LINKED_CAUSES], window)
    rows = rows[np.isin(causes, events)][:MAX_ARCS]
    if run.log.times is not None:
        events = events[np.lexsort((_within(events, window), run.log.times[events]))]
    return events, rows


def _within(events: np.ndarray, stretch: range) -> np.ndarray:
    return (events >= stretch.start) & (events < stretch.stop)
