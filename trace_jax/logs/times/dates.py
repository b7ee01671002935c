"""Times that are dates and clocks."""

import datetime as dt

import numpy as np

from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.clocks import Split
from trace_jax.logs.times.cycles import with_days, with_years
from trace_jax.logs.times.date_order import possible_orders, shared_order
from trace_jax.logs.times.result import DAY, ORDER_ONLY, SECOND, UNREADABLE, TimeOptions, Times
from trace_jax.logs.times.spelling import DAY_FIRST, MONTH_FIRST, Stamp
from trace_jax.logs.times.zones import check_for_repeated_hour, settle_repeats, utc_times
from trace_jax.terminal.errors import InputError

_EPOCH = dt.date(1970, 1, 1)


def read_dates(rows: Rows, starts: Split, ends: Split | None, options: TimeOptions) -> Times:
    rows.reject(starts.spread([not stamp for stamp in starts.stamps]) | (starts.clocks < 0), "time", UNREADABLE)
    found = _counted(rows, starts)
    usual = max(found, key=lambda each: each[1])[0]
    orders = possible_orders(found + (_counted(rows, ends) if ends else []))
    _reject_misfits(rows, starts, usual, orders[0])
    has_zones = _check_zones(rows, starts, options)
    has_year = bool(usual.year_digits or (options.year and usual.year_digits == 0))
    if options.year and usual.year_digits != 0:
        raise InputError("--year is for dates that have a month and a day but no year. Leave it out.")
    if options.zone and not (has_year and len(orders) == 1):
        raise InputError("--time-zone needs the whole date. Give a missing year with --year, or use --time-format.")

    local, *rival = (_completed(rows, _local(starts, order), usual, options) for order in orders)
    if rival and np.ptp((local - rival[0])[rows.is_kept]):
        ranks = shared_order(rows, local, rival[0])
        return Times(ranks, lambda _: (ranks, None), ORDER_ONLY, "day first or month first")
    times = settle_repeats(rows, *utc_times(rows, "time", starts, local, options.zone))
    if not (has_zones or rival or usual.year_digits is None):
        check_for_repeated_hour(rows, times, has_year=has_year)
    durations = _durations(rows, starts, ends, orders[0], times, options) if ends else None
    has_origin = not rival and usual.year_digits is not None

    def since(row: int) -> tuple[np.ndarray, str | None]:
        origin = str(np.datetime64(int(times[row]), "us")).removesuffix(".000000")
        return (times - times[row]) / SECOND, origin if has_origin else None

    return Times(times, since, "s", _form(usual, found, orders, options) + ", in UTC" * has_zones, durations)


def _counted(rows: Rows, split: Split) -> list[tuple[Stamp, int]]:
    counts = np.bincount(split.stamp_of[rows.is_kept], minlength=len(split.stamps)).tolist()
    return [(stamp, count) for stamp, count in zip(split.stamps, counts, strict=True) if stamp and count]


def _precision(stamp: Stamp) -> int:
    """0 for a clock alone, 1 for a date without a year, and 2 for a whole date."""
    return (stamp.year_digits is not None) + bool(stamp.year_digits)


def _reject_misfits(rows: Rows, split: Split, usual: Stamp, order: str) -> None:
    other = {DAY_FIRST: MONTH_FIRST, MONTH_FIRST: DAY_FIRST}.get(order)
    is_swapped = [stamp is not None and order not in stamp.dates and other in stamp.dates for stamp in split.stamps]
    # Leaving these out would keep the other dates of their kind, misread.
    if (row := rows.first(split.spread(is_swapped))) is not None:
        raise InputError(f"{rows.quote(row, 'time')}, {UNREADABLE}. Other rows are {order}, and this is not.")
    fits = [
        stamp is not None and order in stamp.dates and _precision(stamp) == _precision(usual) for stamp in split.stamps
    ]
    rows.reject(~split.spread(fits), "time", UNREADABLE)


def _check_zones(rows: Rows, split: Split, options: TimeOptions, role: str = "time") -> bool:
    """Returns whether the times are in a known zone."""
    zones = {stamp.zone is None for stamp, _ in _counted(rows, split)}
    if len(zones) > 1 and not options.zone:
        row = rows.first(split.spread([stamp is not None and stamp.zone is None for stamp in split.stamps])) or 0
        raise InputError(
            f"{rows.quote(row, role)}, with no UTC offset, but other rows have one. Name its zone with --time-zone."
        )
    return bool(options.zone) or False in zones


def _local(split: Split, order: str) -> np.ndarray:
    """Microseconds since 1970, less any offset that a time gives as a number."""

    def midnight(stamp: Stamp | None) -> int:
        if not stamp or order not in stamp.dates:
            return 0
        return (stamp.dates[order] - _EPOCH).days * DAY - (stamp.zone * SECOND if isinstance(stamp.zone, int) else 0)

    return split.spread(list(map(midnight, split.stamps))) + split.clocks


def _completed(rows: Rows, times: np.ndarray, usual: Stamp, options: TimeOptions) -> np.ndarray:
    if usual.year_digits is None:
        return with_days(rows, times)
    return times if usual.year_digits else with_years(rows, times, options.year)


def _durations(
    rows: Rows, starts: Split, ends: Split, order: str, times: np.ndarray, options: TimeOptions
) -> np.ndarray:
    precision = ends.spread([_precision(stamp) if stamp and order in stamp.dates else -1 for stamp in ends.stamps])
    has_end = rows.values("coalesce(end_, '') != ''")
    rows.reject(has_end & ((precision < 0) | (ends.clocks < 0)), "end", UNREADABLE)
    local = _local(ends, order)
    if (whole := precision == 2).any() and _check_zones(rows, ends, options, "end") != _check_zones(
        rows, starts, options
    ):
        raise InputError("Of the start and the end, only one has a UTC offset. Name the other's zone with --time-zone.")
    early, late = utc_times(rows, "end", ends, local, options.zone) if whole.any() else (local, local)
    # An end that lacks its date or its year is the next such time after the start.
    partial = (local - _local(starts, order)) % np.where(precision == 0, DAY, 366 * DAY)
    durations = np.where(whole, np.where(early >= times, early, late) - times, partial)
    return np.where(has_end, durations / SECOND, np.nan)


def _form(usual: Stamp, found: list[tuple[Stamp, int]], orders: list[str], options: TimeOptions) -> str:
    if usual.year_digits is None:
        return "clocks with no date, so a step back starts the next day"
    needs_order = any(len(set(stamp.dates.values())) > 1 or len(stamp.dates) < 3 for stamp, _ in found)
    year = {
        0: ", with no year" + ", so one stands in for it (--year)" * (not options.year),
        2: ", with a two-digit year",
    }
    return (options.format or "dates") + f", {' or '.join(orders)}" * needs_order + year.get(usual.year_digits, "")
