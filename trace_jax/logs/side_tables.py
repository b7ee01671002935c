"""The tables that go with a log: prior knowledge, known edges, and links between sequences."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from trace_jax.logs.columns import plain
from trace_jax.logs.event_log import EventLog
from trace_jax.logs.formats.files import Source
from trace_jax.logs.pairs import Layout, Pair, PairTable, open_pairs
from trace_jax.logs.times import ORDER_ONLY
from trace_jax.terminal.errors import InputError

type IndexPairs = Int[np.ndarray, "n 2"]

CAUSE, EFFECT = ("cause", "source", "from"), ("effect", "target", "to")
PRIOR = Layout("prior", (CAUSE, EFFECT, ("rule",)), "event type")
# In a prior, or in a run's graph.csv, many rows are not edges.
KNOWN_EDGES = Layout("known edges", (CAUSE, EFFECT), "event type", foreign_columns=("rule", "called"))
LINKS = Layout("links", (("device_a", "source", "from"), ("device_b", "target", "to")), "sequence")
MAX_LISTED_NAMES = 5


class Prior(NamedTuple):
    """Edges as (cause, effect), by their indices into the event names."""

    forbidden: IndexPairs
    required: IndexPairs


def read_prior(source: Source, event_names: Sequence[str]) -> Prior:
    """Reads rows of `cause, effect, rule`, where the rule is `forbidden` or `required`."""
    rules: dict[tuple[str, str], str] = {}
    with open_pairs(source, PRIOR, event_names) as table:
        for pair in table.pairs:
            rule = pair.cells[2].casefold()
            if rule not in Prior._fields:
                raise InputError(f"{table.place(pair)} has the rule {rule[:80]!r}. Write 'forbidden' or 'required'.")
            if rules.setdefault(pair.names, rule) != rule:
                raise InputError(
                    f"{table.place(pair)} makes {pair.names[0]!r} → {pair.names[1]!r} {rule}, but an earlier row makes "
                    f"it {rules[pair.names]}. Remove one."
                )
        known = _known_pairs(table)
    return Prior(*(_ids([pair for pair in known if rules[pair.names] == rule], table.ids) for rule in Prior._fields))


def read_known_edges(source: Source, event_names: Sequence[str]) -> IndexPairs:
    """Reads rows of `cause, effect` as indices into the event names, sorted and each once."""
    with open_pairs(source, KNOWN_EDGES, event_names) as table:
        return _ids(_known_pairs(table), table.ids)


def read_links(source: Source, log: EventLog) -> IndexPairs:
    """Reads pairs of linked sequences as indices: each link once, the lower index first, and none to itself.

    A device with no events in the log gets an index at or above the number of sequences, because paths lead through it.
    """
    if log.time_unit == ORDER_ONLY:
        raise InputError("Links need times that compare across sequences. Write the log's dates with the year first.")
    with open_pairs(source, LINKS, log.sequence_names) as table:
        unknown = _unknown_names(table)
    ids = table.ids | {name: index for index, name in enumerate(unknown, len(log.sequence_names))}
    links = np.unique(np.sort(_ids(table.pairs, ids), axis=1), axis=0)
    return links[links[:, 0] != links[:, 1]]


def _ids(pairs: list[Pair], ids: dict[str, int]) -> IndexPairs:
    return np.array(sorted({tuple(ids[name] for name in pair.names) for pair in pairs}), np.int32).reshape(-1, 2)


def _known_pairs(table: PairTable) -> list[Pair]:
    """A table may cover a whole catalogue of types, of which one log has only some."""
    unknown = _unknown_names(table)
    known = [pair for pair in table.pairs if all(name in table.ids for name in pair.names)]
    if unknown:
        warnings.warn(
            f"Left out {len(table.pairs) - len(known):,} of the {len(table.pairs):,} rows of the {table.layout.what} "
            f"file, because the log has no event of these types: {_some(unknown)}.",
            stacklevel=3,
        )
    return known


def _unknown_names(table: PairTable) -> list[str]:
    """The names that the log lacks. Refuses a near miss, and a table that belongs to another log."""
    spellings = {_loosely(name): name for name in table.ids}
    unknown = {name: pair for pair in reversed(table.pairs) for name in pair.names if name not in table.ids}
    for name, pair in reversed(unknown.items()):
        if meant := spellings.get(_loosely(name)):
            raise InputError(f"{table.place(pair)} has {name!r}, but the log has {meant!r}. Spell it as the log does.")
    if table.pairs and not any(name in table.ids for pair in table.pairs for name in pair.names):
        raise InputError(
            f"The {table.layout.what} file names no {table.layout.subject} of the log. "
            f"It has {_some(sorted(unknown))}, and the log has {_some(list(table.ids))}."
        )
    return sorted(unknown)


def _loosely(name: str) -> str:
    """Also without what a spreadsheet does to a name: 007 to 7, 7 to 7.0, and =x to '=x."""
    return plain(re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", name.removeprefix("'")))


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MAX_LISTED_NAMES:,} more" if len(names) > MAX_LISTED_NAMES else ""
    return ", ".join(repr(name[:80]) for name in names[:MAX_LISTED_NAMES]) + more
