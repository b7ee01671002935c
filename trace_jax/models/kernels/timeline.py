"""A log on a clock, with all that does not depend on the fitted kernels."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.distinct import numbered
from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.time_index import LONGEST_TIME, TimeTotals
from trace_jax.logs.event_log import EventLog, elapsed
from trace_jax.models.kernels.clock import Clock
from trace_jax.models.kernels.sources import Source, link_rings
from trace_jax.models.options import Options

# A repeat belongs to the same run if it comes within this share of its stream's mean gap.
QUICK_REPEAT = 0.01


class Sample(NamedTuple):
    """Some events as effects, sorted by type. Those of type `e` are `events[starts[e] : starts[e + 1]]`.

    Attributes:
        shares: how much of each type's events they are.
    """

    events: Int[np.ndarray, " R"]
    starts: Int[np.ndarray, " V+1"]
    shares: Float[np.ndarray, " V"]


class Timeline:
    """A stream is the events of one type in one sequence.

    Attributes:
        spans: for how long each sequence was watched. Its silence after the last event counts too.
        run_starts: for each event, the first of the quick run of repeats that it belongs to.
        weights: the k-th event of a run counts 1/k, so that chatter cannot outvote the rest.
    """

    def __init__(self, log: EventLog, clock: Clock, options: Options) -> None:
        self.log, self.clock, self.options = log, clock, options
        self.times, self.types, self.sequences = clock.times, log.events, log.sequence_of
        self.num_types = len(log.event_names)
        self.firsts, self.lasts = self.times[log.starts[:-1]], self.times[log.starts[1:] - 1]
        self.spans = self.lasts - self.firsts + clock.horizon
        self.streams = numbered(pair_codes(self.types, self.sequences))[1].astype(np.int32)
        self.by_stream = np.argsort(self.streams, kind="stable")
        self.run_starts, self.weights = self._runs()

    @functools.cached_property
    def sources(self) -> list[Source]:
        """Entry `h` holds the possible causes that lie `h` links away."""
        rings = link_rings(self.log, self.options.links)
        return [Source(self.log, self.clock, self.weights, ring) for ring in rings]

    @functools.cached_property
    def stream_index(self) -> TimeTotals:
        """Its groups are the `pair_codes` of type and sequence."""
        return TimeTotals(pair_codes(self.types, self.sequences), self.times, self.weights)

    @functools.cached_property
    def is_onset(self) -> Bool[np.ndarray, " E"]:
        return self.run_starts == np.arange(len(self.times))

    @property
    def is_new_moment(self) -> Bool[np.ndarray, " E"]:
        """Whether each event is the first of its sequence at its time."""
        return (np.diff(self.times, prepend=-1) != 0) | (np.diff(self.sequences, prepend=-1) != 0)

    def shuffled(self) -> "Timeline":
        """The same times, with the types shuffled within each sequence."""
        rng = np.random.default_rng([self.options.seed, 1])
        types = self.types[np.argsort(self.sequences + rng.random(len(self.types)))]
        return Timeline(dataclasses.replace(self.log, events=types), self.clock, self.options)

    def sample(self, size: int) -> Sample:
        """About `size` events: all those of the rarer types, and equally many of each other type."""
        counts = np.bincount(self.types, minlength=self.num_types)
        rising = np.sort(counts)
        totals = np.cumsum(rising) - rising
        most = ((size - totals) / np.arange(len(rising), 0, -1)).max()
        draws = np.random.default_rng(self.options.seed).random(len(self.types))
        return self.sample_of(self.by_stream[draws * counts[self.types[self.by_stream]] < most])

    def sample_of(self, events: Int[np.ndarray, " R"]) -> Sample:
        """The events are sorted by type."""
        counts, totals = (np.bincount(types, minlength=self.num_types) for types in (self.types[events], self.types))
        return Sample(events, np.append(0, np.cumsum(counts)), counts / totals.clip(1))

    def blocks(self, events: np.ndarray, widths: np.ndarray) -> Int[np.ndarray, " n"]:
        """Numbers the stretches of each sequence that are `widths` long. A run lies in one."""
        stretches = self.times[self.run_starts[events]] // widths
        return numbered(self.sequences[events] * np.int64(LONGEST_TIME) + stretches)[1]

    def allows(self, causes: np.ndarray, effects: np.ndarray) -> Bool[np.ndarray, " n"]:
        """Which pairs of events lie within the user's bounds. Across links only the delay is bounded."""
        options, times = self.options, self.log.times
        is_near = abs(effects - causes) <= (options.max_lag or np.inf)
        is_soon = True if times is None else abs(elapsed(times, causes, effects)) <= (options.max_delay or np.inf)
        return (is_near | (self.sequences[causes] != self.sequences[effects])) & is_soon

    def _runs(self) -> tuple[Int[np.ndarray, " E"], Float[np.ndarray, " E"]]:
        order, streams = self.by_stream, self.streams[self.by_stream]
        is_quick = np.diff(self.times[order], prepend=0) < QUICK_REPEAT * (
            self.spans[self.sequences[order]] / np.bincount(streams)[streams]
        )
        places = np.arange(len(order), dtype=np.int32)
        firsts = np.maximum.accumulate(places * ((np.diff(streams, prepend=-1) != 0) | ~is_quick))
        run_starts, weights = np.empty_like(places), np.empty(len(order))
        run_starts[order], weights[order] = order[firsts], 1 / (1 + places - firsts)
        return run_starts, weights
