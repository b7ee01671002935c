"""Pairs of events in the log's own names."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Shaped

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.type_graph import Direction
from trace_jax.logs.event_log import EventLog, elapsed
from trace_jax.runs.clock_times import ClockTime, clock_times, has_clock


class Edge(NamedTuple):
    """One called pair: a row of edges.csv. Positions count from 0 within the ordered sequence.

    Attributes:
        sequence: the effect's sequence.
        lag: None where the cause lies in another sequence.
        delay: in the log's time unit, or None without times.
        cause_time, effect_time: ISO 8601 or the log's own numbers, or None without times.
    """

    sequence: str
    cause_position: int
    effect_position: int
    cause: str
    effect: str
    lag: int | None
    cmi: float
    direction: Direction
    delay: float | None
    cause_sequence: str
    cause_time: ClockTime | None = None
    effect_time: ClockTime | None = None


def named_edges(log: EventLog, pairs: ScoredPairs, directions: Shaped[np.ndarray, " P"]) -> list[Edge]:
    columns = edge_columns(log, pairs, directions, as_objects(log.event_names), as_objects(log.sequence_names))
    return list(map(Edge, *(column.tolist() for column in columns.values())))


def edge_columns(
    log: EventLog, pairs: ScoredPairs, directions: Shaped[np.ndarray, " P"], types: np.ndarray, sequences: np.ndarray
) -> dict[str, np.ndarray]:
    """The fields of `Edge` as arrays, with the given names for types and sequences."""
    of_cause, of_effect = log.sequence_of[pairs.cause], log.sequence_of[pairs.effect]
    return {
        "sequence": sequences[of_effect],
        "cause_position": pairs.cause - log.starts[of_cause],
        "effect_position": pairs.effect - log.starts[of_effect],
        "cause": types[log.events[pairs.cause]],
        "effect": types[log.events[pairs.effect]],
        "lag": np.where(of_cause == of_effect, pairs.effect - pairs.cause, np.array(None)),
        "cmi": pairs.cmi,
        "direction": directions,
        "delay": np.full(len(directions), None) if log.times is None else elapsed(log.times, pairs.cause, pairs.effect),
        "cause_sequence": sequences[of_cause],
        "cause_time": _times_of(log, pairs.cause),
        "effect_time": _times_of(log, pairs.effect),
    }


def _times_of(log: EventLog, events: np.ndarray) -> np.ndarray:
    if log.times is None or not has_clock(log):
        return np.full(len(events), None)
    return np.array(clock_times(log, log.times[events]), dtype=object)


def as_objects(names: list[str] | tuple[str, ...]) -> np.ndarray:
    """NumPy's own strings would pad every name to the longest, and drop trailing NULs."""
    return np.array(names, dtype=object)
