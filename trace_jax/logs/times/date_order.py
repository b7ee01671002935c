"""Whether dates have the year, the day or the month first."""

import datetime as dt
import warnings

import numpy as np

from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.spelling import DAY_FIRST, MONTH_FIRST, ORDERS, Stamp
from trace_jax.terminal.errors import InputError

_ADVICE = "give their form with --time-format, such as '%d/%m/%Y %H:%M', or write the year first"


def possible_orders(stamps: list[tuple[Stamp, int]]) -> list[str]:
    """The order that fits the most rows, and then gives the shortest span. If day and month could swap, also that.

    Args:
        stamps: each with its number of rows.
    """
    dates = {order: [stamp.dates.get(order) for stamp, _ in stamps] for order in ORDERS}

    def doubts(order: str) -> tuple[int, int, bool, int]:
        days = [date.toordinal() for date in dates[order] if date] or [0]
        misfits = sum(count for stamp, count in stamps if order not in stamp.dates)
        # One day, such as 17/06/09, has no span to go by. Then it is the latest that has come, in any zone.
        return misfits, max(days) - min(days), max(days) > dt.date.today().toordinal() + 1, -max(days)

    best = min(ORDERS, key=doubts)
    by_day, by_month = dates[DAY_FIRST], dates[MONTH_FIRST]
    could_swap = by_day != by_month and doubts(DAY_FIRST)[0] == doubts(MONTH_FIRST)[0]
    return [DAY_FIRST, MONTH_FIRST] if best in (DAY_FIRST, MONTH_FIRST) and could_swap else [best]


def shared_order(rows: Rows, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each row's rank among its sequence's times, if it is the same by day first and by month first."""
    kept = np.flatnonzero(rows.is_kept)
    kept = kept[np.lexsort((one[kept], rows.sequences[kept]))]
    goes_on = np.diff(rows.sequences[kept]) == 0
    steps, other_steps = (np.sign(np.diff(each[kept])) * goes_on for each in (one, other))
    doubt = "which could be day first or month first"
    if (differs := steps != other_steps).any():
        row = np.minimum(kept[:-1], kept[1:])[differs].min()
        raise InputError(
            f"{rows.quote(row, 'time')}, {doubt}, and that changes the events' order. To settle it, {_ADVICE}."
        )
    warnings.warn(
        f"{rows.quote(rows.first(one != other) or 0, 'time')}, {doubt}. Both give the same order, so only the order is "
        f"used. To use the gaps between events too, {_ADVICE}.",
        stacklevel=2,
    )
    counted, ranks = np.append(0, np.cumsum(steps)), np.zeros(len(one))
    ranks[kept] = counted - np.maximum.accumulate(counted * np.append(False, ~goes_on))
    return ranks
