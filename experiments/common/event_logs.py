"""Simulated events in the form that `tj.fit` and `tj.discover` take."""

import numpy as np
from jaxtyping import Int

from trace_jax.logs import EventLog


def as_event_log(sequences: Int[np.ndarray, "S L"]) -> EventLog:
    return numbered_log(sequences.ravel(), np.arange(len(sequences) + 1) * sequences.shape[1])


def numbered_log(
    events: Int[np.ndarray, " E"], starts: Int[np.ndarray, " S+1"], times: np.ndarray | None = None
) -> EventLog:
    """Types and sequences are named by their numbers."""
    types, sequences = (list(map(str, range(count))) for count in (events.max() + 1, len(starts) - 1))
    return EventLog(events.astype(np.int32), starts, types, sequences, times)
