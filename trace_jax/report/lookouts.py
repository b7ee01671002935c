"""Where to look for each edge's effect: around which of its causes, and in which sequences."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Int

from trace_jax.arrays.ranges import joined_ranges
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.runs.run import Run

MAX_LOOKOUTS = 300_000
MIN_LINKED_SHARE = 0.25


class Lookouts(NamedTuple):
    """Each is one event of an edge's cause, and a sequence in which to look for the effect."""

    edge: Int[np.ndarray, " L"]
    cause: Int[np.ndarray, " L"]
    sequence: Int[np.ndarray, " L"]


def are_linked(run: Run, edges: TypeGraph, pair_edges: Int[np.ndarray, " C"]) -> Bool[np.ndarray, " G"]:
    """Whether much of each edge's work is across links. One that has a delay but no lag does all of it there."""
    crosses = run.log.sequence_of[run.called.cause] != run.log.sequence_of[run.called.effect]
    excess = np.bincount(pair_edges + 1, crosses - MIN_LINKED_SHARE, len(edges.cause) + 1)[1:]
    is_never_own = np.isnan(edges.lag) & ~np.isnan(edges.delay) & (edges.direction == "promotes")
    return run.has_links & ((excess > 0) | is_never_own)


def choose_lookouts(run: Run, edges: TypeGraph, is_linked: Bool[np.ndarray, " G"]) -> tuple[Lookouts, np.ndarray]:
    """Also returns how many causes each edge has among them: all, unless the log is large."""
    log, joined = run.log, _joined_sequences(run)
    counts, degrees = np.bincount(log.events, minlength=len(log.event_names)), np.diff(joined.indptr)
    mean_degrees = np.bincount(log.events, degrees[log.sequence_of], len(counts)) / counts.clip(1)
    available, costs = counts[edges.cause], np.where(is_linked, mean_degrees[edges.cause].clip(1), 1)
    taken = np.minimum(available, np.ceil(_fair_share(available * costs) / costs)).astype(int)

    edge = np.repeat(np.arange(len(taken)), taken)
    evenly = joined_ranges(0, taken) * available[edge] // taken[edge]
    cause = np.argsort(log.events, kind="stable")[(np.cumsum(counts) - counts)[edges.cause[edge]] + evenly]
    home = log.sequence_of[cause]
    copies = np.where(is_linked[edge], degrees[home], 1)
    others = joined.indices[joined_ranges(joined.indptr[home], copies)]
    edge, cause, home = (np.repeat(part, copies) for part in (edge, cause, home))
    return Lookouts(edge, cause, np.where(is_linked[edge], others, home)), taken


def _joined_sequences(run: Run) -> scipy.sparse.csr_array:
    """Each sequence with itself, and with those that share a tested pair with it, whichever holds the cause."""
    count = len(run.log.sequence_names)
    joined = scipy.sparse.eye_array(count, dtype=bool, format="csr")
    if run.has_links:
        ends = run.log.sequence_of[run.pairs.cause], run.log.sequence_of[run.pairs.effect]
        tested = scipy.sparse.csr_array((np.ones(len(ends[0]), bool), ends), shape=(count, count))
        joined = joined + tested + tested.T
    return joined


def _fair_share(needs: np.ndarray) -> float:
    """The highest cap on each need that keeps their sum within the budget."""
    rising = np.sort(needs)
    return float(((MAX_LOOKOUTS - np.cumsum(rising) + rising) / np.arange(len(rising), 0, -1)).max(initial=1))
