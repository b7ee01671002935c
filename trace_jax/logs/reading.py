"""Reading an event log into ordered sequences."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from trace_jax.logs.columns import Wanted, choose_columns
from trace_jax.logs.database import open_database
from trace_jax.logs.encoding import encode
from trace_jax.logs.event_log import EventLog
from trace_jax.logs.event_table import load_events
from trace_jax.logs.formats import Source, locate, open_table, suffix_of
from trace_jax.logs.formats.sequence_lines import looks_like_table, open_sequence_lines


def read_log(
    source: Source,
    *,
    sequence_column: str | None = None,
    event_column: str | Sequence[str] | None = None,
    time_column: str | None = None,
    end_column: str | None = None,
    time_unit: str | None = None,
) -> EventLog:
    """Reads a file or a data frame with one event a row. Columns with standard names need not be named.

    With no sequence column the log is one stream. With no time column, and among equal times, file order holds.

    Args:
        source: a data frame (pandas, polars or Arrow), or the path of a CSV, TSV, Parquet, JSON Lines or XES file.
            A `.txt` file with no column options is one sequence a line.
        sequence_column: the case or device. "" asks for one stream.
        event_column: the event's type, or several columns that make it up.
        time_column: what orders each sequence. "" asks for file order.
        end_column: when each event ended, which gives `durations`.
        time_unit: the unit of times that are plain numbers.
    """
    source = locate(source, "log")
    wanted = Wanted.from_options(sequence_column, event_column, time_column, end_column)
    with open_database(source) as database:
        if suffix_of(source) == ".txt" and not any(wanted) and not looks_like_table(source, wanted.count_known):
            table = open_sequence_lines(database, source)
        else:
            table = open_table(database, source, wanted.count_known)
        chosen = choose_columns(table.header, wanted)
        log = encode(load_events(database, table, chosen), time_unit or None)
    used = {column for columns in chosen for column in columns}
    unused = tuple(name for column, name in enumerate(table.header) if name and column not in used)
    file_names = (os.fsencode(source.name).decode(errors="replace"),) if isinstance(source, Path) else ()
    return dataclasses.replace(log, unused_columns=unused, file_names=file_names)
