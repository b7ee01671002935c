"""Cutting long sequences into stretches that score as the whole would, in bounded memory and on all devices."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from trace_jax.arrays.ranges import joined_ranges
from trace_jax.edges.scored_pairs import ScoredPairs

SHORTEST_STRETCH = 4096
# The context is scored in vain, so a stretch is at least this many times as long.
CONTEXTS_PER_STRETCH = 32
# Unless its cache would pass this. The limit is the same on every device, because the cuts decide the draws.
MOST_CACHE_BYTES = 2**30


class Stretches(NamedTuple):
    """Indices into the log's events. A stretch holds the events `start:stop`, and owns the causes `first:last`."""

    start: Int[np.ndarray, " S"]
    first: Int[np.ndarray, " S"]
    last: Int[np.ndarray, " S"]
    stop: Int[np.ndarray, " S"]

    def select(self, chosen: np.ndarray) -> "Stretches":
        return Stretches(*(field[chosen] for field in self))

    def in_parts(self, num_events: int) -> list["Stretches"]:
        """Runs of stretches that own about that many events each."""
        ends = np.cumsum(self.last - self.first)
        cuts = np.unique(np.searchsorted(ends, np.arange(0, ends[-1], num_events), side="right"))[1:]
        return [self.select(part) for part in np.split(np.arange(len(ends)), cuts)]

    def originals(self, events: Int[np.ndarray, " E"]) -> Int[np.ndarray, " S"]:
        """For each stretch, the first that has the same events and owns the same of them."""
        margins = (self.first - self.start).tolist(), (self.stop - self.last).tolist()
        return _first_alike(zip(map(np.ndarray.tobytes, self.sequences(events)), *margins, strict=True))

    def with_copies(self, pairs: ScoredPairs, originals: Int[np.ndarray, " S"]) -> ScoredPairs:
        """The pairs of every stretch, from those of the `originals`."""
        begin, end = (np.searchsorted(pairs.cause, bound[originals]) for bound in (self.first, self.last))
        if (counts := end - begin).sum() == len(pairs.cause):
            return pairs
        copied = pairs.select(joined_ranges(begin, counts))
        for positions in (copied.cause, copied.effect):
            positions += np.repeat(self.start - self.start[originals], counts)
        return copied

    def sequences(self, events: Int[np.ndarray, " E"]) -> list[np.ndarray]:
        return [events[start:stop] for start, stop in zip(self.start.tolist(), self.stop.tolist(), strict=True)]

    def own_pairs(self, pairs: ScoredPairs) -> ScoredPairs:
        """From positions among `sequences`, end to end, to the log's own; and each pair once."""
        lengths = self.stop - self.start
        stretch = np.repeat(np.arange(len(lengths)), lengths)[pairs.cause]
        shift = (self.stop - np.cumsum(lengths))[stretch]
        pairs = pairs._replace(cause=pairs.cause + shift, effect=pairs.effect + shift)
        return pairs.select((pairs.cause >= self.first[stretch]) & (pairs.cause < self.last[stretch]))


def cut_stretches(starts: Int[np.ndarray, " S+1"], reach: int, max_lag: int, token_bytes: float = 1) -> Stretches:
    """Each cause keeps the `reach` events before it that the model can see, and its `max_lag` effects.

    `token_bytes` is what the model keeps of each event while it scores a stretch.
    """
    # A power of two with its margins, so that no stretch is padded much.
    wanted = min(CONTEXTS_PER_STRETCH * reach, int(MOST_CACHE_BYTES / token_bytes / 2))
    longest = 2 ** (max(SHORTEST_STRETCH, wanted, 5 * (reach + max_lag) // 4) - 1).bit_length()
    lengths, step = np.diff(starts), longest - reach - max_lag
    counts = np.where(lengths > longest, -(-lengths // step), 1)
    sequence = np.repeat(np.arange(len(counts)), counts)
    first = starts[sequence] + step * joined_ranges(0, counts)
    last = np.append(first[1:], starts[-1])
    return Stretches(
        np.maximum(first - reach, starts[sequence]), first, last, np.minimum(last + max_lag, starts[sequence + 1])
    )


def _first_alike(keys: Iterable[Hashable]) -> Int[np.ndarray, " n"]:
    """For each key, the index of the first that equals it.

    >>> _first_alike("abab").tolist()
    [0, 1, 0, 1]
    """
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, index) for index, key in enumerate(keys)], np.int64)
