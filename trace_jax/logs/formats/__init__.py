"""Opening a file or a data frame as a table of text."""

import os
from pathlib import Path
from typing import Any

from trace_jax.logs.database import Database, Table
from trace_jax.logs.formats.delimited import CountKnown, open_delimited
from trace_jax.logs.formats.json_lines import open_json_lines
from trace_jax.logs.formats.typed import open_frame, open_parquet
from trace_jax.logs.formats.xes import open_xes
from trace_jax.terminal.errors import InputError, MissingFileError

# A path, or a data frame of pandas, polars or Arrow.
Source = Any

OPENERS = {
    ".parquet": open_parquet,
    ".pq": open_parquet,
    ".jsonl": open_json_lines,
    ".ndjson": open_json_lines,
    ".json": open_json_lines,
    ".xes": open_xes,
    ".xml": open_xes,
}
UNREAD_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z")


def locate(source: Source, what: str) -> Source:
    """The path of a file that exists, or the data frame."""
    if isinstance(source, str | os.PathLike):
        if not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            raise MissingFileError(f"There is no {what} file at {str(source)[:500]!r}.")
        return Path(source)
    if not (hasattr(source, "columns") or hasattr(source, "__arrow_c_stream__")):
        raise InputError(f"The {what} must be a path or a data frame, not a {type(source).__name__}.")
    return source


def suffix_of(source: Source) -> str | None:
    """The suffix that names a file's format."""
    return Path(source.name.lower().removesuffix(".gz")).suffix if isinstance(source, Path) else None


def open_table(database: Database, source: Source, count_known: CountKnown) -> Table:
    """A file whose suffix names no other format is CSV, and `count_known` helps to find its header."""
    suffix = suffix_of(source)
    if suffix is None:
        return open_frame(database, source)
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"A {suffix} file cannot be read. Unpack it, or save the table as CSV UTF-8.")
    if suffix in OPENERS:
        return OPENERS[suffix](database, source)
    return open_delimited(database, source, count_known)
