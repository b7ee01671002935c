"""Taking the clock out of each time, in DuckDB."""

import re
from typing import NamedTuple

import numpy as np

from trace_jax.logs.database import literal
from trace_jax.logs.limits import MAX_DATES
from trace_jax.logs.loaded_rows import COLUMNS, Rows
from trace_jax.logs.times.result import HOUR
from trace_jax.logs.times.samples import DigitsForm
from trace_jax.logs.times.spelling import ANY_YEAR, CLOCK, CLOCK_MARKS, IN_PLACE_OF_CLOCK, Stamp, parse_stamp
from trace_jax.terminal.errors import InputError

# After a colon the fraction counts milliseconds, with or without zeros in front. A leap second ends its minute.
_MACROS = r"""
    CREATE OR REPLACE MACRO from_parts(part, counts_ms) AS
        part[1] || ':' || part[2] || ':' || if(part[3] = '60', '59.999999', coalesce(part[3], '0') || '.' ||
        if(counts_ms AND length(part[4]) < 3, lpad(part[4], 3, '0'), coalesce(part[4], '0')));
    CREATE OR REPLACE MACRO microseconds(clock) AS CASE
        WHEN clock = '' THEN 0
        WHEN regexp_full_match(clock, '\d+:\d\d(:[0-5]\d(\.\d+)?)?') THEN epoch_us(try_cast(clock AS TIME))
        ELSE epoch_us(try_cast(from_parts(regexp_split_to_array(clock, '\D'), clock LIKE '%:%:%:%') AS TIME))
    END
"""


class Split(NamedTuple):
    """A column's different stamps; and for each row its stamp's index and its time of day, below 0 if it has none."""

    stamps: list[Stamp | None]
    stamp_of: np.ndarray
    clocks: np.ndarray

    def spread(self, of_stamp: list) -> np.ndarray:
        """From a value for each stamp to one for each row."""
        return np.array(of_stamp)[self.stamp_of]


def split_times(rows: Rows, role: str, digits: DigitsForm | None, form: str | None) -> Split:
    text = COLUMNS[role]
    if form:
        text = _by_format(rows, text, form)
    elif digits:
        text = f"regexp_replace({text}, {literal(digits.pattern)}, {literal(digits.replacement)})"
    rows.database.rows(f"""
        {_MACROS};
        CREATE TABLE split AS
        SELECT replace(text, marked, {literal(IN_PLACE_OF_CLOCK)}) AS cell, coalesce(microseconds(clock), -1) AS clock
        FROM (
            SELECT text, marked, ltrim(marked, {literal(CLOCK_MARKS)}) AS clock
            FROM (SELECT {text} AS text, regexp_extract(text, {literal(CLOCK)}) AS marked FROM loaded)
        );
        CREATE TABLE stamps AS
        SELECT cell, row_number() OVER ()::INTEGER AS id
        FROM (SELECT cell FROM split GROUP BY cell ORDER BY count(*) DESC, cell LIMIT {MAX_DATES})
    """)
    texts = rows.database.rows("SELECT coalesce(cell, '') FROM stamps ORDER BY id")
    stamps = [None, *(parse_stamp(text) for (text,) in texts)]
    split = Split(stamps, rows.ids("split", "cell", "stamps", missing=0), rows.values("clock", "split"))
    rows.database.rows("DROP TABLE split; DROP TABLE stamps")
    return _with_24_hours(split)


def _with_24_hours(split: Split) -> Split:
    halves = [stamp and stamp.half for stamp in split.stamps]
    if not any(halves):
        return split
    is_am, is_pm = (split.spread([half == letter for half in halves]) for letter in "ap")
    is_possible = (split.clocks >= 0) & (split.clocks < 13 * HOUR)
    clocks = np.where(is_possible, split.clocks % (12 * HOUR) + 12 * HOUR * is_pm, -1)
    return split._replace(clocks=np.where(is_am | is_pm, clocks, split.clocks))


def _by_format(rows: Rows, text: str, form: str) -> str:
    """SQL that writes the times in a spelling which leaves no doubt, with just the parts that the form has."""
    import duckdb

    codes = set(re.findall("%-?(.)", form))
    date = "%Y-%m-%d " if codes & set("YyGcx") else "%b %d " if codes & set("dej") else ""
    forms = [form.replace("%e", "%d"), form.replace("%f", "%n")]
    if not codes & set("YyGcx"):
        text, forms = f"'{ANY_YEAR} ' || {text}", [f"%Y {each}" for each in forms]
    parsed = f"try_strptime({text}, [{', '.join(map(literal, forms))}])"
    try:
        rows.database.rows(f"SELECT {parsed} FROM loaded LIMIT 1")
        # DuckDB would take BST for Bangladesh.
        is_usable = bool(codes) and "Z" not in codes
    except (duckdb.InvalidInputException, duckdb.BinderException, duckdb.NotImplementedException):
        is_usable = False
    if not is_usable:
        raise InputError(
            f"--time-format {form[:80]!r} cannot be used. Write it with the codes %Y %y %m %b %B %d %j %a %A %H %I %M "
            "%S %f %p and %z, as in '%d.%m.%Y %H:%M'. Write a zone's letters out, and name it with --time-zone."
        )
    return f"strftime({parsed}, '{date}%H:%M:%S.%f{'Z' * ('z' in codes)}')"
