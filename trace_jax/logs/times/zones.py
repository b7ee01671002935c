"""From local times to UTC, also in the hour that repeats when clocks go back."""

import datetime as dt
import zoneinfo

import numpy as np

from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.clocks import Split
from trace_jax.logs.times.result import DAY, HOUR, SECOND
from trace_jax.terminal.errors import InputError

# Clocks change on a quarter of an hour.
QUARTER = HOUR // 4
# A shorter step back is a line that was written late.
MIN_STEP_BACK = 60 * SECOND
# When clocks go back in Europe, North America, Australia and New Zealand: Sundays of these (month, day), at night.
USUAL_WEEKS, USUAL_HOURS = (((10, 25), (11, 7)), ((4, 1), (4, 7))), (1, 2, 3)
_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)


def find_zone(name: str) -> zoneinfo.ZoneInfo | None:
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None


def utc_times(
    rows: Rows, role: str, split: Split, local: np.ndarray, zone: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The earliest and the latest time that each row can mean. They differ in an hour that repeats.

    Args:
        local: the times, less any offset that they give as a number.
        zone: the zone of the times that give none.
    """
    names = [stamp and (zone if stamp.zone is None else stamp.zone) for stamp in split.stamps]
    if not (named := sorted({name for name in names if isinstance(name, str)})):
        return local, local
    early, late = local.copy(), local.copy()
    for name in named:
        is_here = split.spread([each == name for each in names]) & rows.is_kept
        letters = None if name == zone or "/" in name else name.upper()
        place = find_zone(zone or "") if letters else find_zone(name)
        if not place and letters and (row := rows.first(is_here)) is not None:
            raise InputError(
                f"{rows.quote(row, role)}, and such letters can name several zones. Name the zone with --time-zone, "
                "such as Europe/London."
            )
        if not place:
            rows.reject(is_here, role, "whose zone is unknown. Write an offset, such as +01:00")
            continue
        quarters, quarter_of = np.unique(local[is_here] // QUARTER, return_inverse=True)
        offsets = np.array([_offsets(place, int(each) * QUARTER, letters) for each in quarters], np.int64).reshape(
            -1, 2
        )
        early[is_here] -= offsets[quarter_of, 0]
        late[is_here] -= offsets[quarter_of, 1]
        rows.reject(late < early, role, f"which the clocks in {place.key} never showed. Check --time-zone")
    return early, late


def _offsets(zone: zoneinfo.ZoneInfo, local: int, letters: str | None) -> list[int]:
    """Before and after any change of the clocks at this time. The second is larger if there was no such time."""
    readings = [(_EPOCH + local * _MICROSECOND).replace(tzinfo=zone, fold=fold) for fold in (0, 1)]
    offsets = [
        (each.utcoffset() or dt.timedelta()) // _MICROSECOND for each in readings if letters in (None, each.tzname())
    ]
    return [offsets[0], offsets[-1]] if offsets else [0, HOUR]


def settle_repeats(rows: Rows, early: np.ndarray, late: np.ndarray) -> np.ndarray:
    """In an hour that repeats, the rows after the step back are the later ones: in the file, or else in a sequence."""
    if not (is_open := (late > early) & rows.is_kept).any():
        return early
    times, order = early.copy(), rows.oldest_first(early)
    doubtful = order[is_open[order]]
    for scope in (rows.part_of(doubtful), rows.sequences[doubtful]):
        nights = np.unique(np.stack([scope, (early[doubtful] + 2 * HOUR) // (30 * DAY)]), axis=1, return_inverse=True)[
            1
        ]
        ranked = np.argsort(nights, kind="stable")
        for group in np.split(doubtful[ranked], np.flatnonzero(np.diff(nights[ranked])) + 1):
            (steps_back,) = np.nonzero(np.diff(early[group]) < -MIN_STEP_BACK)
            if len(steps_back) == 1 and is_open[group].all() and _is_one_run(rows, group, order, early):
                second = group[steps_back[0] + 1 :]
                times[second], is_open[group] = late[second], False
    rows.reject(
        is_open,
        "time",
        "in the hour that repeats when clocks go back, and the order of the rows does not show which is meant. Write "
        "the times with their offsets",
    )
    return times


def _is_one_run(rows: Rows, group: np.ndarray, order: np.ndarray, times: np.ndarray) -> bool:
    """In a file that lists one sequence after another, a step back to the next one's start says nothing."""
    return len(np.unique(rows.sequences[group])) == 1 or _is_in_order(np.diff(times[order]))


def _is_in_order(steps: np.ndarray) -> bool:
    """But for the steps back that changes of the clocks explain, at most one for each 100 days that it covers."""
    back = steps[steps < -MIN_STEP_BACK]
    return bool((back >= -HOUR).all()) and len(back) <= 1 + max(steps.sum(), 0) // (100 * DAY)


def check_for_repeated_hour(rows: Rows, times: np.ndarray, *, has_year: bool) -> None:
    """Refuses times of no known zone that run in order, but step back on a night when clocks do."""
    hours = times // HOUR
    is_near = rows.is_kept & np.isin(hours % 24, USUAL_HOURS)
    nights = [hour for hour in np.unique(hours[is_near]).tolist() if _is_usual_night(hour, has_year)]
    if not nights:
        return
    is_near &= np.isin(hours, nights)
    order = rows.oldest_first(times)
    near = order[np.isin(rows.sequences[order], rows.sequences[is_near])]
    by_sequence = near[np.argsort(rows.sequences[near], kind="stable")]
    for run in (order, *np.split(by_sequence, np.flatnonzero(np.diff(rows.sequences[by_sequence])) + 1)):
        steps = np.diff(times[run])
        steps_back = (steps < -MIN_STEP_BACK) & is_near[run[1:]] & (np.diff(hours[run]) == 0)
        if steps_back.any() and _is_in_order(steps):
            raise InputError(
                f"{rows.quote(run[1:][steps_back][0], 'time')}, earlier than the row before, in the hour that repeats "
                f"when clocks go back. Name the zone with --time-zone{' and the year with --year' * (not has_year)}, "
                "such as Europe/Berlin, or UTC if the clocks did not change."
            )


def _is_usual_night(hour: int, has_year: bool) -> bool:
    date = _EPOCH + dt.timedelta(hours=hour)
    in_week = any(first <= (date.month, date.day) <= last for first, last in USUAL_WEEKS)
    return in_week and (date.weekday() == 6 or not has_year)
