"""Types that share a moment: which of them leads, and the evidence that neither does."""

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.counts import count_z
from trace_jax.edges.edge_test import MIN_RATIO
from trace_jax.edges.evidence import Evidence
from trace_jax.models.kernels.terms import Windows
from trace_jax.models.kernels.timeline import Timeline

# A moment with more types than this says nothing about any two of them, and costs their square.
MOST_AT_ONCE = 64
LEAD_Z = 2.0


class Ties:
    """Entry `[c, e]` of `tied` counts the moments that hold both types.

    That of `before` counts those where `c` came a tick before `e` and neither tied with the other. A tie's partner is
    taken, so in a repeating pattern the next round never counts.
    """

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        is_new = timeline.is_new_moment
        self._moment, (firsts,) = np.cumsum(is_new) - 1, np.nonzero(is_new)
        present = self._by_moment(np.ones(len(is_new))).sign()
        self._is_small = present.sum(axis=1) <= MOST_AT_ONCE
        self._present = present = (present * self._is_small[:, None]).tocsr()
        self._sequences = timeline.sequences[firsts]
        (early,) = np.nonzero((np.diff(timeline.times[firsts]) == 1) & (np.diff(self._sequences) == 0))
        change = present[early] - present[early + 1]
        self.tied = (present.T @ present).tocsr()
        self.before = (change.maximum(0).T @ (-change).maximum(0)).tocsr()

    def leads(self, cause: np.ndarray, effect: np.ndarray) -> Bool[np.ndarray, " n"]:
        forward, backward = _at(self.before, cause, effect), _at(self.before, effect, cause)
        return forward - backward > LEAD_Z * np.sqrt(forward + backward)

    def applied_to(self, windows: Windows) -> Windows:
        """A type that leads may be the cause in a tie. Of two that mostly tie, no other may be the cause at all."""
        cause, effect, counts = windows.cause, windows.effect, self.tied.diagonal()
        leads, tied = self.leads(cause, effect), _at(self.tied, cause, effect) * (cause != effect)
        is_mostly_tied = 2 * tied > np.minimum(counts[cause], counts[effect])
        return windows._replace(start=np.where(leads & (tied > 0), 0, 1)).select(leads | ~is_mostly_tied)

    def evidence(self, unexplained: Float[np.ndarray, " E"]) -> Evidence:
        """The rivals are ties at random, and the same types a tick apart. What a common cause made does not count."""
        cause, effect = scipy.sparse.triu(self.tied, 1).nonzero()
        ties, counts = _at(self.tied, cause, effect), self.tied.diagonal()
        weighted = self._by_moment(unexplained * np.sqrt(self.timeline.weights)).minimum(self._present)
        scale = _at((weighted.T @ weighted).tocsr(), cause, effect) / ties
        apart = (_at(self.before, cause, effect) + _at(self.before, effect, cause)) / 2
        rivals = _at(self._mixed_ties(), cause, effect), apart
        gain, lead = (count_z(scale * ties, MIN_RATIO * (scale * rival + 0.5)).clip(0) ** 2 / 2 for rival in rivals)
        expected, of_rarer = np.maximum(*rivals), np.minimum(counts[cause], counts[effect])
        found = Evidence.blank(cause, effect, "together")._replace(
            gain=gain,
            lead=lead,
            strength=(ties - expected) / of_rarer,
            strength_error=np.sqrt(ties + expected) / of_rarer,
            support=ties.astype(int),
            expected=expected,
            delay=np.zeros(len(ties)),
        )
        return found.select(gain > 0)

    def _by_moment(self, values: Float[np.ndarray, " E"]) -> scipy.sparse.csr_array:
        shape = self._moment[-1] + 1, self.timeline.num_types
        return scipy.sparse.csr_array((values, (self._moment, self.timeline.types)), shape)

    def _mixed_ties(self) -> scipy.sparse.csr_array:
        """The ties of each pair of types, if each of a sequence's ties joined two of its events at random."""
        line, sizes = self.timeline, np.bincount(self._moment) * self._is_small
        lengths = np.diff(line.log.starts)
        share = np.bincount(self._sequences, sizes * (sizes - 1.0)) / (lengths * (lengths - 1.0)).clip(1)
        (kept,) = np.nonzero(share[line.sequences] * (self.tied.sum(axis=1) > self.tied.diagonal())[line.types])
        shape = len(lengths), line.num_types
        counts = scipy.sparse.csr_array((np.ones(len(kept)), (line.sequences[kept], line.types[kept])), shape)
        return (counts.T @ (counts * share[:, None])).tocsr()


def _at(matrix: scipy.sparse.csr_array, rows: Int[np.ndarray, " n"], columns: Int[np.ndarray, " n"]) -> np.ndarray:
    return matrix[rows, columns] if len(rows) else np.zeros(0)
