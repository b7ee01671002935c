"""JSON Lines: one object a line, whose keys are the columns."""

import itertools
from pathlib import Path

from trace_jax.logs.database import Database, Table, file_arguments, literal
from trace_jax.logs.formats.text import text_blocks
from trace_jax.logs.limits import MAX_COLUMNS
from trace_jax.terminal.errors import InputError


def open_json_lines(database: Database, path: Path) -> Table:
    body = database.scratch / "rows.jsonl"
    with body.open("w", encoding="utf-8", newline="") as file:
        file.writelines(block for _, block in text_blocks(path))
    rows = read_objects(body)
    is_object = "coalesce(starts_with(json, '{'), false)"
    if misfit := database.first(f"SELECT ordinality - 1 FROM {rows} WITH ORDINALITY WHERE NOT {is_object}"):
        raise InputError(
            f"{_place(body, misfit[0])} is not a whole JSON object. JSON Lines has one object on each line, with no "
            "array around them and no comments."
        )
    header = _keys(database, rows)
    return Table(header, rows, [value_of(key) for key in header], lambda row: _place(body, row))


def read_objects(path: Path) -> str:
    """SQL for the lines that are not blank, in the column `json`, which is NULL where one is malformed."""
    return f"read_ndjson_objects({file_arguments(path)}, ignore_errors = true)"


def value_of(key: str) -> str:
    pointer = literal("/" + key.replace("~", "~0").replace("/", "~1"))
    is_nested = f"json_type(json, {pointer}) IN ('OBJECT', 'ARRAY')"
    return f"CASE WHEN {is_nested} THEN NULL ELSE coalesce(json_extract_string(json, {pointer}), '') END"


def _keys(database: Database, rows: str) -> list[str]:
    """The keys of every line, not of a sample. A key that a line repeats is listed twice, as in a CSV header."""
    shapes = f"SELECT DISTINCT json_keys(json) AS keys FROM {rows}"
    keys = database.rows(f"""
        SELECT key, max(copies) FROM (
            SELECT key, count(*) AS copies, min(position) AS position FROM (
                SELECT shape, unnest(keys) AS key, generate_subscripts(keys, 1) AS position
                FROM (SELECT row_number() OVER () AS shape, keys FROM ({shapes}))
            ) GROUP BY shape, key
        ) GROUP BY key ORDER BY min(position), key LIMIT {MAX_COLUMNS + 1}
    """)
    return [key for key, copies in keys for _ in range(min(copies, 2))]


def _place(body: Path, row: int) -> str:
    with body.open("rb") as file:
        numbers = (number for number, line in enumerate(file, 1) if not line.isspace())
        return f"Line {next(itertools.islice(numbers, row, None))}"
