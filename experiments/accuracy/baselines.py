"""Simple ways to score every ordered pair of types. Each gives a matrix of scores, and one of calls with no labels."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.counts import count_z, follower_counts
from trace_jax.edges.calling import FALSE_DISCOVERY_RATE, q_values
from trace_jax.logs import EventLog
from trace_jax.models.rates.candidates import find_candidates, sources

BOX_ENDS = np.array([10.0, 30.0, 100.0, 300.0])
EM_STEPS = 60


class TypeScores(NamedTuple):
    """`called` is None for a method that has no rule of its own to call edges by."""

    scores: Float[np.ndarray, "V V"]
    called: Bool[np.ndarray, "V V"] | None


def next_event_counts(log: EventLog) -> TypeScores:
    """How much more often than by chance one type comes right after another."""
    (first,) = np.nonzero(np.diff(log.sequence_of) == 0)
    counts = follower_counts(log.events[first], log.events[first + 1], len(log.event_names)).toarray()
    z = count_z(counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum())
    return TypeScores(z, (z > 0) & (q_values(z.ravel(), z.size).reshape(z.shape) <= FALSE_DISCOVERY_RATE))


def hawkes(log: EventLog, links: Int[np.ndarray, "n 2"] | None) -> TypeScores:
    """A textbook Hawkes process with box kernels up to 300 s, called where an edge is worth ln(events) nats."""
    assert log.times is not None
    size, types, rings = len(log.event_names), log.events, sources(log, links)[:2]
    pairs = find_candidates(log, rings, BOX_ENDS[-1])
    cause, effect, hops = pairs.select(log.times[pairs.effect] > log.times[pairs.cause])
    box = np.searchsorted(BOX_ENDS[:-1], log.times[effect] - log.times[cause])
    reach = np.stack([np.bincount(types, ring.sum(axis=1)[log.sequence_of], size) for ring in rings])
    exposure = reach[hops, types[cause]] * np.diff(BOX_ENDS, prepend=0)[box]
    edge, stream = types[cause] * size + types[effect], log.sequence_of * size + types
    cell = (edge * len(rings) + hops) * len(BOX_ENDS) + box

    made, unexplained = np.full(len(cause), 0.01), np.full(len(types), 0.5)
    for _ in range(EM_STEPS):
        background = np.bincount(stream, unexplained)[stream] / np.ptp(log.times) + 1e-300
        added = np.bincount(cell, made)[cell] / exposure
        rate = background + np.bincount(effect, added, len(types))
        made, unexplained = added / rate[effect], background / rate
    codes, bundle = np.unique(effect * size**2 + edge, return_inverse=True)
    shares = np.minimum(np.bincount(bundle, made), 1 - 1e-4)
    lost = np.bincount(codes % size**2, -np.log1p(-shares) - shares, size**2).reshape(size, size)
    return TypeScores(lost, lost > np.log(len(types)))
