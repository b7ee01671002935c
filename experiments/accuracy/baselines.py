"""Simple ways to score every ordered pair of types. Each gives a matrix of scores, and one of calls with no labels."""

from typing import NamedTuple

import numpy as np
import scipy.stats
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.counts import count_z, follower_counts
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.arrays.time_index import TimeIndex
from trace_jax.edges.edge_test import FALSE_DISCOVERY_RATE
from trace_jax.logs import EventLog
from trace_jax.models.kernels.sources import link_rings

BOX_ENDS = np.array([10.0, 30.0, 100.0, 300.0])
EM_STEPS = 60
MOST_PER_SEQUENCE = 128


class TypeScores(NamedTuple):
    """`called` is None for a method that has no rule of its own to call edges by."""

    scores: Float[np.ndarray, "V V"]
    called: Bool[np.ndarray, "V V"] | None


def next_event_counts(log: EventLog) -> TypeScores:
    """How much more often than by chance one type comes right after another."""
    (first,) = np.nonzero(np.diff(log.sequence_of) == 0)
    counts = follower_counts(log.events[first], log.events[first + 1], len(log.event_names)).toarray()
    z = count_z(counts, np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum())
    q = scipy.stats.false_discovery_control(2 * scipy.stats.norm.sf(abs(z)), axis=None, method="by")
    return TypeScores(z, (z > 0) & (q.reshape(z.shape) <= FALSE_DISCOVERY_RATE))


def hawkes(log: EventLog, links: Int[np.ndarray, "n 2"] | None) -> TypeScores:
    """A textbook Hawkes process with box kernels up to 300 s, called where an edge is worth ln(events) nats."""
    assert log.times is not None
    size, types, rings = len(log.event_names), log.events, link_rings(log, links)[:2]
    cause, effect, hops = _recent_events(log, log.times, rings)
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


def _recent_events(log: EventLog, times: np.ndarray, rings: list[scipy.sparse.csr_array]) -> Int[np.ndarray, "3 P"]:
    """Each cause, effect and number of links between them, within the last box."""
    moments, rank = np.unique(times, return_inverse=True)
    index, earliest = TimeIndex(log.sequence_of, rank), np.searchsorted(moments, times - BOX_ENDS[-1])
    parts = []
    for hops, ring in enumerate(rings):
        effect, source = ring[log.sequence_of].nonzero()
        first, stop = (index.place(index.locate(source), bound[effect]) for bound in (earliest, rank))
        counts = np.minimum(stop - first, MOST_PER_SEQUENCE)
        parts.append([joined_ranges(stop - counts, counts), np.repeat(effect, counts), np.full(counts.sum(), hops)])
    return np.concatenate(parts, axis=1)
