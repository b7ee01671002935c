"""Reading a column of times. One way of reading must fit the whole column, and leave no doubt."""

import warnings
from typing import Literal, NamedTuple

from trace_jax.logs.event_table import Events, Row
from trace_jax.terminal.errors import InputError

# The unit of times that give each sequence's order and ties, and nothing more.
ORDER_ONLY = "distinct times"

CLOCKS = (" %I:%M:%S %p", " %I:%M %p", " %I:%M:%S.%f %p", "", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f")
NAMED_MONTH_DATES = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y")
HAS_ZONE = r"regexp_matches(time, ':\d\d([.,]\d+)? ?([Zz]|[A-Za-z]{3,}.*|[+-]\d[\d:]*)$')"
HAS_ZONE_LETTERS = r"regexp_matches(time, '\d ?[A-Za-z]{3,5}$') AND upper(right(time, 3)) NOT IN ('UTC', 'GMT')"


class Reading(NamedTuple):
    """SQL for a row's time, NULL where it does not fit: microseconds for dates, and exact decimals for numbers."""

    sql: str
    kind: Literal["date", "number", "gaps", "order"]


def _parsed(text: str, dates: tuple[str, ...]) -> str:
    return f"epoch_us(try_strptime({text}, {[date + clock for date in dates for clock in CLOCKS]}))"


def _numeric_date(pattern: str, as_iso: str) -> Reading:
    """Rewrites the date as ISO 8601 first, because a bare cast would take 01/02/24 for the year 1."""
    pattern = rf"'^{pattern}(?:,|\b|(T))'"
    text = f"regexp_replace(time, {pattern}, '{as_iso}')"
    mended = rf"regexp_replace(regexp_replace({text}, '(:\d\d(?:[.,]\d+)?) ([+-]\d)', '\1\2'), '(:\d\d:\d\d),', '\1.')"
    twelve_hour = f"CASE WHEN upper(right(time, 3)) IN (' AM', ' PM') THEN {_parsed(text, ('%Y-%m-%d',))} END"
    casts = ", ".join(f"epoch_us(try_cast({form} AS TIMESTAMPTZ))" for form in (text, mended))
    return Reading(f"CASE WHEN regexp_matches(time, {pattern}) THEN coalesce({twelve_hour}, {casts}) END", "date")


def _number(text: str) -> str:
    return f"try_cast({text} AS DECIMAL(36, 12))"


def _grouped_number(group: str, point: str) -> Reading:
    marks = f"[{group} \xa0\u202f\u2019'']"
    pattern = rf"'[+-]?(\d+|[1-9]\d?\d?({marks}\d\d\d)+)([{point}]\d+)?'"
    number = _number(f"replace(regexp_replace(time, '{marks}', '', 'g'), '{point}', '.')")
    return Reading(f"CASE WHEN regexp_full_match(time, {pattern}) THEN {number} END", "number")


DIGITS_ONLY_DATE = Reading(
    r"""CASE WHEN regexp_full_match(time, '(19|20)\d{6}(T?\d{6}Z?)?')
    THEN epoch_us(try_strptime(rpad(translate(time, 'TZ', ''), 14, '0'), '%Y%m%d%H%M%S')) END""",
    "date",
)
# The first group with a reading that fits is taken. Two that fit within a group must agree.
READINGS = (
    {"plain numbers": Reading(_number("time"), "number")},
    {"year first": _numeric_date(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"\1-\2-\3\4")},
    {
        "day first": _numeric_date(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", r"\3-\2-\1\4"),
        "month first": _numeric_date(r"(\d\d?)[-/](\d\d?)[-/](\d{4})", r"\3-\1-\2\4"),
    },
    {
        "named months": Reading(
            f"CASE WHEN regexp_matches(time, '\\d{{4}}') THEN {_parsed('time', NAMED_MONTH_DATES)} END", "date"
        )
    },
    {"numbers with a decimal point": _grouped_number(",", "."), "with a decimal comma": _grouped_number(".", ",")},
)


def choose_reading(events: Events, *, has_unit: bool) -> Reading:
    """How to read the time column of the view `events`. With a unit, 20240131 is a number."""
    misfits: list[Row] = []
    for group in READINGS if has_unit else ({"digits only": DIGITS_ONLY_DATE}, *READINGS):
        found = {name: events.first(f"({reading.sql}) IS NULL") for name, reading in group.items()}
        if fitting := {name: group[name] for name, misfit in found.items() if misfit is None}:
            return _settle(events, fitting)
        misfits += filter(None, found.values())
    raise InputError(
        f"{_quote(events, max(misfits))}, which cannot be read as a time. Write every time in one "
        "form, such as 2024-01-31 13:45:00, or every one as a plain number."
    )


def _quote(events: Events, row: Row) -> str:
    return f"{events.place(row)} has {row.time[:80]!r} in the column {events.columns.time!r}"


def _settle(events: Events, fitting: dict[str, Reading]) -> Reading:
    one, *others = fitting.values()
    if one.kind == "date":
        _check_zones(events)
    if not others or not (row := events.first(f"({one.sql}) != ({others[0].sql})")):
        return one
    if one.kind == "date":
        return _what_both_agree_on(events, one, others[0], row)
    raise InputError(f"{_quote(events, row)}, which could be {' or '.join(fitting)}. Write 1234.5, with no commas.")


def _what_both_agree_on(events: Events, one: Reading, other: Reading, row: Row) -> Reading:
    """Of dates that could be day first or month first: the gaps, or else the order. Nothing is guessed."""
    [(num_shifts,)] = events.database.rows(f"SELECT count(DISTINCT ({one.sql}) - ({other.sql})) FROM events")
    if num_shifts == 1:
        return Reading(one.sql, "gaps")
    doubt, advice = "which could be day first or month first", "the year first, as in 2024-01-31."
    steps = [f"dense_rank() OVER (PARTITION BY name_key(sequence) ORDER BY {each.sql})" for each in (one, other)]
    if found := events.database.first(f"SELECT row, time FROM events QUALIFY {' != '.join(steps)} ORDER BY row"):
        raise InputError(f"{_quote(events, Row(*found))}, {doubt}, and that changes the events' order. Write {advice}")
    warnings.warn(
        f"{_quote(events, row)}, {doubt}. Both give the same order, so only the order is used. To use the gaps between "
        f"events too, write {advice}",
        stacklevel=2,
    )
    return Reading(steps[0], "order")


def _check_zones(events: Events) -> None:
    if not events.first(HAS_ZONE):
        return
    if row := events.first(f"NOT {HAS_ZONE}"):
        raise InputError(
            f"{_quote(events, row)}, with no UTC offset, but other rows have one. Give every time an offset, or none."
        )
    # DuckDB would take BST for Bangladesh.
    if row := events.first(HAS_ZONE_LETTERS):
        raise InputError(f"{_quote(events, row)}, and such letters can name several zones. Write an offset: +01:00.")
