"""Counting what follows each type at each lag."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int

from trace_jax.arrays.counts import follower_counts
from trace_jax.arrays.groups import group_medians, rank_in_group

CELL_BUDGET = 4_000_000
MIN_WATCHED = 16


class Counts(NamedTuple):
    """Cell `[c, k - 1, m]` counts the type `watched[c, m]` at lag `k` after type `c`.

    Attributes:
        trials: how many events of any type came there.
        near: those of `observed` that came within the longest delay.
        later: those of `near` that came at a later time than the cause.
    """

    watched: Int[np.ndarray, "V M"]
    trials: Int[np.ndarray, "V K 1"]
    observed: Int[np.ndarray, "V K M"]
    near: Int[np.ndarray, "V K M"]
    later: Int[np.ndarray, "V K M"]


@dataclasses.dataclass(frozen=True)
class Followers:
    """The pairs of events that lie at most `max_lag` apart in one sequence. Types from `num_types` up are left out."""

    events: Int[np.ndarray, " E"]
    sequence_of: Int[np.ndarray, " E"]
    times: Float[np.ndarray, " E"] | None
    num_types: int
    max_lag: int
    max_delay: float | None = None

    def count(self) -> Counts:
        watched = self._watched()
        causes = np.repeat(np.arange(self.num_types), watched.shape[1])

        def cells(cause: np.ndarray, effect: np.ndarray) -> Int[np.ndarray, "V M"]:
            return follower_counts(cause, effect, self.num_types)[causes, watched.ravel()].reshape(watched.shape)

        by_lag = []
        for cause, effect, delay in self._pairs():
            near = delay <= (self.max_delay or np.inf)
            later = near & (delay > 0)
            trials = np.bincount(cause, minlength=self.num_types)[:, None]
            by_lag.append((trials, *(cells(cause[chosen], effect[chosen]) for chosen in (slice(None), near, later))))
        return Counts(watched, *(np.stack(part, axis=1) for part in zip(*by_lag, strict=True)))

    def median_delays(self, causes: np.ndarray, effects: np.ndarray, lags: np.ndarray) -> Float[np.ndarray, " n"]:
        """For each of these pairs of types, at its own lag."""
        medians = np.full(len(causes), np.nan)
        for lag, (cause, effect, delay) in enumerate(self._pairs() if self.times is not None else (), 1):
            (asked,) = np.nonzero(lags == lag)
            if len(asked) and len(cause):
                shape = self.num_types, self.num_types
                row = scipy.sparse.csr_array((asked + 1, (causes[asked], effects[asked])), shape)[cause, effect] - 1
                counted = (row >= 0) & (delay <= (self.max_delay or np.inf))
                medians[asked] = group_medians(row[counted], delay[counted], len(causes))[asked]
        return medians

    def _pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each lag, the causes' types, the effects' types and the delays; 1 where there are no times."""
        known = self.events < self.num_types
        for lag in range(1, self.max_lag + 1):
            (first,) = np.nonzero((self.sequence_of[:-lag] == self.sequence_of[lag:]) & known[:-lag] & known[lag:])
            delay = np.ones(len(first)) if self.times is None else self.times[first + lag] - self.times[first]
            yield self.events[first], self.events[first + lag], delay

    def _watched(self) -> Int[np.ndarray, "V M"]:
        """Every type, if that fits. Otherwise those that follow each cause most often, or should by their frequency."""
        size = self.num_types
        count = min(max(CELL_BUDGET // (size * self.max_lag), MIN_WATCHED), size)
        if count == size:
            return np.tile(np.arange(size, dtype=np.int32), (size, 1))
        seen = sum(follower_counts(cause, effect, size) for cause, effect, _ in self._pairs())
        frequencies = np.bincount(self.events, minlength=size)[:size] + 0.5
        cause, effect = (
            np.repeat(np.arange(size), count),
            np.tile(np.argsort(-frequencies, kind="stable")[:count], size),
        )
        by_chance = self.max_lag * frequencies[cause] * frequencies[effect] / frequencies.sum()
        likely = scipy.sparse.csr_array((by_chance, (cause, effect)), (size, size)).maximum(seen).tocoo()
        return likely.col[rank_in_group(likely.row, likely.data) < count].reshape(size, count).astype(np.int32)
