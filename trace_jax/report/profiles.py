"""How far each edge's called pairs lie apart. The page adds up the edges in view."""

from typing import Any

import numpy as np
from jaxtyping import Int

from trace_jax.logs.event_log import elapsed
from trace_jax.report.page_values import listed, real_times
from trace_jax.report.round_spans import round_spans, rounded_up
from trace_jax.runs.run import Run

MAX_LAG_BARS = 16
MAX_DELAY_BARS = 24


def lag_profile(run: Run, pair_edges: Int[np.ndarray, " C"], num_edges: int) -> dict[str, Any] | None:
    """Only pairs within a sequence have a lag. The last bar takes in the longer ones."""
    cause, effect = run.called.cause, run.called.effect
    is_own = (pair_edges >= 0) & (run.log.sequence_of[cause] == run.log.sequence_of[effect])
    if not len(lags := (effect - cause)[is_own]):
        return None
    labels = [str(lag) for lag in range(1, min(lags.max(), MAX_LAG_BARS) + 1)]
    labels[-1] += "+" * bool(lags.max() > MAX_LAG_BARS)
    return {"labels": labels, "counts": _by_edge(pair_edges[is_own], lags.clip(max=MAX_LAG_BARS) - 1, num_edges)}


def delay_profile(run: Run, pair_edges: Int[np.ndarray, " C"], num_edges: int) -> dict[str, Any] | None:
    """A bar for ties, and then one up to each round span."""
    (pairs,), unit = np.nonzero(pair_edges >= 0), run.log.time_unit
    if (times := real_times(run.log)) is None or not len(pairs):
        return None
    waits, spans = elapsed(times, run.called.cause[pairs], run.called.effect[pairs]), round_spans(unit)
    is_used = (spans >= waits[waits > 0].min(initial=np.inf)) & (spans <= rounded_up(waits.max(), unit))
    limits = np.append(0, spans[is_used][-MAX_DELAY_BARS:])
    bars = np.searchsorted(limits[:-1], waits)
    return {"limits": listed(limits), "counts": _by_edge(pair_edges[pairs], bars, num_edges)}


def _by_edge(edges: np.ndarray, bars: np.ndarray, num_edges: int) -> list[list[int]]:
    """Each edge's counts, up to its last bar that is not empty."""
    counts, lengths = np.zeros((num_edges, bars.max() + 1), int), np.zeros(num_edges, int)
    np.add.at(counts, (edges, bars), 1)
    np.maximum.at(lengths, edges, bars + 1)
    return [row[:length] for row, length in zip(counts.tolist(), lengths.tolist(), strict=True)]
