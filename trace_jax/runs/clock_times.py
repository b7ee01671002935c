"""A log's times and delays as its users write them."""

import datetime as dt
import re
from decimal import Decimal, InvalidOperation

import numpy as np
from jaxtyping import Float

from trace_jax.logs.event_log import EventLog
from trace_jax.logs.times import ORDER_ONLY
from trace_jax.models.kernels.clock import DAY
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.text import duration

type ClockTime = str | int | float
"""ISO 8601, or the log's own number."""

# From 2001 to 2096, in seconds since 1970.
EPOCH_RANGE = 1e9, 4e9


def has_clock(log: EventLog) -> bool:
    return log.times is not None and log.time_unit != ORDER_ONLY


def has_dates(log: EventLog) -> bool:
    return "T" in (log.time_origin or "")


def unit_of(log: EventLog) -> str | None:
    """The log's time unit. Plain numbers that count from 1970 show theirs by their size."""
    if log.time_unit or not log.time_origin:
        return log.time_unit
    origin, (low, high) = float(log.time_origin), EPOCH_RANGE
    return next((unit for unit in ("s", "ms", "µs", "ns") if low <= origin * seconds_in(unit) < high), None)


def seconds_in(unit: str | None) -> float:
    """A unit that is not known counts as a second."""
    return DAY["s"] / DAY.get(unit, DAY["s"])


def is_known(unit: str | None) -> bool:
    return unit is not None and unit in DAY


def readable(delay: float, unit: str | None) -> str:
    """A delay in the unit that suits its size.

    >>> readable(0.003, "s"), readable(2e6, "us"), readable(9000, "s"), readable(0, "ms"), readable(2.5, None)
    ('3 ms', '2 s', '2.5 h', '0 ms', '2.5')
    """
    if not is_known(unit) or not delay:
        return duration(delay, unit)
    seconds = delay * seconds_in(unit)
    shown = next((each for each in ("s", "ms", "µs") if abs(seconds) >= 0.9995 * seconds_in(each)), "ns")
    return duration(seconds / seconds_in(shown), shown)


def clock_times(log: EventLog, times: Float[np.ndarray, " n"]) -> list[ClockTime]:
    """Times that count from the log's earliest event, as the log's file had them."""
    if has_dates(log):
        moments = np.datetime64(log.time_origin, "us") + np.rint(times * 1e6).astype("timedelta64[us]")
        return [text.removesuffix(".000000") for text in np.datetime_as_string(moments).tolist()]
    # Nanoseconds since 1970 have more digits than a float.
    origin = Decimal(log.time_origin or 0)
    if origin == int(origin) and abs(origin) + Decimal(times.max(initial=0)) < 2**62 and not (times % 1).any():
        return (times.astype(np.int64) + int(origin)).tolist()
    exact = (origin + Decimal(repr(time)) for time in times.tolist())
    return [int(number) if number == int(number) else float(number) for number in exact]


def clock_time(log: EventLog, time: float) -> ClockTime:
    return clock_times(log, np.array([time], float))[0]


def parse_time(log: EventLog, given: object) -> float:
    """The inverse of `clock_time`. A time with an offset is turned to UTC, as the log's own were."""
    text = str(given).strip().strip("'\"")
    try:
        if not has_dates(log) and (number := Decimal(text)).is_finite():
            return float(number - Decimal(log.time_origin or 0))
        moment = dt.datetime.fromisoformat(text)
        moment = moment.astimezone(dt.UTC).replace(tzinfo=None) if moment.tzinfo else moment
        return (moment - dt.datetime.fromisoformat(log.time_origin or "")).total_seconds()
    except (ValueError, InvalidOperation, OverflowError):
        example = shown_time(clock_time(log, 0))
        raise InputError(
            f"{text[:80]!r} is no time of this log. Write it as its first is written: {example}."
        ) from None


def shown_time(time: ClockTime) -> str:
    return re.sub(r"(?<=\.\d{3})000$", "", str(time).replace("T", " "))
