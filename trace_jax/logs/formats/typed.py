"""Parquet files and data frames. Their values become the text that a CSV file of them would hold."""

from pathlib import Path
from typing import Any

from trace_jax.errors import InputError
from trace_jax.logs.database import Database, Table, file_arguments
from trace_jax.logs.limits import MAX_EVENTS

AS_TEXT = {
    "float": "nullif({0}, 'NaN')::VARCHAR",
    "double": "nullif({0}, 'NaN')::VARCHAR",
    "blob": "decode({0})",
    "interval": "epoch({0})::VARCHAR",
}
NESTED_TYPES = ("list", "array", "struct", "map", "union")


def open_parquet(database: Database, path: Path) -> Table:
    import duckdb

    # Under a name of ours, nothing in the user's path can be taken for a pattern.
    link = database.scratch / "rows.parquet"
    link.symlink_to(path.resolve())
    rows = f"read_parquet({file_arguments(link)})"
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
    database.connection.register("frame", frame)
    table = _as_text(database, "frame")
    # DuckDB renames columns that differ only in case.
    names = getattr(frame, "column_names", None) or getattr(frame, "columns", table.header)
    return table._replace(header=[str(name).strip() for name in names])


def _as_text(database: Database, rows: str) -> Table:
    relation = database.connection.sql(f"FROM {rows}")
    names = [f"c{number}" for number in range(len(relation.columns))]
    cells = [_cell(name, kind.id) for name, kind in zip(names, relation.types, strict=True)]
    header = [name.strip() for name in relation.columns]
    return Table(header, f"{rows} AS typed({', '.join(names)})", cells, lambda row: f"Row {row + 1} (counting from 1)")


def _cell(name: str, kind: str) -> str:
    return (
        "NULL::VARCHAR" if kind in NESTED_TYPES else f"coalesce({AS_TEXT.get(kind, '{0}::VARCHAR').format(name)}, '')"
    )
