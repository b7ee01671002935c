"""Which earlier events could have caused each event: those close in time, in its own sequence or a linked one."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.logs.event_log import EventLog

MOST_PER_SOURCE = 128
PAIR_BUDGET = 20_000_000
MAX_HOPS = 2


class Candidates(NamedTuple):
    """Pairs of indices into the log's events, and how many links lie between their sequences."""

    cause: Int[np.ndarray, " P"]
    effect: Int[np.ndarray, " P"]
    hops: Int[np.ndarray, " P"]

    def select(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(*(field[chosen] for field in self))


def sources(log: EventLog, links: Int[np.ndarray, "n 2"] | None) -> list[scipy.sparse.csr_array]:
    """Entry `h` marks the pairs of sequences that are `h` links apart. A path may lead over a silent device."""
    count = len(log.sequence_names)
    size = count if links is None else max(count, links.max(initial=0) + 1)
    rings = [scipy.sparse.eye_array(size, dtype=bool, format="csr")]
    if links is not None:
        step = scipy.sparse.csr_array((np.ones(len(links), bool), tuple(links.T)), shape=(size, size))
        step = step + step.T
        lengths = np.pad(np.diff(log.starts), (0, size - count))
        # Around a hub the second ring is the whole network, which says nothing and costs too much.
        while len(rings) <= MAX_HOPS and (len(rings) == 1 or lengths @ (rings[-1] @ step.sum(axis=1)) < PAIR_BUDGET):
            rings.append((rings[-1] @ step) > sum(rings[1:], rings[0]))
    return [ring[:count][:, :count] for ring in rings]


def find_candidates(
    log: EventLog, rings: list[scipy.sparse.csr_array], max_delay: float, max_lag: int | None = None
) -> Candidates:
    """For each event and source, the latest events within `max_delay`. Ties count in its own sequence only."""
    assert log.times is not None
    moments, rank = np.unique(log.times, return_inverse=True)
    keys = pair_codes(log.sequence_of, rank)
    earliest = np.searchsorted(moments, log.times - max_delay * (1 + 1e-9))
    windows = []
    for hops, ring in enumerate(rings):
        effect, source = ring[log.sequence_of].nonzero()
        stop = np.searchsorted(keys, pair_codes(source, rank[effect])) if hops else effect
        count = stop - np.searchsorted(keys, pair_codes(source, earliest[effect]))
        count = np.minimum(count, max_lag if max_lag and not hops else MOST_PER_SOURCE)
        windows.append(np.stack([effect, stop, count, np.full_like(stop, hops)])[:, count > 0])
    effect, stop, count, hops = np.concatenate(windows, axis=1)
    while count.sum() > PAIR_BUDGET and count.max() > 2:
        count = np.minimum(count, count.max() // 2)
    cause = joined_ranges(stop - count, count)
    return Candidates(cause, np.repeat(effect, count), np.repeat(hops.astype(np.int8), count))
