"""Reading a CSV or TSV log into ordered sequences."""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trace_jax.errors import InputError, MissingFileError
from trace_jax.logs.event_log import Columns, EventLog
from trace_jax.logs.table import load_events
from trace_jax.logs.times import time_expression

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_EVENT_TYPES = 50_000
# Texts that look the same are one name: accents composed or not, and spaces that break or do not.
NAME_KEY = "CREATE MACRO name_key(name) AS replace(nfc_normalize(name), chr(160), ' ')"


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
    wanted = {"sequence": sequence_column, "event": event_column, "time": time_column}
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(config={"temp_directory": scratch}) as database:
        database.execute(f"SET TimeZone = 'UTC'; SET enable_progress_bar = false; {NAME_KEY}")
        return _encode(database, load_events(database, path, Path(scratch), wanted))


def _encode(database: "DuckDBPyConnection", columns: Columns) -> EventLog:
    event_names, sequence_names = _number_names(database, "event"), _number_names(database, "sequence")
    if len(event_names) > MAX_EVENT_TYPES:
        raise InputError(
            f"The column {columns.event!r} has {len(event_names):,} different values, and the limit is "
            f"{MAX_EVENT_TYPES:,} event types. Does it hold ids or free text? Choose another with --event-column."
        )
    time = time_expression(database, columns.time) if columns.time else "0"
    dated = "TIMESTAMPTZ" in time
    table = database.execute(f"""
        SELECT s.id AS sequence_id, e.id AS event_id, {f"epoch_us({time})" if dated else f"{time}::DOUBLE"} AS moment
        FROM events
        JOIN event_ids e ON e.key = name_key(event)
        JOIN sequence_ids s ON s.key = name_key(sequence)
        ORDER BY sequence_id, {time}::{"TIMESTAMPTZ" if dated else "DECIMAL(38, 12)"}, row
    """).fetchnumpy()
    starts = np.searchsorted(table["sequence_id"], np.arange(len(sequence_names) + 1))
    events, first = np.asarray(table["event_id"], np.int32), table["moment"].min()
    if not columns.time:
        return EventLog(events, starts, event_names, sequence_names, columns=columns)
    times = (table["moment"] - first) / (1e6 if dated else 1)
    origin = str(np.datetime64(int(first), "us") if dated else first)
    return EventLog(events, starts, event_names, sequence_names, times, "s" if dated else None, origin, columns)


def _number_names(database: "DuckDBPyConnection", role: str) -> list[str]:
    """Numbers the names in sorted order. A name stays as typed, unless it was typed in several ways."""
    database.execute(f"""
        CREATE TABLE {role}_ids AS
        SELECT key, name, row_number() OVER (ORDER BY try_cast(key AS BIGINT), key) - 1 AS id
        FROM (
            SELECT name_key({role}) AS key, if(min({role}) = max({role}), min({role}), key) AS name
            FROM events GROUP BY key
        )
    """)
    return [name for (name,) in database.execute(f"SELECT name FROM {role}_ids ORDER BY id").fetchall()]
