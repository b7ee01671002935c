"""JSON: one object a line, an array of them, or one document around such an array. Keys are the columns."""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from trace_jax.logs.database import Database, file_arguments, literal
from trace_jax.logs.formats.files import File, Request
from trace_jax.logs.formats.text import text_blocks, top_lines
from trace_jax.logs.limits import MAX_COLUMNS, MAX_JSON_DEPTH, MAX_JSON_DOCUMENT_BYTES
from trace_jax.logs.table import SKIP_ADVICE, Table
from trace_jax.terminal.errors import InputError

type KeyPath = tuple[str, ...]

IS_OBJECT = "coalesce(starts_with(json, '{'), false)"


def open_json(database: Database, file: File, request: Request) -> Table:
    body, top = database.new_file(), [line.strip() for line in top_lines(file) if line.strip()] or [""]
    with body.open("w", encoding="utf-8", newline="") as target:
        target.writelines(block for _, block in text_blocks(file, cut_after="\n,"))
    place: Callable[[int], str] = "Object {} (counting from 1)".format
    if top[0].startswith("["):
        rows = f"read_json_objects({file_arguments(body)}, format = 'array')"
    elif (len(top) == 1 or top[0] == "{") and (objects := _objects_within(body, request)):
        body.write_text("".join(json.dumps(each) + "\n" for each in objects), encoding="utf-8")
        rows = read_objects(body)
    elif top[0] == "{":
        rows = f"read_json_objects({file_arguments(body)}, format = 'unstructured')"
    else:
        rows, place = read_objects(body), lambda number: _line(body, number)

    first, num_misfits = _misfits(database, rows)
    if num_misfits and not request.skips_bad_rows:
        raise InputError(
            f"{place(first)} is not a whole JSON object. Each event is one, with no comments. {SKIP_ADVICE}"
        )
    paths = _paths(database, rows)
    header, cells = list(map(".".join, paths)), [value_of(*path) for path in paths]
    return Table(header, rows, cells, lambda row: place(row + 1), f"NOT {IS_OBJECT}", num_skipped=num_misfits)


def read_objects(path: Path) -> str:
    """SQL for the lines that are not blank, in the column `json`, which is NULL where one is malformed."""
    return f"read_ndjson_objects({file_arguments(path)}, ignore_errors = true)"


def value_of(*path: str) -> str:
    is_nested = f"json_type(json, {_pointer(path)}) IN ('OBJECT', 'ARRAY')"
    return f"CASE WHEN {is_nested} THEN NULL ELSE coalesce(json_extract_string(json, {_pointer(path)}), '') END"


def _misfits(database: Database, rows: str) -> tuple[int, int]:
    """The first value that is no object, counting from 1, and how many there are."""
    import duckdb

    try:
        return database.rows(f"SELECT min(ordinality), count(*) FROM {rows} WITH ORDINALITY WHERE NOT {IS_OBJECT}")[0]
    except duckdb.InvalidInputException as error:
        detail = str(error).partition("\n")[0].rpartition('", ')[2]
        raise InputError(f"The file is not valid JSON, or is cut short: {detail:.200}") from error


def _pointer(path: KeyPath) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def _objects_within(body: Path, request: Request) -> list[Any] | None:
    """The longest array of objects in a file that is one document, unless that is itself an event."""
    if body.stat().st_size > MAX_JSON_DOCUMENT_BYTES:
        return None
    try:
        document = json.loads(body.read_bytes())
    except (ValueError, RecursionError):
        return None

    def arrays(value: Any, depth: int) -> Iterator[list[Any]]:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield value
        elif isinstance(value, dict) and depth:
            yield from itertools.chain.from_iterable(arrays(each, depth - 1) for each in value.values())

    longest = max(arrays(document, MAX_JSON_DEPTH), key=len, default=None)
    return longest if longest and (len(longest) > 1 or not request.count_known(list(document))) else None


def _paths(database: Database, rows: str) -> list[KeyPath]:
    """The keys of every object, not of a sample. One that holds objects gives way to the keys within them."""
    paths = level = _keys_within(database, rows, [()])
    for _ in range(MAX_JSON_DEPTH - 1):
        if not level or len(paths) > MAX_COLUMNS:
            break
        level = _keys_within(database, f"{rows} WHERE contains(json[2:], '{{')", list(dict.fromkeys(level)))
        parents = {path[:-1] for path in level}
        paths = [path for path in paths if path not in parents] + level
    return paths


def _keys_within(database: Database, rows: str, parents: list[KeyPath]) -> list[KeyPath]:
    """A key that an object repeats is listed twice, as in a CSV header."""
    lists = (
        f"[{', '.join(f'json_keys(json, {_pointer(parent)})' if parent else 'json_keys(json)' for parent in parents)}]"
    )
    shapes = f"""SELECT DISTINCT generate_subscripts(lists, 1) AS parent, unnest(lists) AS keys
        FROM (SELECT DISTINCT {lists} AS lists FROM {rows})"""
    keys = database.rows(f"""
        SELECT parent, key, max(copies) FROM (
            SELECT parent, key, count(*) AS copies, min(position) AS position FROM (
                SELECT shape, parent, unnest(keys) AS key, generate_subscripts(keys, 1) AS position
                FROM (SELECT row_number() OVER () AS shape, parent, keys FROM ({shapes}))
            ) GROUP BY shape, parent, key
        ) GROUP BY parent, key ORDER BY parent, min(position), key LIMIT {MAX_COLUMNS + 1}
    """)
    return [(*parents[parent - 1], key) for parent, key, copies in keys for _ in range(min(copies, 2))]


def _line(body: Path, count: int) -> str:
    with body.open("rb") as file:
        numbers = (number for number, line in enumerate(file, 1) if not line.isspace())
        return f"Line {next(itertools.islice(numbers, count - 1, None))}"
