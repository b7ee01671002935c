"""Times that are plain numbers. They stay exact decimals until the origin is off, so nanoseconds keep their digits."""

import numpy as np

from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.result import UNREADABLE, Times
from trace_jax.terminal.errors import InputError


def _plain(text: str) -> str:
    return f"try_cast({text} AS DECIMAL(36, 12))"


def _grouped(text: str, group: str, point: str) -> str:
    marks = f"[{group} \xa0\u202f\u2019'']"
    pattern = rf"'[+-]?(\d+|[1-9]\d?\d?({marks}\d\d\d)+)([{point}]\d+)?'"
    number = _plain(f"replace(regexp_replace({text}, '{marks}', '', 'g'), '{point}', '.')")
    return f"CASE WHEN regexp_full_match({text}, {pattern}) THEN {number} END"


PLAIN, POINT, COMMA = "plain numbers", "numbers with a decimal point", "numbers with a decimal comma"
FORMS = {PLAIN: _plain, POINT: lambda text: _grouped(text, ",", "."), COMMA: lambda text: _grouped(text, ".", ",")}


def read_numbers(rows: Rows, unit: str | None) -> Times:
    form = _choose_form(rows)
    rows.reject(rows.values("time IS NULL", "numbers"), "time", UNREADABLE)
    durations = None
    if rows.has("end"):
        durations = rows.values("coalesce((end_ - time)::DOUBLE, 'NaN')", "numbers")
        rows.reject(np.isnan(durations) & rows.values("end_ != ''"), "end", UNREADABLE)

    def since(row: int) -> tuple[np.ndarray, str]:
        origin = f"(SELECT time FROM numbers WHERE rowid = {row})"
        [(text,)] = rows.database.rows(f"SELECT {origin}::VARCHAR")
        return rows.values(f"coalesce((time - {origin})::DOUBLE, 0)", "numbers"), text.rstrip("0").removesuffix(".")

    return Times(since(int(rows.is_kept.argmax()))[0], since, unit, form, durations)


def _choose_form(rows: Rows) -> str:
    """Fills the table `numbers` by the form that fits the most rows. Two that fit as well must agree."""
    misfits = {PLAIN: _convert(rows, PLAIN)}
    if misfits[PLAIN]:
        misfits |= {form: _convert(rows, form) for form in (POINT, COMMA)}
    best = min(misfits, key=misfits.__getitem__)
    if best == POINT and misfits[POINT] == misfits[COMMA]:
        differs = rows.values(f"coalesce({FORMS[POINT]('time')} != {FORMS[COMMA]('time')}, false)")
        if (row := rows.first(differs)) is not None:
            raise InputError(
                f"{rows.quote(row, 'time')}, which could be {POINT} or with a decimal comma. Write 1234.5, with no "
                "commas."
            )
    if best != list(misfits)[-1]:
        _convert(rows, best)
    return best


def _convert(rows: Rows, form: str) -> int:
    """Returns how many cells do not fit."""
    time, end = FORMS[form]("time"), FORMS[form]("nullif(end_, '')")
    rows.database.rows(f"CREATE OR REPLACE TABLE numbers AS SELECT {time} AS time, {end} AS end_ FROM loaded")
    fits = rows.values("time IS NOT NULL", "numbers").astype(np.int8)
    if rows.has("end"):
        fits += rows.values("end_ IS NOT NULL", "numbers")
        fits -= rows.values("coalesce(end_, '') != ''")
    return int((1 - fits[rows.is_kept]).sum())
