"""How much of each step is left for events that come by themselves."""

import numpy as np
from jaxtyping import Float

from trace_jax.arrays.counts import count_z, follower_counts
from trace_jax.edges.edge_test import MIN_RATIO
from trace_jax.logs.event_log import EventLog
from trace_jax.models.kernels.clock import LONGEST_LAG

MOST_COUNTED = 200_000
CLEAR_Z = 5.0


def room_at_steps(log: EventLog) -> Float[np.ndarray, " E"]:
    """The least that any of an event's predecessors leaves after the types that clearly follow it. The mean is 1."""
    size, room = len(log.event_names), np.ones(log.num_events, np.float32)
    frequencies = np.bincount(log.events, minlength=size) / log.num_events
    for lag in range(1, min(LONGEST_LAG + 1, log.num_events)):
        is_pair = log.sequence_of[:-lag] == log.sequence_of[lag:]
        counted = np.flatnonzero(is_pair[:MOST_COUNTED])
        counts = follower_counts(log.events[counted], log.events[counted + lag], size).tocoo()
        trials = np.bincount(counts.row, counts.data, size)
        expected = trials[counts.row] * frequencies[counts.col]
        is_clear = (counts.data > 2) & (count_z(counts.data, MIN_RATIO * expected) > CLEAR_Z)
        if is_clear.any():
            seen, usual = (trials - np.bincount(counts.row, is_clear * part, size) for part in (counts.data, expected))
            left = ((seen + 0.5) / (usual + 0.5)).astype(np.float32)
            room[lag:] = np.minimum(room[lag:], np.where(is_pair, left[log.events[:-lag]], 1))
    return room / room.mean()
