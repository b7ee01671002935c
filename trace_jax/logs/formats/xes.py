"""XES (IEEE 1849). An event's attributes are columns, and so are its trace's, with "case:" in front."""

import json
import re
from array import array
from pathlib import Path
from typing import NoReturn, TextIO
from xml.parsers import expat

from trace_jax.logs.database import Database, literal
from trace_jax.logs.formats.files import File, Request
from trace_jax.logs.formats.json_objects import read_objects, value_of
from trace_jax.logs.formats.text import byte_blocks
from trace_jax.logs.limits import MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES, MAX_XML_DEPTH
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError

TRACE_NAME = "case:concept:name"
PARENTS = {"trace": (["log"],), "event": (["log"], ["log", "trace"])}


def open_xes(database: Database, file: File, _: Request) -> Table:
    events, traces = database.new_file(), database.new_file()
    with events.open("w", encoding="utf-8") as event_file, traces.open("w", encoding="utf-8") as trace_file:
        reader = _Reader(event_file, trace_file)
        reader.read(file)
    if not reader.event_lines:
        raise InputError("The log has no events.")
    trace_keys, event_keys = list(reader.keys["trace"]), list(reader.keys["event"])
    # A flat export repeats the trace's attributes in its events.
    event_keys = [key for key in event_keys if key not in trace_keys]
    rows = f"""(
        FROM ({_select(events, event_keys, "e")}) AS events
        LEFT JOIN ({_select(traces, trace_keys, "t")}) USING (trace) ORDER BY events.ordinality
    )"""
    cells = [f"coalesce(t{number}, '')" for number in range(len(trace_keys))]
    cells += [f"e{number}" for number in range(len(event_keys))]
    header = trace_keys + event_keys
    cells = [_with_default(cell, reader.defaults.get(key)) for key, cell in zip(header, cells, strict=True)]
    table = Table(header, rows, cells, lambda row: f"The event on line {reader.event_lines[row]}")
    return table._replace(usual_columns=_classified(reader.classifiers, event_keys))


def _classified(classifiers: list[str], keys: list[str]) -> dict[str, list[str]]:
    """The first classifier names the events, unless it leaves their own names out: then it sorts them by resource."""
    for classifier in classifiers:
        names = (
            [classifier] if classifier in keys else [name.strip("'") for name in re.findall(r"'.*?'|\S+", classifier)]
        )
        if names and set(names) <= set(keys) and ("concept:name" in names or "concept:name" not in keys):
            return {"event": sorted(names, key=lambda name: name != "concept:name")}
    return {}


def _with_default(cell: str, default: str | None) -> str:
    """A global attribute stands in where an event or a trace has no value."""
    return f"coalesce(nullif({cell}, ''), {literal(default)})" if default else cell


def _column(owner: str, key: str) -> str:
    return f"case:{key.strip()}" if owner == "trace" else key.strip()


def _select(path: Path, keys: list[str], prefix: str) -> str:
    values = "".join(f", {value_of(key)} AS {prefix}{number}" for number, key in enumerate(keys))
    return f"""
        SELECT trace, ordinality{values} FROM (
            SELECT json ->> 0 AS trace, json -> 1 AS json, ordinality FROM {read_objects(path)} WITH ORDINALITY
        )
    """


class _Reader:
    """Writes each trace and each event as a line of JSON: the trace's number, then the attributes."""

    def __init__(self, event_file: TextIO, trace_file: TextIO) -> None:
        self.files = {"event": event_file, "trace": trace_file}
        self.keys: dict[str, dict[str, None]] = {"event": {}, "trace": {}}
        self.attributes: dict[str, dict[str, str]] = {"event": {}, "trace": {}}
        self.sizes = {"event": 0, "trace": 0}
        self.defaults: dict[str, str] = {}
        self.classifiers: list[str] = []
        self.scope = "event"
        self.event_lines = array("q")
        self.open_tags: list[str] = []
        self.trace_names: set[str] = set()
        self.num_traces = 0
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        # Entities can only be declared in a DOCTYPE, so nothing expands and no other file is opened.
        self.parser.StartDoctypeDeclHandler = lambda *_: self._refuse("XES has no DOCTYPE or entities. Remove them.")

    def read(self, file: File) -> None:
        size = 0
        try:
            for block in byte_blocks(file):
                self.parser.Parse(block)
                size += len(block)
                if size - self.parser.CurrentByteIndex > 2 * MAX_ROW_BYTES:
                    self._refuse(f"A tag is longer than the limit of {MAX_ROW_BYTES:,} bytes.")
            self.parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            self._refuse(f"The XML is malformed or cut short ({str(error)[:200]}). Export it again, as UTF-8.")

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(f"Line {self.parser.CurrentLineNumber} cannot be read as XES. {reason}")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if not self.open_tags and tag != "log":
            self._refuse(f"The outermost element is {name[:80]!r}, not 'log'.")
        if len(self.open_tags) >= MAX_XML_DEPTH:
            self._refuse(f"Elements are nested deeper than the limit of {MAX_XML_DEPTH}.")
        if tag in PARENTS:
            self._start_record(tag)
        elif self.open_tags and self.open_tags[-1] in PARENTS and "key" in attributes:
            self._add_attribute(self.open_tags[-1], attributes["key"], attributes.get("value", ""))
        elif tag == "classifier" and attributes.get("scope", "event") == "event":
            self.classifiers = [*self.classifiers[:100], attributes.get("keys", "")]
        elif tag == "global":
            self.scope = attributes.get("scope", "event")
        # A default date is a placeholder, usually in 1970, and would reorder the events.
        elif self.open_tags == ["log", "global"] and tag != "date" and "key" in attributes:
            self._add_default(_column(self.scope, attributes["key"]), attributes.get("value", ""))
        self.open_tags.append(tag)

    def _start_record(self, tag: str) -> None:
        if self.open_tags not in PARENTS[tag]:
            self._refuse(f"The element {tag!r} cannot be inside {self.open_tags[-1][:80]!r}.")
        self.attributes[tag], self.sizes[tag] = {}, 0
        if tag == "trace":
            self.num_traces += 1
        else:
            self.event_lines.append(self.parser.CurrentLineNumber)

    def _add_attribute(self, owner: str, key: str, value: str) -> None:
        key = _column(owner, key)
        if self.attributes[owner].setdefault(key, value) != value:
            self._refuse(f"The {owner} has two values for {key[:80]!r}. Remove one.")
        self.keys[owner][key] = None
        self.sizes[owner] += len(key) + len(value)
        if self.sizes[owner] > MAX_ROW_BYTES or len(self.keys[owner]) > MAX_COLUMNS:
            self._refuse(f"The limits are {MAX_COLUMNS:,} different keys, and {MAX_ROW_BYTES:,} bytes in one {owner}.")

    def _add_default(self, key: str, value: str) -> None:
        self.defaults[key] = value
        if len(self.defaults) > MAX_COLUMNS or len(key) + len(value) > MAX_CELL_BYTES:
            self._refuse(f"The limits are {MAX_COLUMNS:,} global attributes, of {MAX_CELL_BYTES:,} bytes each.")

    def _end(self, _: str) -> None:
        tag = self.open_tags.pop()
        if tag == "trace":
            self._name_trace()
        if tag in PARENTS:
            trace = self.num_traces if tag == "trace" or "trace" in self.open_tags else 0
            self.files[tag].write(json.dumps([trace, self.attributes[tag]], ensure_ascii=False) + "\n")

    def _name_trace(self) -> None:
        """A trace is a sequence of its own, even with no name or with another's."""
        name = self.attributes["trace"].get(TRACE_NAME, "").strip()
        while not name or name in self.trace_names:
            name = f"{name} (trace {self.num_traces})".lstrip()
        self.trace_names.add(name)
        self.attributes["trace"][TRACE_NAME] = name
        self.keys["trace"][TRACE_NAME] = None
