"""In a large vocabulary the rare types share one id, since the output layer's cost grows with every type."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from trace_jax.decoder.recipe import MAX_TABLE_TYPES
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.logs.event_log import EventLog
from trace_jax.models.task import Task

MIN_OWN_COUNT = 25


class OwnTypes(NamedTuple):
    """The types with a decoder's id of their own, in rising order. All others take the next id. None: every type."""

    types: Int[np.ndarray, " K"] | None = None

    @classmethod
    def of(cls, log: EventLog, in_edges: Int[np.ndarray, " n"]) -> "OwnTypes":
        """The common types and those of the called edges, if that at least halves a large vocabulary."""
        size = len(log.event_names)
        types = np.union1d(np.flatnonzero(np.bincount(log.events) >= MIN_OWN_COUNT), in_edges)
        return cls(types if size > max(MAX_TABLE_TYPES, 2 * len(types)) else None)

    def ids(self, num_types: int) -> Int[np.ndarray, " V"]:
        """The decoder's id for each type."""
        if self.types is None:
            return np.arange(num_types, dtype=np.int32)
        ids = np.full(num_types, len(self.types), np.int32)
        ids[self.types] = np.arange(len(self.types))
        return ids

    def narrowed(self, task: Task) -> Task:
        if self.types is None:
            return task
        events, names = self.ids(len(task.log.event_names))[task.log.events], map(str, range(len(self.types) + 1))
        return dataclasses.replace(task, log=dataclasses.replace(task.log, events=events, event_names=list(names)))

    def own_pairs(self, pairs: ScoredPairs, log: EventLog) -> ScoredPairs:
        """A shared id says nothing about any one type, as a cause or as an effect."""
        if self.types is None:
            return pairs
        is_own = np.isin(log.events, self.types)
        return pairs.select(is_own[pairs.cause] & is_own[pairs.effect])

    def shared_loss(self, log: EventLog) -> float:
        """The nats an event that it takes to tell the rare types apart by their frequencies."""
        if self.types is None:
            return 0.0
        counts = np.unique(log.events[~np.isin(log.events, self.types)], return_counts=True)[1]
        return float(counts @ np.log(counts.sum() / counts)) / log.num_events
