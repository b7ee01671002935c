"""Finding a table's sequence, event and time columns."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from trace_jax.logs.limits import MAX_COLUMNS
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError

MAX_LISTED_COLUMNS = 100
JOINER = " + "
# For each role, groups of names. A later group counts only if the table has no name of an earlier one.
STANDARD_NAMES = {
    "sequence": (["case:concept:name"], ["case id", "case", "sequence id", "sequence"], ["device id"]),
    "event": (["concept:name"], ["activity", "event type", "event"], ["alarm id"]),
    "time": (["time:timestamp"], ["complete timestamp", "start timestamp", "timestamp", "time"]),
    "end": (),
}


class Chosen(NamedTuple):
    """The numbers of the columns in each role. The state says whether a row starts its event or ends it."""

    sequence: list[int]
    event: list[int]
    time: list[int]
    end: list[int]
    state: list[int]

    def names(self, header: list[str]) -> dict[str, str]:
        return {role: JOINER.join(header[column] for column in columns) for role, columns in self._asdict().items()}

    def unused(self, header: list[str]) -> list[int]:
        used = set(chain(*self))
        return [column for column, name in enumerate(header) if name and column not in used]


class Wanted(NamedTuple):
    """The names that the user gave for each role. None leaves it to the standard names."""

    sequence: list[str] | None
    event: list[str] | None
    time: list[str] | None
    end: list[str] | None

    @classmethod
    def from_options(cls, *options: str | Sequence[str] | None) -> "Wanted":
        """An empty name asks for no column."""
        lists = [option if isinstance(option, list | tuple | None) else [option] for option in options]
        sequence, event, time, end = ([str(name) for name in each if name != ""] if each else None for each in lists)
        return cls(sequence, event or None, time, end)

    def count_known(self, header: list[str]) -> int:
        plain_names = set(map(plain, set(header)))
        roles = (chain(*STANDARD_NAMES[role]) if names is None else names for role, names in self._asdict().items())
        return sum(not plain_names.isdisjoint(map(plain, names)) for names in roles)


def choose_columns(table: Table, wanted: Wanted) -> Chosen:
    """Each column is the one named, or else one with a standard name that has no other role.

    Several times with standard names are all returned, for their cells to decide between them.
    """
    if not (header := table.header):
        raise InputError("The log has no events.")
    if len(header) > MAX_COLUMNS:
        raise InputError(f"The log has more columns than the limit of {MAX_COLUMNS:,}. Leave some out.")
    roles = wanted._asdict()
    chosen = {role: [_named(header, role, name) for name in names or ()] for role, names in roles.items()}
    taken = [column for columns in chosen.values() for column in columns]
    chosen |= {role: _standard(table, role, taken) for role, names in roles.items() if names is None}
    if not chosen["event"]:
        raise InputError(
            "Name the column of event types with --event-column, and any others with --sequence-column and "
            f"--time-column. {listing(header)}"
        )
    used = [column for columns in chosen.values() for column in columns]
    for column in used:
        if used.count(column) > 1:
            raise InputError(f"The column {header[column]!r} cannot serve as two of sequence, event, time and end.")
    return Chosen(**chosen, state=[])


def _named(header: list[str], role: str, wanted: str) -> int:
    exact = [column for column, name in enumerate(header) if name and name == wanted]
    if not (found := exact or matching(header, [wanted])):
        raise InputError(f"The log has no column {wanted!r} (--{role}-column). {listing(header)}")
    return _only(header, role, found)


def _standard(table: Table, role: str, taken: list[int]) -> list[int]:
    header = table.header
    if role in table.usual_columns:
        return [column for column in map(header.index, table.usual_columns[role]) if column not in taken]
    for group in STANDARD_NAMES[role]:
        if found := [column for column in matching(header, group) if column not in taken]:
            are_rivals = role == "time" and len({header[column] for column in found}) == len(found)
            return found if are_rivals else [_only(header, role, found)]
    return []


def _only(header: list[str], role: str, columns: list[int]) -> int:
    names = [header[column] for column in columns]
    if len(names) > len(set(names)):
        raise InputError(f"The log has two columns named {max(names, key=names.count)!r}. Rename one.")
    if len(names) > 1:
        raise InputError(f"The {role} column could be {' or '.join(map(repr, names))}. Choose with --{role}-column.")
    return columns[0]


def matching(header: list[str], names: Sequence[str]) -> list[int]:
    accepted = set(map(plain, names))
    return [column for column, name in enumerate(header) if name and plain(name) in accepted]


def plain(name: str) -> str:
    """The name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\ufeff-]", "", unicodedata.normalize("NFKC", name).casefold())


def listing(header: list[str]) -> str:
    names = [repr(name[:80]) for name in header if name]
    more = f" and {len(names) - MAX_LISTED_COLUMNS:,} more" if len(names) > MAX_LISTED_COLUMNS else ""
    return f"The columns are: {', '.join(names[:MAX_LISTED_COLUMNS])}{more}."
