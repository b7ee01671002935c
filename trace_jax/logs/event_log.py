"""An event log, ordered and encoded."""

import hashlib
import json
from typing import NamedTuple

import numpy as np
from jaxtyping import Int


class Columns(NamedTuple):
    """The file's names for the columns that were read."""

    sequence: str | None
    event: str
    time: str | None


class EventLog(NamedTuple):
    """Sequences of event ids, with the names that the file gave them.

    Attributes:
        sequences: each sequence's ids in time order. An id is an index into `event_names`.
        moments: for each event, a number that it shares only with events at the very same time.
    """

    sequences: list[Int[np.ndarray, " _"]]
    moments: list[Int[np.ndarray, " _"]]
    sequence_names: list[str]
    event_names: list[str]
    columns: Columns

    @property
    def num_events(self) -> int:
        return sum(map(len, self.sequences))

    def fingerprint(self) -> str:
        """A hash of what was read, whatever form the file had."""
        names = json.dumps([self.sequence_names, self.event_names, list(map(len, self.sequences))])
        arrays = np.concatenate([*self.sequences, *self.moments]).astype("<i8")
        return hashlib.sha256(names.encode() + arrays.tobytes()).hexdigest()
