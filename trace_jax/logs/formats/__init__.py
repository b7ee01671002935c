"""Opening a file or a data frame as a table of text."""

import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager

from trace_jax.logs.database import Database
from trace_jax.logs.formats.delimited import open_delimited
from trace_jax.logs.formats.files import File, Request, Source
from trace_jax.logs.formats.json_objects import open_json
from trace_jax.logs.formats.sequence_lines import looks_like_table, open_sequence_lines
from trace_jax.logs.formats.text import top_lines
from trace_jax.logs.formats.typed import open_frame, open_parquet
from trace_jax.logs.formats.workbooks import open_sheets
from trace_jax.logs.formats.xes import open_xes
from trace_jax.logs.raw.entries import open_raw
from trace_jax.logs.raw.layouts import SAMPLE_LINES, find_layout
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError

OPENERS = {
    **dict.fromkeys([".parquet", ".pq"], open_parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], open_json),
    **dict.fromkeys([".xes", ".xml"], open_xes),
}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
UNREAD_SUFFIXES = (".xls", ".ods", ".zip", ".tar", ".tgz", ".7z", ".evtx")


def open_tables(database: Database, sources: list[Source], request: Request) -> Iterator[tuple[str, Table]]:
    """Each table of a log, with a label for messages if there are several."""
    for number, source in enumerate(sources, 1):
        label = (source.name if isinstance(source, File) else f"data frame {number}") * (len(sources) > 1)
        with about_file(label):
            if isinstance(source, File) and source.suffix in WORKBOOK_SUFFIXES:
                tables = open_sheets(database, source, request)
            else:
                tables = {"": _open_log(database, source, request, label)}
        yield from ((f"{label} {sheet * (len(tables) > 1)}".strip(), table) for sheet, table in tables.items())


def open_table(database: Database, source: Source, request: Request) -> Table:
    """A file whose suffix names no other format is CSV."""
    if not isinstance(source, File):
        return open_frame(database, source)
    if source.suffix in UNREAD_SUFFIXES:
        raise InputError(f"A {source.suffix} file cannot be read here. Unpack it, or save the table as CSV UTF-8.")
    if source.suffix in WORKBOOK_SUFFIXES:
        return next(iter(open_sheets(database, source, request).values()))
    return OPENERS.get(source.suffix, open_delimited)(database, source, request)


@contextmanager
def about_file(label: str) -> Generator[None]:
    try:
        yield
    except InputError as error:
        if not label:
            raise
        raise InputError(f"In {label!r}: {error}") from error


def _open_log(database: Database, source: Source, request: Request, label: str) -> Table:
    """Where the suffix does not settle the format, as with .log, .txt and standard input, the first lines do."""
    if not isinstance(source, File) or source.suffix in (*OPENERS, *UNREAD_SUFFIXES, ".csv", ".tsv"):
        return open_table(database, source, request)
    lines = top_lines(source, SAMPLE_LINES)
    if re.match(r'\s*(\[\s*)?\{\s*"|\s*(<\?xml|<log[ >])', start := "".join(lines[:5])):
        return (open_xes if start.lstrip().startswith("<") else open_json)(database, source, request)
    if looks_like_table(lines, request.count_known):
        return open_delimited(database, source, request)
    if layout := find_layout(lines, request.time_format):
        return open_raw(database, source, layout)
    if source.suffix == ".txt" and not request.names_columns:
        return open_sequence_lines(database, source, lines, label)
    return open_delimited(database, source, request)
