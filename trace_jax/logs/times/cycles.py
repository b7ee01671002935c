"""Dates without a year, and clocks without a date: both come round again."""

import calendar

import numpy as np

from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.result import DAY
from trace_jax.logs.times.spelling import ANY_YEAR
from trace_jax.terminal.errors import InputError

# Writers that share a log leave a few lines out of order.
MAX_SHARE_OUT_OF_ORDER = 0.02
MAX_LATENESS = 0.05
LEAP_DAY = 59
STAND_IN_YEAR = 1900
_START = np.datetime64(str(ANY_YEAR), "us").astype(np.int64)


def with_years(rows: Rows, times: np.ndarray, first_year: int | None) -> np.ndarray:
    """A file in order shows where each year ends. Otherwise the one year is cut where it gives the shortest span."""
    places = times - _START
    years = _turns(rows, places, 366 * DAY) if len(rows.parts) == 1 else None
    if years is None:
        days = np.unique(places[rows.is_kept] // DAY)
        years = (places // DAY < days[np.diff(days, prepend=days[-1] - 366).argmax()]).astype(np.int64)
    is_leap_day = places // DAY == LEAP_DAY
    if first_year is None:
        row = rows.first(is_leap_day)
        first_year = STAND_IN_YEAR if row is None else ANY_YEAR - int(years[row])
    is_leap = np.array([calendar.isleap(first_year + year) for year in range(years.max() + 1)])[years]
    rows.reject(is_leap_day & ~is_leap, "time", "but that year has no such day. Check --year")
    starts = (years + first_year - 1970).astype("datetime64[Y]").astype("datetime64[us]").astype(np.int64)
    return starts + places - DAY * (~is_leap & (places // DAY > LEAP_DAY))


def with_days(rows: Rows, times: np.ndarray) -> np.ndarray:
    """Only a file in order shows where each day ends."""
    if (days := _turns(rows, times - _START, DAY)) is None:
        raise InputError(
            f"{rows.quote(int(rows.is_kept.argmax()), 'time')}, with no date, and the rows are not in order, so their "
            'days are unknown. Repeat --time-column to add the column of dates, or pass --time-column "".'
        )
    return times + days * DAY


def _turns(rows: Rows, places: np.ndarray, period: int) -> np.ndarray | None:
    """How often the cycle has come round by each row, if the rows are in order."""
    order = rows.oldest_first(places)
    steps = np.diff(places[order])
    turns = (steps < -period / 2).astype(np.int64) - (steps > (1 - MAX_LATENESS) * period)
    steps += turns * period
    if (steps < -MAX_LATENESS * period).any() or (steps < -period / 1000).sum() > MAX_SHARE_OUT_OF_ORDER * len(steps):
        return None
    counts = np.zeros(len(places), np.int64)
    counts[order[1:]] = np.cumsum(turns)
    return counts - counts.min()
