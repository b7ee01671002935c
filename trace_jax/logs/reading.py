"""Reading an event log into ordered sequences."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePath

from trace_jax.logs.assembly import assemble, check_event_types
from trace_jax.logs.columns import Wanted
from trace_jax.logs.database import open_database
from trace_jax.logs.event_log import EventLog, Messages
from trace_jax.logs.formats import open_tables
from trace_jax.logs.formats.files import File, Request, Source, find_sources
from trace_jax.logs.loading import load_rows
from trace_jax.logs.raw.templates import with_templates
from trace_jax.logs.times.reading import read_times
from trace_jax.logs.times.result import TimeOptions


def read_log(
    source: Source | Sequence[Source],
    *,
    sequence_column: str | Sequence[str] | None = None,
    event_column: str | Sequence[str] | None = None,
    time_column: str | Sequence[str] | None = None,
    end_column: str | Sequence[str] | None = None,
    time_unit: str | None = None,
    time_format: str | None = None,
    time_zone: str | None = None,
    year: int | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> EventLog:
    """Reads tables with one event a row, or raw logs. Columns with standard names need not be named.

    With no sequence column the log is one stream. With no time column, and among equal times, file order holds.

    Args:
        source: a data frame (pandas, polars or Arrow), a file, a folder, "-" for standard input, or a list of these.
        sequence_column: the case or device. "" asks for one stream.
        event_column: the event's type. Each of the columns may be a list of several that make it up.
        time_column: what orders each sequence. "" asks for file order.
        end_column: when each event ended, which gives `durations`. "" keeps starts and completions apart.
        time_unit: the unit of times that are plain numbers.
        time_format: the form of the times, in the codes of `strptime`.
        time_zone: the zone of times that give none, such as "Europe/Berlin".
        year: the year in which a log starts, if its dates have none.
        encoding: that of text files with no byte-order mark, if it is not UTF-8.
        skip_bad_rows: leave out the rows that cannot be read, and count them in `reading`.
    """
    wanted = Wanted.from_options(sequence_column, event_column, time_column, end_column)
    options = TimeOptions(time_unit or None, time_format or None, time_zone or None, year)
    request = Request(wanted.count_known, encoding, skip_bad_rows, options.format, names_columns=any(wanted))
    with open_database(source) as database:
        sources = find_sources(database, source, encoding)
        rows, chosen = load_rows(
            database, open_tables(database, sources, request), wanted, options.format, skip_bad_rows
        )
        table = rows.parts[0].table
        event_columns = [table.header[column] for column in chosen.event]
        if table.messages not in event_columns:
            check_event_types(rows)
        log = assemble(rows, read_times(rows, options))
    unused = (chosen if log.reading.state_column else chosen._replace(state=[])).unused(table.header)
    names = tuple(PurePath(each.name).name for each in sources if isinstance(each, File))
    log = dataclasses.replace(log, unused_columns=tuple(table.header[column] for column in unused), file_names=names)
    if table.messages not in event_columns:
        return log
    before = event_columns.index(table.messages)
    messages = Messages(log.event_names, log.events, before, len(event_columns) - before - 1)
    return with_templates(dataclasses.replace(log, messages=messages))
