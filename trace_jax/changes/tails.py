"""Delays that moved far, if only in a few cases. A test of means needs many cases, and all of them moved.

A single delay may be far off by chance, as in a pause for garbage collection. The whole log shows how often: so several
of one step that all lie far beyond the other log's are a change.
"""

from typing import NamedTuple

import numpy as np
import scipy.stats
from jaxtyping import Float, Int

from trace_jax.arrays.groups import group_quantiles, rank_in_group

# Of the other log's delays, this share counts as its range.
RANGE_LEVEL = 0.95
LEAST_GAP = np.log(5)


class Tails(NamedTuple):
    """For each kind, the chance of its most telling far delays if nothing had changed, and their median logarithm."""

    chance: Float[np.ndarray, " K"]
    typical: Float[np.ndarray, " K"]


def far_delays(cells: Int[np.ndarray, " B"], logs: Float[np.ndarray, " B"], num_kinds: int) -> Tails:
    """Those of the later log that lie above the earlier one's. A cell is twice the kind, plus 1 in the later log."""
    counts = np.bincount(cells, minlength=2 * num_kinds)
    offsets = (logs - group_quantiles(cells, logs, len(counts))[cells])[counts[cells] >= 3]
    above, below = np.sort(offsets), np.sort(-offsets)

    def share_beyond(sorted_offsets: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        return (len(sorted_offsets) - sorted_offsets.searchsorted(gaps) + 1) / (len(sorted_offsets) + 1)

    gaps = logs - group_quantiles(cells, logs, len(counts), level=RANGE_LEVEL)[cells - 1]
    (far,) = np.nonzero((cells % 2 == 1) & (gaps > LEAST_GAP))
    ranks = rank_in_group(cells[far], gaps[far])
    own, other = counts[cells[far]], counts[cells[far] - 1]
    # Either that many are high by chance, or all of the earlier log's were low.
    chances = scipy.stats.binom.sf(ranks, own, share_beyond(above, gaps[far])) + share_beyond(below, gaps[far]) ** other
    # Some steps have a slow mode of their own. So a minority of far delays must also be too many to fall in one log.
    num_beyond = ranks + 1 + ((1 - RANGE_LEVEL) * other).astype(int)
    in_one_log = scipy.stats.hypergeom.sf(ranks, own + other, own, num_beyond)
    chances = np.where(2 * (ranks + 1) >= own, chances, np.maximum(chances, in_one_log))
    chance, num_far = np.ones(num_kinds), np.zeros(num_kinds)
    best = rank_in_group(cells[far], -chances) == 0
    chance[cells[far][best] // 2], num_far[cells[far][best] // 2] = chances[best], ranks[best] + 1
    counted = far[ranks < num_far[cells[far] // 2]]
    return Tails(chance, group_quantiles(cells[counted] // 2, logs[counted], num_kinds))
