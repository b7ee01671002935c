"""The evidence that two types share a moment more often than their rates explain."""

import numpy as np
import scipy.sparse
from jaxtyping import Int

from trace_jax.arrays.counts import count_z
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.edges.evidence import MIN_RATIO, Evidence, blank_evidence
from trace_jax.models.rates.timeline import Timeline


def tie_evidence(timeline: Timeline) -> Evidence:
    """Two effects of one cause often tie, but come a tick apart just as often. So that count is chance too."""
    log, size = timeline.log, timeline.num_types
    first, second, hops = timeline.candidates
    bins, _ = timeline.bins_and_scales(first, second)
    close = (bins <= 1) & (hops == 0) & (log.events[first] != log.events[second])
    first, second, is_tie = first[close], second[close], bins[close] == 0
    low, high = np.sort([log.events[first], log.events[second]], axis=0)
    codes, pair = np.unique(pair_codes(low, high), return_inverse=True)
    blank = blank_evidence(*split_codes(codes))
    if not is_tie.any():
        return blank.select(blank.z > 0)

    ties, by_chance = np.bincount(pair, is_tie), _mixed_ties(timeline, first[is_tie])[blank.cause, blank.effect]
    expected = np.maximum(np.bincount(pair, ~is_tie) / 2, by_chance)
    weighted = np.bincount(pair, is_tie * np.minimum(timeline.weights[first], timeline.weights[second]))
    z = count_z(weighted, MIN_RATIO * (expected + 0.5) * weighted / np.maximum(ties, 1))
    of_rarer = np.bincount(log.events, minlength=size)[[blank.cause, blank.effect]].min(axis=0)
    strength, error = (ties - expected) / of_rarer, np.sqrt(ties + expected) / of_rarer
    found = blank._replace(z=z, strength=strength, strength_error=error, support=ties.astype(int), expected=expected)
    return found.select(z > 0)


def _mixed_ties(timeline: Timeline, tied: Int[np.ndarray, " n"]) -> scipy.sparse.csr_array:
    """The ties of each pair of types, if each of a sequence's ties joined two of its events at random."""
    log, lengths = timeline.log, np.diff(timeline.log.starts).astype(float)
    shape = len(lengths), timeline.num_types
    counts = scipy.sparse.csr_array((np.ones(log.num_events), (log.sequence_of, log.events)), shape)
    num_pairs = np.maximum((lengths**2 - (counts**2).sum(axis=1)) / 2, 1)
    tied_share = np.bincount(log.sequence_of[tied], minlength=len(lengths)) / num_pairs
    return (counts.T @ (counts * tied_share[:, None])).tocsr()
