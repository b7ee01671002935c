"""The possible rules of the form "hide B soon after A", and what each would hide at each length of its window."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.counts import count_z
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.runs.alarms.cascades import Cascades
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.clock_times import seconds_in

FEWEST_CASES = 5
CLEAR_ORDER = 3.0
_FRACTIONS = [digit / 10**power for power in range(6, 0, -1) for digit in (1, 2, 5)]
_MINUTES = (1, 1.5, 2, 3, 5, 7.5, 10, 15, 20, 30, 45, 60, 120, 240, 480, 1440)
ROUND_SECONDS = np.array([0, *_FRACTIONS, 1, 2, 3, 5, 7, 10, 15, 20, 30, 45, *(60 * each for each in _MINUTES)])


class Trigger(NamedTuple):
    """A cause's type and an effect's, on one device or on linked ones.

    Attributes:
        windows: the lengths that its window may have, rising.
        events: the effects that the longest would hide.
        steps: for each of them, the place in `windows` of the shortest that does.
        is_independent: whether its root is another than that of the latest cause.
        by_chance: for each length, how many effects with no cause a steady rate would put inside the windows, in the
            earlier part of the log and in the later.
    """

    cause: int
    effect: int
    linked: bool
    windows: Float[np.ndarray, " W"]
    events: Int[np.ndarray, " n"]
    steps: Int[np.ndarray, " n"]
    is_independent: Bool[np.ndarray, " n"]
    by_chance: Float[np.ndarray, "2 W"]


def find_triggers(
    cascades: Cascades, is_later: Bool[np.ndarray, " E"], is_protected: Bool[np.ndarray, " E"]
) -> Iterator[Trigger]:
    """No window is long enough to hide a protected alarm."""
    alarms = cascades.alarms
    of_type = np.split(np.argsort(alarms.types, kind="stable"), np.cumsum(np.bincount(alarms.types)))
    round_lengths = (ROUND_SECONDS / seconds_in(alarms.unit)).round(12)
    # Times are floats, in which 0.4 - 0.1 is above 0.3.
    bounds = round_lengths + 2 * np.spacing(alarms.sorted_times[-1])
    for cause, effect, linked, longest in _candidates(cascades, is_later):
        causes, effects = of_type[cause], of_type[effect]
        latest = _latest(alarms, causes, effects, linked, is_repeat=cause == effect)
        events, latest = effects[latest >= 0], latest[latest >= 0]
        steps = bounds.searchsorted(alarms.times[events] - alarms.times[latest])
        count = min(bounds.searchsorted(longest) + 1, steps[is_protected[events]].min(initial=len(bounds)))
        events, latest, steps = events[steps < count], latest[steps < count], steps[steps < count]
        uncaused = effects[cascades.parents[effects] == effects]
        by_chance = _by_chance(alarms, causes, uncaused, linked, round_lengths[:count], is_later[causes])
        is_independent = cascades.roots[events] != cascades.roots[latest]
        yield Trigger(cause, effect, linked, round_lengths[:count], events, steps, is_independent, by_chance)


def _candidates(cascades: Cascades, is_later: np.ndarray) -> Iterator[tuple[int, int, bool, float]]:
    """Repeats, called edges, and types that timing joins in one clear order. Each has its longest delay."""
    alarms, graph = cascades.alarms, cascades.alarms.run.graph
    (effects,) = np.nonzero((cascades.parents != np.arange(len(is_later))) & ~is_later)
    causes = cascades.parents[effects]
    is_linked = alarms.sequences[causes] != alarms.sequences[effects]
    codes, kind, counts = np.unique(
        pair_codes(alarms.types[causes], 2 * alarms.types[effects] + is_linked), return_inverse=True, return_counts=True
    )
    longest = np.zeros(len(codes))
    np.maximum.at(longest, kind, alarms.times[effects] - alarms.times[causes])
    cause, (effect, linked) = split_codes(codes)[0], np.divmod(split_codes(codes)[1], 2)

    count_of = dict(zip(codes.tolist(), counts.tolist(), strict=True))
    both = counts + np.array([count_of.get(code, 0) for code in pair_codes(effect, 2 * cause + linked).tolist()])
    called = graph.select(graph.called & (graph.direction == "promotes"))
    is_called = np.isin(pair_codes(cause, effect), pair_codes(called.cause, called.effect))
    is_kept = (counts >= FEWEST_CASES) & (
        is_called | (cause == effect) | (count_z(counts, both / 2, both) > CLEAR_ORDER)
    )
    return zip(*(field[is_kept].tolist() for field in (cause, effect, linked == 1, longest)), strict=True)


def _latest(
    alarms: TimedAlarms, causes: np.ndarray, effects: np.ndarray, linked: bool, is_repeat: bool
) -> Int[np.ndarray, " R"]:
    """Each effect's latest cause, or -1. Alarms of one type that tie cannot both hide the other."""
    latest = np.full(len(effects), -1)
    if is_repeat and not linked:
        latest[1:] = np.where(np.diff(alarms.sequences[effects]) == 0, effects[:-1], -1)
        return latest
    rows, found = alarms.network.latest(causes, effects, linked, most=1, ties=not is_repeat)
    np.maximum.at(latest, rows, alarms.place_in_time[found])
    return np.where(latest >= 0, alarms.by_time[latest], -1)


def _by_chance(
    alarms: TimedAlarms,
    causes: np.ndarray,
    uncaused: np.ndarray,
    linked: bool,
    windows: np.ndarray,
    is_later: np.ndarray,
) -> Float[np.ndarray, "2 W"]:
    """A cause's window counts until the next cause on its device takes over."""
    rates = np.bincount(alarms.sequences[uncaused], minlength=len(alarms.log.sequence_names)) / alarms.span
    exposed = (alarms.network.total_over_links(rates) if linked else rates)[alarms.sequences[causes]]
    is_last = np.diff(alarms.sequences[causes], append=-1) != 0
    lives = np.where(is_last, alarms.span, np.diff(alarms.times[causes], append=0))
    cells, size = windows.searchsorted(lives) + is_later * (len(windows) + 1), 2 * (len(windows) + 1)
    lived, ended = (np.bincount(cells, each, size).reshape(2, -1).cumsum(axis=1) for each in (exposed * lives, exposed))
    return lived[:, :-1] + windows * (ended[:, -1:] - ended[:, :-1])
