"""When a log had far more alarms than is normal for it."""

__lazy_modules__ = ["scipy.special"]

from typing import NamedTuple

import numpy as np
import scipy.special
from jaxtyping import Float

from trace_jax.runs.alarms.timed_alarms import TimedAlarms

ISA_COUNT = 10
"""ISA-18.2 calls over 10 alarms in 10 minutes a flood, which is 10 times its normal rate."""

# The share of the time that is taken to be normal before any flood is known.
SURELY_NORMAL = 0.7
BUSIEST_NORMAL_WINDOW = 5
# The chance that normal traffic passes the limit in any one of the log's windows.
FALSE_FLOOD_CHANCE = 0.05


class Limit(NamedTuple):
    """A flood has over `num_events` alarms within `window`, which is in the log's time unit."""

    num_events: float
    window: float


def flood_limit(alarms: TimedAlarms, window: float | None = None, num_events: float | None = None) -> Limit:
    """ISA-18.2's, raised to what the log's normal traffic can reach. A busy log also gets a shorter window."""
    if window is None:
        window = alarms.ten_minutes
        if num_events is None:
            window /= max(np.ceil(_usual(*_counts(alarms, window)) / BUSIEST_NORMAL_WINDOW), 1)
    return Limit(_normal_reach(*_counts(alarms, window)) if num_events is None else num_events, float(window))


def flood_windows(alarms: TimedAlarms, limit: Limit) -> Float[np.ndarray, "F 2"]:
    """The times of each flood's first and last alarm."""
    times, totals = alarms.sorted_times, np.append(0, np.cumsum(alarms.weights[alarms.by_time]))
    firsts = times.searchsorted(times - limit.window)
    (over,) = np.nonzero(totals[1:] - totals[firsts] > limit.num_events + 1e-6)
    is_apart = firsts[over[1:]] > over[:-1]
    # As in ISA-18.2, a flood lasts while it has half the limit's rate. That is while this sum rises.
    surplus = np.arange(len(times)) - times * limit.num_events / limit.window / 2
    windows = []
    for part in np.split(over, np.flatnonzero(is_apart) + 1) if len(over) else ():
        first = firsts[part[0]] + surplus[firsts[part[0]] : part[0] + 1].argmin()
        # The last window that is over the limit may still be counting a peak that has passed.
        peak = max(part[0], firsts[part[-1]])
        windows.append((times[first], times[peak + surplus[peak : part[-1] + 1].argmax()]))
    return np.array(windows).reshape(-1, 2)


def _counts(alarms: TimedAlarms, window: float) -> tuple[Float[np.ndarray, " n"], int]:
    """The weight of the alarms in each window that has any, and the number of empty windows."""
    numbers = alarms.moments // window
    counts = np.add.reduceat(alarms.weights[alarms.by_time], np.flatnonzero(np.diff(numbers, prepend=-1)))
    return counts, int(numbers[-1]) + 1 - len(counts)


def _usual(counts: np.ndarray, num_empty: int) -> float:
    place = int(SURELY_NORMAL * (len(counts) + num_empty - 1)) - num_empty
    # A log of a few windows cannot show what is normal.
    return np.sort(counts)[place] if place >= 0 and len(counts) + num_empty > ISA_COUNT else 0.0


def _normal_reach(counts: np.ndarray, num_empty: int) -> int:
    """The count that a negative binomial, fitted to the windows that stay within it, hardly ever passes."""
    limit, chance = max(ISA_COUNT, int(_usual(counts, num_empty)) + 1), FALSE_FLOOD_CHANCE / (len(counts) + num_empty)
    while len(normal := counts[counts <= limit]):
        mean, square = (values.sum() / (len(normal) + num_empty) for values in (normal, normal**2))
        odds = max((square - mean**2) / mean - 1, 1e-3)
        tried = np.arange(int(ISA_COUNT * mean) + 1)
        reach = np.count_nonzero(scipy.special.betainc(tried[:-1] + 1, mean / odds, odds / (1 + odds)) > chance)
        if reach <= limit:
            break
        limit = int(reach)
    return limit
