"""Reading a column of times. One way of reading must fit the whole column, and leave no doubt of the order."""

from typing import TYPE_CHECKING

from trace_jax.errors import InputError
from trace_jax.logs.table import first_row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M:%S.%f %p")
NAMED_MONTH_DATES = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
HAS_ZONE = r"regexp_matches(time, '\d:\d\d(:\d\d([.,]\d+)?)? ?(Z|UTC|GMT|[+-]\d[\d:]*|\w+/\w+)$')"


def _parsed(text: str, dates: tuple[str, ...]) -> str:
    return f"try_strptime({text}, {[date + clock for date in dates for clock in CLOCKS]})::TIMESTAMPTZ"


def _numeric_date(pattern: str, as_iso: str) -> str:
    """Rewrites the date as ISO 8601 first, because a bare cast would take 01/02/24 for the year 1."""
    pattern = rf"'^{pattern}(?:,|\b|(T))'"
    text = rf"regexp_replace(regexp_replace(time, {pattern}, '{as_iso}'), '(:\d\d) ([+-]\d)', '\1\2')"
    text = rf"regexp_replace({text}, '(:\d\d:\d\d),', '\1.')"
    moment = f"coalesce(try_cast({text} AS TIMESTAMPTZ), {_parsed(text, ('%Y-%m-%d',))})"
    return f"CASE WHEN regexp_matches(time, {pattern}) THEN {moment} END"


READINGS = {
    "plain numbers": "try_cast(time AS DECIMAL(38, 12))",
    "year first": _numeric_date(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"\1-\2-\3\4"),
    "day first": _numeric_date(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", r"\3-\2-\1\4"),
    "month first": _numeric_date(r"(\d\d?)[-/](\d\d?)[-/](\d{4})", r"\3-\1-\2\4"),
    "named months": f"CASE WHEN regexp_matches(time, '\\d{{4}}') THEN {_parsed('time', NAMED_MONTH_DATES)} END",
}


def time_expression(database: "DuckDBPyConnection", column: str) -> str:
    """SQL that gives each row of the table `events` a value to sort by."""
    misfits = {name: first_row(database, f"({reading}) IS NULL") for name, reading in READINGS.items()}
    fitting = [name for name, misfit in misfits.items() if misfit is None]
    if not fitting:
        row, text = max(filter(None, misfits.values()))
        raise InputError(
            f"Row {row} below the header has {text[:80]!r} in the column {column!r}, which cannot be read as a time. "
            "Write every time in one form, such as 2024-01-31 13:45:00, or every one as a plain number."
        )
    if len(fitting) > 1 and (doubt := _first_row_ordered_differently(database, *fitting)):
        raise InputError(
            f"The dates in the column {column!r} could be {' or '.join(fitting)}, which changes the order of the "
            f"events: row {doubt[0]} below the header has {doubt[1]!r}. Write the year first, as in 2024-01-31."
        )
    if first_row(database, HAS_ZONE) and (local := first_row(database, f"NOT {HAS_ZONE}")):
        raise InputError(
            f"Row {local[0]} below the header has the time {local[1]!r} with no UTC offset, but other rows of the "
            f"column {column!r} have one. Give every time an offset, or none."
        )
    return READINGS[fitting[0]]


def _first_row_ordered_differently(database: "DuckDBPyConnection", one: str, other: str) -> tuple[int, str] | None:
    ranks = [f"rank() OVER (PARTITION BY sequence ORDER BY {READINGS[name]})" for name in (one, other)]
    return database.execute(
        f"SELECT row, time FROM events QUALIFY {' != '.join(ranks)} ORDER BY row LIMIT 1"
    ).fetchone()
