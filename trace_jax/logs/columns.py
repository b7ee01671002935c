"""Finding the sequence, event and time columns in a header."""

import re
import unicodedata

from trace_jax.errors import InputError
from trace_jax.logs.event_log import Columns

STANDARD_NAMES = {
    "sequence": ("case:concept:name", "case id", "case", "sequence id", "sequence"),
    "event": ("concept:name", "activity", "event type", "event"),
    "time": ("time:timestamp", "complete timestamp", "start timestamp", "timestamp", "time"),
}


def choose_columns(header: list[str], sequence: str | None, event: str | None, time: str | None) -> Columns:
    """Each column is the one named, or else the one with a standard name. Only the event column is needed."""
    event_column = _find(header, "event", event)
    if event_column is None:
        raise InputError(f"Name the column of event types with --event-column. {_listing(header)}")
    columns = Columns(_find(header, "sequence", sequence), event_column, _find(header, "time", time))
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise InputError(f"The column {name!r} cannot serve as two of sequence, event and time.")
        # DuckDB reads a repeated name as name_1.
        if f"{name}_1" in header:
            raise InputError(f"The log has two columns named {name!r}, or one named {name + '_1'!r}. Rename one.")
    return columns


def _find(header: list[str], role: str, wanted: str | None) -> str | None:
    if wanted in header:
        return wanted
    accepted = {_plain(name) for name in (STANDARD_NAMES[role] if wanted is None else [wanted])}
    matches = [name for name in header if _plain(name) in accepted]
    if len(matches) > 1:
        raise InputError(f"The {role} column could be {' or '.join(map(repr, matches))}. Choose with --{role}-column.")
    if not matches and wanted is not None:
        raise InputError(f"The log has no column {wanted!r} (--{role}-column). {_listing(header)}")
    return matches[0] if matches else None


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def _listing(header: list[str]) -> str:
    return f"The log's columns are: {', '.join(repr(name[:80]) for name in header)}."
