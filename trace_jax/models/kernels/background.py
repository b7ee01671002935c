"""What a type's rate would be with no causes: a weighted sum of rates that are read off the log itself.

Each column, summed over all sequences and ticks, is about the type's number of events. An event's own run is left out
of every column, so that it cannot explain itself.
"""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.groups import group_quantiles
from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.time_index import TimeTotals
from trace_jax.cmi.engine.parallel_calls import on_cores
from trace_jax.models.kernels.crowding import room_at_steps
from trace_jax.models.kernels.timeline import Timeline

ROWS_AT_ONCE = 20_000
MIX_PRIORS = (1.0, 10.0, 100.0, 1000.0, 10_000.0)
ACTIVITY_WIDTHS = (1, 1 / 3, 1 / 10, 1 / 32)
# These take the log's mix of types. With the sequence's, they would take the credit of its commonest causes.
BURST_WIDTHS = tuple(4.0**-power / 32 for power in range(1, 7))
LOCAL_WIDTHS = (16, 4, 1, 1 / 4)
CYCLE_WIDTHS = (1 / 8, 1 / 40, 1 / 200, 1 / 1000, 1 / 5000, 1 / 25_000, 1 / 125_000)


class Background:
    """`mix_prior` is how many events' worth of pull the log's mix of types has on a sequence's."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, weights = timeline, timeline.weights
        self.of_type = np.bincount(timeline.types, weights, timeline.num_types)
        self.of_sequence = np.bincount(timeline.sequences, weights)
        self._onsets = np.flatnonzero(timeline.is_onset)
        self._run_weights = np.bincount(timeline.run_starts, weights, len(weights))
        self._activity = TimeTotals(timeline.sequences, timeline.times, weights)
        self._runs = self._index_runs(pooled=False, periods=None)
        self._room = None if timeline.clock.tick else room_at_steps(timeline.log)[timeline.is_new_moment]
        self.mix_prior = self._best_mix_prior()

        day, everyone = timeline.clock.day or np.nan, np.ones(timeline.num_types)
        cycles = [(False, _timer_periods(timeline), CYCLE_WIDTHS), (False, day * everyone, CYCLE_WIDTHS[::2])]
        cycles += [(True, day * everyone, CYCLE_WIDTHS), (True, 7 * day * everyone, CYCLE_WIDTHS[1:3])]
        self._cycles = []
        for pooled, periods, widths in cycles:
            if (is_seen := (periods > 1) & (2 * periods < timeline.spans.sum().clip(max=timeline.clock.end))).any():
                periods = np.where(is_seen, periods, timeline.clock.horizon)
                self._cycles.append((pooled, periods, is_seen, widths, self._index_runs(pooled, periods)))

    def columns(
        self, types: np.ndarray, sequences: np.ndarray, times: np.ndarray, events: np.ndarray | None = None
    ) -> Float[np.ndarray, "n F"]:
        """The rates at these places. `events` names the event at each, if there is one."""

        def part(first: int) -> np.ndarray:
            rows = slice(first, first + ROWS_AT_ONCE)
            found = self._columns(types[rows], sequences[rows], times[rows], None if events is None else events[rows])
            return np.stack(list(found), axis=1, dtype=np.float32)

        return np.concatenate(list(on_cores(part, range(0, max(len(types), 1), ROWS_AT_ONCE))))

    def at_events(self, events: np.ndarray) -> Float[np.ndarray, "n F"]:
        line = self.timeline
        return self.columns(line.types[events], line.sequences[events], line.times[events], events)

    def mix(self, types: np.ndarray, sequences: np.ndarray, own: np.ndarray | float, prior: float) -> np.ndarray:
        """Each type's share of its sequence, without the weight `own`."""
        in_stream = self._runs.total(self._runs.locate(pair_codes(types, sequences)), np.array(0), np.array(2**62))
        pull = prior * self.of_type[types] / self.of_type.sum()
        return ((in_stream - own).clip(0) + pull) / ((self.of_sequence[sequences] - own).clip(0) + prior)

    def _columns(
        self, types: np.ndarray, sequences: np.ndarray, times: np.ndarray, events: np.ndarray | None
    ) -> Iterator[np.ndarray]:
        line, horizon = self.timeline, self.timeline.clock.horizon
        own = 0.0 if events is None else self._run_weights[line.run_starts[events]]
        onset = times if events is None else line.times[line.run_starts[events]]
        rate, mix = (self.of_sequence / line.spans)[sequences], self.mix(types, sequences, own, self.mix_prior)

        # Steady, with the log's mix of types and with the sequence's.
        common_mix = self.of_type[types] / self.of_type.sum()
        yield rate * common_mix
        yield rate * mix

        # Storms and bursts: the sequence's recent rate of all types.
        origins = self._activity.locate(sequences)
        for share, factors in ((mix, ACTIVITY_WIDTHS), (common_mix, BURST_WIDTHS)):
            for width in (math.ceil(factor * horizon) for factor in factors if factor * horizon > 0.5):
                yield share * self._activity.total(origins, times - width, times) / width

        # A step holds one event, so a rule that fills it leaves less room for all that comes by itself.
        if self._room is not None:
            yield mix * self._room[self._activity.place(origins, times).clip(max=len(self._room) - 1)]

        def density(
            index: TimeTotals, origins: np.ndarray, at: np.ndarray, apart: np.ndarray, width: np.ndarray
        ) -> np.ndarray:
            nearby = index.total(origins, at - width, at + width + 1) - own * (apart <= width)
            return np.where(nearby > 1e-6, nearby, 0) / (2 * width + 1)

        # Drifts and upgrades: the stream's own rate around this time.
        origins = self._runs.locate(pair_codes(types, sequences))
        for factor in LOCAL_WIDTHS:
            yield density(self._runs, origins, times, times - onset, np.array(int(factor * horizon)))

        # Timers, shifts and weekends: the rate at this phase of a cycle.
        for pooled, all_periods, is_seen, widths, index in self._cycles:
            periods, origins = all_periods[types], index.locate(pair_codes(types, sequences * (not pooled)))
            phases = _phases(times, periods)
            apart = np.min([abs(phases - _phases(onset, periods, lap)) for lap in range(3)], axis=0)
            share = (
                rate * mix / self.of_type[types].clip(1)
                if pooled
                else 1 / (line.lasts - line.firsts + 1)[sequences].clip(periods)
            )
            for part in widths:
                found = density(index, origins, phases, apart, (part * periods).astype(int))
                yield is_seen[types] * share * periods * found

    def _index_runs(self, pooled: bool, periods: np.ndarray | None) -> TimeTotals:
        """Each run counts at its start. With `periods` it counts at its phase, and a lap away where windows wrap."""
        line, onsets = self.timeline, self._onsets
        types, times, weights = line.types[onsets], line.times[onsets], self._run_weights[onsets]
        groups = pair_codes(types, line.sequences[onsets] * (not pooled))
        if periods is None:
            return TimeTotals(groups, times, weights)
        laps = []
        for lap in range(3):
            phases = _phases(times, periods[types], lap)
            is_reached = abs(phases - 1.5 * periods[types]) <= (0.5 + CYCLE_WIDTHS[0]) * periods[types] + 2
            laps.append((groups[is_reached], phases[is_reached], weights[is_reached]))
        return TimeTotals(*map(np.concatenate, zip(*laps, strict=True)))

    def _best_mix_prior(self) -> float:
        """The pull under which the rest of its sequence best predicts each run's type."""
        line, onsets = self.timeline, self._onsets[:: 1 + len(self._onsets) // 50_000]
        place = line.types[onsets], line.sequences[onsets], self._run_weights[onsets]
        return max(MIX_PRIORS, key=lambda prior: np.log(self.mix(*place, prior)).sum())


def _phases(times: np.ndarray, periods: np.ndarray, lap: int = 1) -> Int[np.ndarray, " n"]:
    return np.rint(times % periods + lap * periods).astype(np.int64)


def _timer_periods(timeline: Timeline) -> Float[np.ndarray, " V"]:
    """For each type whose gaps are mostly whole multiples of the usual one, that gap; NaN for the others."""
    order = timeline.by_stream[timeline.is_onset[timeline.by_stream]]
    is_gap = np.diff(timeline.streams[order]) == 0
    types, gaps = timeline.types[order[1:]][is_gap], np.diff(timeline.times[order])[is_gap]

    def total(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(types, values, timeline.num_types)

    laps = gaps / group_quantiles(types, gaps, timeline.num_types)[types].clip(1)
    is_regular = (abs(laps - laps.round()) < 0.1) & (laps > 0.5) & (laps < 5.5)
    is_timer = (2 * total(is_regular) > total(None)) & (timeline.clock.tick is not None)
    return np.where(is_timer, total(is_regular * gaps) / total(is_regular * laps.round()).clip(1), np.nan)
