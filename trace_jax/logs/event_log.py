"""An event log, ordered and encoded."""

import dataclasses
import functools
import json
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.storage.digests import bytes_digest

_PER_EVENT = ("events", "times", "durations")


class Columns(NamedTuple):
    """The file's names for the columns that were read. Several event columns are joined with " + "."""

    sequence: str | None
    event: str
    time: str | None


class Reading(NamedTuple):
    """What was decided, joined or left out on the way from the files to the events."""

    time_form: str | None = None
    newest_first: bool = False
    end_column: str | None = None
    state_column: str | None = None
    num_joined_rows: int = 0
    num_stray_clears: int = 0
    num_continued_lines: int = 0
    num_skipped_rows: int = 0


class Messages(NamedTuple):
    """A raw log's events before they were merged into templates, and how many columns stand around each message."""

    names: list[str]
    events: Int[np.ndarray, " E"]
    num_before: int
    num_after: int


@dataclasses.dataclass(frozen=True, eq=False)
class EventLog:
    """All events, sequence after sequence and in time order within each. An index is a place in `events`.

    Attributes:
        events: each event's type, as an index into `event_names`.
        starts: the index of each sequence's first event, and last the number of events.
        times: how long after the log's earliest event each one came, or None without a time column.
        time_unit: the unit of `times`: "s" for dates; for plain numbers the user's, or None.
        time_origin: the earliest event's time: ISO 8601 for dates, else the number.
        durations: how long each event lasted, in the same unit, if the log has end times; NaN where one is missing.
        file_names: the files that were read, without their folders. A data frame has none.
        messages: what `with_templates` needs to name a raw log's events as another log's are named.
    """

    events: Int[np.ndarray, " E"]
    starts: Int[np.ndarray, " S+1"]
    event_names: list[str]
    sequence_names: list[str]
    times: Float[np.ndarray, " E"] | None = None
    time_unit: str | None = None
    time_origin: str | None = None
    columns: Columns = Columns(None, "event", None)  # noqa: RUF009
    unused_columns: tuple[str, ...] = ()
    durations: Float[np.ndarray, " E"] | None = None
    file_names: tuple[str, ...] = ()
    reading: Reading = Reading()  # noqa: RUF009
    messages: Messages | None = None

    @property
    def num_events(self) -> int:
        return len(self.events)

    @functools.cached_property
    def sequences(self) -> list[Int[np.ndarray, " _"]]:
        """Each sequence's event types."""
        return np.split(self.events, self.starts[1:-1])

    @functools.cached_property
    def sequence_of(self) -> Int[np.ndarray, " E"]:
        """Each event's sequence, as an index into `sequence_names`."""
        return np.repeat(np.arange(len(self.sequence_names), dtype=np.int32), np.diff(self.starts))

    def head(self, count: int) -> "EventLog":
        """The first `count` events."""
        starts = np.append(self.starts[self.starts < count], count)
        arrays = {name: array[:count] for name in _PER_EVENT if (array := getattr(self, name)) is not None}
        messages = self.messages and self.messages._replace(events=self.messages.events[:count])
        names = self.sequence_names[: len(starts) - 1]
        return dataclasses.replace(self, starts=starts, sequence_names=names, messages=messages, **arrays)

    def fingerprint(self) -> str:
        """A hash of what was read, whatever form the file had."""
        names = json.dumps([self.sequence_names, self.event_names, self.time_unit]).encode()
        times = (array.astype("<f8").tobytes() for array in (self.times, self.durations) if array is not None)
        arrays = self.events.astype("<i4").tobytes(), self.starts.astype("<i8").tobytes(), *times
        return bytes_digest([names, *arrays], length=64)


def elapsed(times: Float[np.ndarray, " E"], earlier: np.ndarray, later: np.ndarray) -> Float[np.ndarray, " P"]:
    """The time between events, rounded to the digits that the times hold, so that 0.3 - 0.1 is 0.2."""
    decimals = 15 - math.ceil(math.log10(times.max(initial=0) or 1))
    return np.round(times[later] - times[earlier], max(decimals, 0))
