"""Parquet files and data frames. Their values become the text that a CSV file of them would hold."""

from typing import Any

import numpy as np

from trace_jax.logs.database import Database, file_arguments
from trace_jax.logs.formats.files import File, Request
from trace_jax.logs.formats.text import unpacked_copy
from trace_jax.logs.limits import MAX_EVENTS
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError

AS_TEXT = {
    "float": "nullif({0}, 'NaN')::VARCHAR",
    "double": "nullif({0}, 'NaN')::VARCHAR",
    "blob": "decode({0})",
    "interval": "epoch({0})::VARCHAR",
}
NOT_TEXT = "NULL::VARCHAR"
NESTED_TYPES = ("list", "array", "struct", "map", "union")


def open_parquet(database: Database, file: File, _: Request) -> Table:
    import duckdb

    rows = f"read_parquet({file_arguments(unpacked_copy(database, file))})"
    try:
        [(count,)] = database.rows(f"SELECT count(*) FROM {rows}")
    except duckdb.Error as error:
        raise InputError("The file is damaged, cut short or not Parquet. Copy or write it again.") from error
    if count > MAX_EVENTS:
        raise InputError(f"The file has {count:,} rows, and the limit is {MAX_EVENTS:,}. Split it.")
    return _as_text(database, rows)


def open_frame(database: Database, frame: Any) -> Table:
    # DuckDB ignores the index of a pandas frame, which often holds the times.
    if levels := [name for name in getattr(getattr(frame, "index", None), "names", ()) if name is not None]:
        frame = frame.reset_index([name for name in levels if name not in frame.columns])
    name = f"frame_{database.new_file().name}"
    # Given a polars frame itself, DuckDB would ask for pyarrow.
    is_polars = type(frame).__module__.startswith("polars")
    database.connection.register(name, _Stream(frame) if is_polars else frame)
    table = _as_text(database, name)
    # DuckDB renames columns that differ only in case.
    names = getattr(frame, "column_names", None) or getattr(frame, "columns", table.header)
    lists = _list_columns(frame)
    cells = [NOT_TEXT if column in lists else cell for column, cell in enumerate(table.cells)]
    return table._replace(header=[str(name).strip() for name in names], cells=cells)


class _Stream:
    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = (frame.collect() if hasattr(frame, "collect") else frame).__arrow_c_stream__


def _list_columns(frame: Any) -> set[int]:
    """pandas has no type for a column of lists, so DuckDB would read each list as its text."""
    top = next(frame.itertuples(index=False, name=None), ()) if hasattr(frame, "itertuples") else ()
    return {column for column, value in enumerate(top) if isinstance(value, list | tuple | set | dict | np.ndarray)}


def _as_text(database: Database, rows: str) -> Table:
    relation = database.connection.sql(f"FROM {rows}")
    names = [f"c{number}" for number in range(len(relation.columns))]
    cells = [_cell(name, kind.id) for name, kind in zip(names, relation.types, strict=True)]
    header = [name.strip() for name in relation.columns]
    return Table(header, f"{rows} AS typed({', '.join(names)})", cells, lambda row: f"Row {row + 1} (counting from 1)")


def _cell(name: str, kind: str) -> str:
    return NOT_TEXT if kind in NESTED_TYPES else f"coalesce({AS_TEXT.get(kind, '{0}::VARCHAR').format(name)}, '')"
