"""A run's events in time order, with each alarm's repeats."""

import functools

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.runs.alarms.network import Network
from trace_jax.runs.clock_times import has_clock, seconds_in, unit_of
from trace_jax.runs.run import Run
from trace_jax.terminal.errors import InputError

ISA_WINDOW_SECONDS = 600
# An alarm repeats the last of its stream if so short a gap has less than this chance.
REPEAT_CHANCE = 0.01


class TimedAlarms:
    """A stream is the alarms of one type on one device. An onset is an alarm that is no repeat.

    Attributes:
        ten_minutes: in the log's time unit.
        moments: the sorted times with the few longest pauses cut short, so that a wild date sets no rate.
        previous: the alarm that each one repeats, or itself.
        weights: the k-th alarm of a run of repeats counts 1/k.
    """

    def __init__(self, run: Run, question: str) -> None:
        if run.log.times is None or not has_clock(run.log):
            raise InputError(
                f"{question} needs the time of each event, and this run has only their order. Run `trace-jax discover` "
                "on a log with times, or rank the roots of one sequence with `trace-jax explain RUN --sequence S`."
            )
        self.run, self.log, self.unit = run, run.log, unit_of(run.log)
        self.times, self.types, self.sequences = run.log.times, run.log.events, run.log.sequence_of
        self.ten_minutes = ISA_WINDOW_SECONDS / seconds_in(self.unit)
        self.by_time = np.argsort(self.times, kind="stable")
        self.sorted_times, self.place_in_time = self.times[self.by_time], np.empty_like(self.by_time)
        self.place_in_time[self.by_time] = np.arange(len(self.times))
        gaps = np.diff(self.sorted_times, prepend=self.sorted_times[0])
        self.moments = np.cumsum(gaps.clip(max=max(np.quantile(gaps, 0.999, method="lower"), self.ten_minutes)))
        self.span = max(self.moments[-1], self.ten_minutes)
        self.streams, self.previous, self.weights = self._repeats()

    @functools.cached_property
    def is_onset(self) -> Bool[np.ndarray, " E"]:
        return self.previous == np.arange(len(self.previous))

    @functools.cached_property
    def network(self) -> Network:
        return Network(self.run, np.cumsum(np.diff(self.sorted_times, prepend=-1) > 0)[self.place_in_time])

    def between(self, start: float, end: float) -> Int[np.ndarray, " n"]:
        """The alarms from one time to another, both included."""
        return self.by_time[self.sorted_times.searchsorted(start) : self.sorted_times.searchsorted(end, "right")]

    def _repeats(self) -> tuple[Int[np.ndarray, " E"], Int[np.ndarray, " E"], Float[np.ndarray, " E"]]:
        order = np.argsort(self.types, kind="stable")
        is_first = np.diff(pair_codes(self.types[order], self.sequences[order]), prepend=-1) != 0
        streams, gaps = np.cumsum(is_first) - 1, np.where(is_first, np.inf, np.diff(self.times[order], prepend=0))
        # Chance goes by the stream's rate of onsets, which falls as its repeats are found.
        is_onset = gaps > 0
        for _ in range(4):
            longest = REPEAT_CHANCE * self.span / np.bincount(streams, is_onset)
            is_onset = gaps > np.minimum(longest, self.ten_minutes)[streams]
        places = np.arange(len(order))
        weights, place_of = 1 / (1 + places - np.maximum.accumulate(places * is_onset)), np.empty_like(order)
        place_of[order] = places
        return streams[place_of], order[places - ~is_onset][place_of], weights[place_of]
