"""A log's times as whole ticks: those of its own clock, or its steps."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.distinct import numbered
from trace_jax.arrays.time_index import LONGEST_TIME
from trace_jax.logs.event_log import EventLog, elapsed

LONGEST_LAG = 32
FINEST_FRACTION = 30
# The default reach fits this many times into the log, so that even the slowest cause has many separate chances.
REACHES_PER_LOG = 50
# Plain numbers with no unit are tried as seconds. If they are not, the daily terms just get no weight.
DAY = {None: 86_400.0, "s": 86_400.0, "ms": 8.64e7, "us": 8.64e10, "µs": 8.64e10, "ns": 8.64e13, "min": 1440, "h": 24}
DAY |= {"seconds": DAY["s"], "milliseconds": DAY["ms"], "minutes": DAY["min"], "hours": DAY["h"], "d": 1, "days": 1}


class Clock(NamedTuple):
    """Times in ticks.

    Attributes:
        tick: its length in the log's time unit; None where a tick is a step.
        reach: the longest delay of a cause.
        horizon: the default reach, which sets the background's time scales.
        day: its length in ticks, if the sequences share a calendar.
        end: when the watching of all sequences stopped.
        is_cases: whether the log is many cases, each of which fits within the horizon.
    """

    times: Int[np.ndarray, " E"]
    tick: float | None
    reach: int
    horizon: int
    day: float | None = None
    end: int = LONGEST_TIME
    is_cases: bool = False


def step_clock(log: EventLog, max_lag: int | None) -> Clock:
    """Events that tie share a step, so the file's order among them decides nothing.

    A short `max_lag` does not shorten the reach: a rule that was left out of the fit would distort the others.
    """
    is_new = np.ones(log.num_events, bool) if log.times is None else np.diff(log.times, prepend=-1) != 0
    steps = np.cumsum(is_new)
    return Clock(steps - steps[log.starts[log.sequence_of]], None, max(max_lag or 0, LONGEST_LAG), LONGEST_LAG)


def time_clock(log: EventLog, max_delay: float | None, has_links: bool, tick: float | None = None) -> Clock:
    """Cases count time from their own start. Long pauses are cut short, so that they and wild dates set no scale."""
    assert log.times is not None
    firsts = log.times[log.starts[:-1]]
    spans = log.times[log.starts[1:] - 1] - firsts
    is_brief = 2 * np.median(spans[log.sequence_of]) < np.ptp(np.quantile(log.times, [0.01, 0.99], method="nearest"))
    is_cases = len(firsts) > 1 and not has_links and (is_brief or not firsts.any())
    times = elapsed(log.times, log.starts[log.sequence_of], np.arange(log.num_events)) if is_cases else log.times
    moments, rank = numbered(times)
    gaps = np.diff(moments) if len(moments) > 1 else np.ones(1)
    whole_case = float(np.quantile(spans, 0.99, method="lower")) * (is_cases and len(spans) >= REACHES_PER_LOG)
    horizon = whole_case or _horizon(gaps)
    reach, day = max_delay or horizon, None if is_cases else DAY.get(log.time_unit)

    # A pause keeps its place in the week, or in the day if the log is too short to show weeks.
    cycles = [cycle for cycle in ((7 * day, day) if day else ()) if 2 * cycle < horizon * REACHES_PER_LOG]
    excess = np.maximum(gaps - 2 * max(reach, horizon), 0)
    cuts = np.append(0, np.cumsum(excess - excess % cycles[0] if cycles else excess))
    moments = moments - moments[0] - cuts[: len(moments)]

    tick = max(tick or min(_resolution(gaps), reach), 2 * float(moments[-1]) / LONGEST_TIME)
    ticks = np.floor(moments / tick + 0.25).astype(np.int64)[rank]
    reach, horizon = (int(np.clip(length / tick + 1e-6, 1, LONGEST_TIME // 4)) for length in (reach, horizon))
    end = LONGEST_TIME if is_cases else int(ticks.max())
    return Clock(ticks, tick, reach, horizon, day and day / tick, end, bool(whole_case))


def _resolution(gaps: Float[np.ndarray, " n"]) -> float:
    """The step of the clock: the usual shortest gap. A few finer timestamps would leave most ticks empty.

    A common short gap may be a fixed delay, so the step is then a fraction of it that the other short gaps share.

    >>> _resolution(np.array([6.0, 10.0, 14.0]))
    2.0
    """
    shortest = np.quantile(gaps, 0.01, method="lower")
    lengths, counts = np.unique((gaps[gaps < 20 * shortest] / shortest).round(4), return_counts=True)
    common = lengths[counts > 0.05 * len(gaps)]
    if not len(common):
        return float(f"{shortest:.4g}")
    parts = np.arange(1, FINEST_FRACTION + 1)[:, None]
    is_shared = (abs((parts * lengths / common[0] + 0.5) % 1 - 0.5) < 0.05) @ counts >= 0.98 * counts.sum()
    step = common[0] / (1 + is_shared.argmax())
    return float(f"{shortest * step / np.ceil(step - 1e-3):.4g}")


def _horizon(gaps: Float[np.ndarray, " n"]) -> float:
    """A fiftieth of the log without its pauses, and at least a few gaps."""
    horizon = np.inf
    for _ in range(8):
        horizon = np.minimum(gaps, horizon).sum() / REACHES_PER_LOG
    return max(float(horizon), 4 * float(np.quantile(gaps, 0.75, method="lower")))
