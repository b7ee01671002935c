"""Reading a CSV or TSV log into ordered sequences."""

import glob
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trace_jax.errors import InputError, MissingFileError
from trace_jax.logs.columns import choose_columns
from trace_jax.logs.event_log import Columns, EventLog
from trace_jax.logs.times import time_expression

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_EVENT_TYPES = 50_000

# Every cell stays text, no line is a comment, and the folder's name adds no column.
READ_TABLE = """
    CREATE TABLE file AS FROM read_csv(
        $path, header = true, all_varchar = true, quote = '"', comment = '', hive_partitioning = false
    )
"""
CLEAN = r"CREATE MACRO clean(cell) AS regexp_replace(coalesce(cell, ''), '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"


def read_log(
    path: str | os.PathLike[str],
    *,
    sequence_column: str | None = None,
    event_column: str | None = None,
    time_column: str | None = None,
) -> EventLog:
    """Reads a table with one event a row. Columns with standard names need not be named.

    With no sequence column the log is one stream. With no time column, and among equal times, file order holds.
    """
    import duckdb

    path = Path(path)
    if not path.is_file():
        raise MissingFileError(f"There is no log file at {path}.")
    with tempfile.TemporaryDirectory() as spill, duckdb.connect(config={"temp_directory": spill}) as database:
        database.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; {CLEAN}")
        try:
            database.execute(READ_TABLE, {"path": glob.escape(str(path.resolve()))})
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise InputError(
                f"{path} cannot be read. It must be a CSV or TSV file in UTF-8, with a header and the same number "
                f"of cells in every row. The reader says: {' '.join(str(error).splitlines()[:3])[:400]!r}"
            ) from error
        columns = choose_columns(database.table("file").columns, sequence_column, event_column, time_column)
        _select_events(database, columns)
        return _encode(database, columns)


def _select_events(database: "DuckDBPyConnection", columns: Columns) -> None:
    """Makes the table `events` from every row that is not blank."""
    header = database.table("file").columns
    # Columns go by number, so that no name from the file becomes SQL.
    cells = [
        f"""clean({f"#{header.index(name) + 1}" if name else "''"}) AS {role}"""
        for role, name in columns._asdict().items()
    ]
    whole_row = ", ".join(f"#{number}" for number in range(1, len(header) + 1))
    database.execute(f"""
        CREATE TABLE events AS FROM (
            SELECT row_number() OVER () AS row, {", ".join(cells)}, clean(concat({whole_row})) = '' AS blank FROM file
        ) WHERE NOT blank
    """)
    if not database.execute("FROM events LIMIT 1").fetchone():
        raise InputError("The log has a header but no events.")
    for role, name in columns._asdict().items():
        if name and (empty := database.execute(f"SELECT row FROM events WHERE {role} = '' LIMIT 1").fetchone()):
            raise InputError(f"Row {empty[0]} below the header has nothing in the {role} column {name!r}.")


def _encode(database: "DuckDBPyConnection", columns: Columns) -> EventLog:
    event_names, sequence_names = _number_names(database, "event"), _number_names(database, "sequence")
    if len(event_names) > MAX_EVENT_TYPES:
        raise InputError(
            f"The column {columns.event!r} has {len(event_names):,} different values, and the limit is "
            f"{MAX_EVENT_TYPES:,} event types. Does it hold ids or free text? Choose another with --event-column."
        )
    time = time_expression(database, columns.time) if columns.time else "row"
    table = database.execute(f"""
        SELECT s.id AS sequence_id, e.id AS event_id, dense_rank() OVER (PARTITION BY s.id ORDER BY {time}) AS moment
        FROM events
        JOIN event_ids e ON e.key = nfc_normalize(event)
        JOIN sequence_ids s ON s.key = nfc_normalize(sequence)
        ORDER BY sequence_id, moment, row
    """).fetchnumpy()
    starts = np.flatnonzero(np.diff(table["sequence_id"])) + 1
    sequences, moments = (np.split(np.asarray(table[name], np.int32), starts) for name in ("event_id", "moment"))
    return EventLog(sequences, moments, sequence_names, event_names, columns)


def _number_names(database: "DuckDBPyConnection", role: str) -> list[str]:
    """Numbers the names in sorted order. Two Unicode encodings of one text are one name, as first typed."""
    database.execute(f"""
        CREATE TABLE {role}_ids AS
        SELECT key, name, row_number() OVER (ORDER BY try_cast(key AS BIGINT), key) - 1 AS id
        FROM (SELECT nfc_normalize({role}) AS key, arg_min({role}, row) AS name FROM events GROUP BY key)
    """)
    return [name for (name,) in database.execute(f"SELECT name FROM {role}_ids ORDER BY id").fetchall()]
