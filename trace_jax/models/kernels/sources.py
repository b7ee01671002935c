"""Finding an event's possible causes, in its own sequence or in linked ones."""

import functools

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.arrays.time_index import LONGEST_TIME, TimeIndex, TimeTotals
from trace_jax.logs.event_log import EventLog
from trace_jax.models.kernels.clock import Clock

MOST_RECENT = 6
"""Of each type, only this many of the latest events can be a cause."""

MAX_HOPS = 2
COPY_BUDGET = 4_000_000


def link_rings(log: EventLog, links: Int[np.ndarray, "n 2"] | None) -> list[scipy.sparse.csr_array]:
    """Entry `h` marks the pairs of sequences that are `h` links apart. A path may lead over a silent device."""
    count = len(log.sequence_names)
    size = count if links is None else max(count, links.max(initial=0) + 1)
    rings = [scipy.sparse.eye_array(size, dtype=bool, format="csr")]
    if links is not None:
        step = scipy.sparse.csr_array((np.ones(len(links), bool), tuple(links.T)), shape=(size, size))
        step = step + step.T
        lengths = np.pad(np.diff(log.starts), (0, size - count))
        # Around a hub the second ring is the whole network, which says nothing and costs too much.
        while len(rings) <= MAX_HOPS and (len(rings) == 1 or lengths @ (rings[-1] @ step.sum(axis=1)) < COPY_BUDGET):
            rings.append((rings[-1] @ step) > sum(rings[1:], rings[0]))
    return [ring[:count][:, :count] for ring in rings]


class Source:
    """The events that reach each sequence through one ring of links, in channels.

    A sequence's first channel holds copies of its neighbours' events. A neighbour that is too busy to copy has a
    channel of its own, which all its readers share.

    Attributes:
        events: the log's event behind each place in `index`, whose groups are the pairs of type and channel.
    """

    def __init__(self, log: EventLog, clock: Clock, weights: np.ndarray, ring: scipy.sparse.csr_array) -> None:
        lengths, count = np.diff(log.starts), len(log.sequence_names)
        reader, origin = ring.nonzero()
        is_copied = lengths[origin] <= lengths[reader] * (1 if lengths[origin].sum() > COPY_BUDGET else np.inf)
        read = scipy.sparse.csr_array(
            (np.ones(len(reader), bool), (reader, np.where(is_copied, reader, count + origin))), (count, 2 * count)
        )
        self._first_channel, self._channels = read.indptr, read.indices

        shared = np.unique(origin[~is_copied])
        origin, channel = np.append(origin[is_copied], shared), np.append(reader[is_copied], count + shared)
        events = joined_ranges(log.starts[origin], lengths[origin])
        channels = np.repeat(channel.astype(np.int32), lengths[origin])
        self.index = TimeIndex(pair_codes(log.events[events], channels), clock.times[events])
        self.events, self.channels = events[self.index.order], channels[self.index.order]
        self._log, self._clock, self._weights = log, clock, weights

    @functools.cached_property
    def _lives(self) -> tuple[TimeTotals, TimeTotals]:
        """An event can act until enough later ones have pushed it out, or the log ends. Its weight, and its ticks."""
        keys, clock, types = self.index.keys, self._clock, self._log.events[self.events]
        lives = 1 + np.minimum(clock.end - clock.times[self.events], clock.reach)
        np.minimum(lives[:-MOST_RECENT], 1 + keys[MOST_RECENT:] - keys[:-MOST_RECENT], out=lives[:-MOST_RECENT])
        readers = np.bincount(self._channels, minlength=2 * len(self._log.sequence_names))
        weights = self._weights[self.events] * readers[self.channels]
        return TimeTotals(types, lives, weights), TimeTotals(types, lives, weights * lives)

    def channels_of(self, sequences: np.ndarray) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
        """Each channel that these sequences read: its place in `sequences`, and its number."""
        firsts = self._first_channel[sequences]
        counts = self._first_channel[sequences + 1] - firsts
        return np.repeat(np.arange(len(counts)), counts), self._channels[joined_ranges(firsts, counts)]

    def nearest(
        self, types: np.ndarray, sequences: np.ndarray, starts: np.ndarray, stops: np.ndarray, latest: bool
    ) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
        """The latest or the earliest events of a type in each window: the window's number, and the event."""
        window, channels = self.channels_of(sequences)
        origins = self.index.locate(pair_codes(types[window], channels))
        first, last = (self.index.place(origins, times[window]) for times in (starts, stops))
        counts = np.clip(last - first, 0, MOST_RECENT)
        return np.repeat(window, counts), self.events[joined_ranges(last - counts if latest else first, counts)]

    def exposure(self, types: np.ndarray, delays: np.ndarray) -> Float[np.ndarray, "..."]:
        """For how many ticks in all the events of a type could act, at delays below the given one."""
        alive, lived = self._lives
        origins = alive.locate(types)
        outlasting = alive.total(origins, delays, np.array(LONGEST_TIME))
        return lived.total(origins, np.array(0), delays) + delays * outlasting
