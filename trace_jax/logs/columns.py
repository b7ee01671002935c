"""Finding a table's header, and in it the sequence, event and time columns."""

import csv
import re
import unicodedata
from typing import NamedTuple

from trace_jax.errors import InputError
from trace_jax.logs.event_log import Columns

SEPARATORS = ",;\t|"
STANDARD_NAMES = {
    "sequence": ("case:concept:name", "case id", "case", "sequence id", "sequence", "device id"),
    "event": ("concept:name", "activity", "event type", "event", "alarm id"),
    "time": ("time:timestamp", "complete timestamp", "start timestamp", "timestamp", "time"),
}


class Header(NamedTuple):
    names: list[str]
    separator: str
    line_number: int


def find_header(lines: list[str], wanted: dict[str, str | None]) -> Header:
    """The line, and the separator, that name the most columns. Titles may stand above it."""
    if not "".join(lines).strip():
        raise InputError("The log file is empty.")
    candidates = [
        Header([cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])], separator, number)
        for number, line in enumerate(lines, 1)
        for separator in SEPARATORS
    ]

    def likeness(header: Header) -> tuple[int, int]:
        named = sum(bool(_matches(header.names, role, name)) for role, name in wanted.items())
        return named, sum(map(bool, header.names))

    best = max(candidates, key=likeness)
    # Below a line that is just as full, a cell that happens to read "event" is data.
    same_split = (header for header in candidates if header.separator == best.separator)
    return best if likeness(best)[0] > 1 else next(one for one in same_split if likeness(one)[1] >= likeness(best)[1])


def choose_columns(header: list[str], wanted: dict[str, str | None]) -> Columns:
    """Each column is the one named, or else the one with a standard name. Only the event column is needed."""
    sequence, event, time = (_find(header, role, wanted[role]) for role in Columns._fields)
    if event is None:
        raise InputError(f"Name the column of event types with --event-column. {_listing(header)}")
    columns = Columns(sequence, event, time)
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise InputError(f"The column {name!r} cannot serve as two of sequence, event and time.")
    return columns


def _matches(header: list[str], role: str, wanted: str | None) -> list[str]:
    accepted = {_plain(name) for name in (STANDARD_NAMES[role] if wanted is None else [wanted])}
    exact = [name for name in header if name and name == wanted]
    return exact or [name for name in header if name and _plain(name) in accepted]


def _find(header: list[str], role: str, wanted: str | None) -> str | None:
    matches = _matches(header, role, wanted)
    if len(matches) > len(set(matches)):
        raise InputError(f"The log has two columns named {max(matches, key=matches.count)!r}. Rename one.")
    if len(matches) > 1:
        raise InputError(f"The {role} column could be {' or '.join(map(repr, matches))}. Choose with --{role}-column.")
    if not matches and wanted is not None:
        raise InputError(f"The log has no column {wanted!r} (--{role}-column). {_listing(header)}")
    return matches[0] if matches else None


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def _listing(header: list[str]) -> str:
    return f"The log's columns are: {', '.join(repr(name[:80]) for name in header if name)}."
