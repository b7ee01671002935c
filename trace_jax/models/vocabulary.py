"""Matching a log's event names with a model's ids."""

import dataclasses

import numpy as np
from jaxtyping import Int

from trace_jax.edges.evidence import Evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.logs import EventLog
from trace_jax.terminal.errors import InputError

# The name of the one id for all types that a model never saw. No event of a log can have it.
UNKNOWN = ""


@dataclasses.dataclass(frozen=True)
class Translation:
    """`model_ids` has the model's id for each of the log's types, and `num_known` for those that it never saw."""

    model_ids: Int[np.ndarray, " V"]
    num_known: int

    @property
    def has_unknown(self) -> bool:
        return bool((self.model_ids == self.num_known).any())

    def to_model(self, log: EventLog) -> EventLog:
        names = list(map(str, range(self.num_known + self.has_unknown)))
        return dataclasses.replace(log, events=self.model_ids[log.events], event_names=names)

    def to_log(self, ids: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """The log's type for each of the model's ids; -1 for the unknown id, and where the log has none."""
        types = np.full(self.num_known + 1, -1)
        types[self.model_ids] = np.arange(len(self.model_ids))
        types[self.num_known] = -1
        return types[ids]

    def known_evidence(self, evidence: Evidence) -> Evidence:
        """In the log's types, without those that the model never saw."""
        cause, effect = self.to_log(evidence.cause), self.to_log(evidence.effect)
        return evidence._replace(cause=cause, effect=effect).select(np.minimum(cause, effect) >= 0)

    def known_pairs(self, pairs: ScoredPairs, log: EventLog) -> ScoredPairs:
        known = self.model_ids[log.events] < self.num_known
        return pairs if known.all() else pairs.select(known[pairs.cause] & known[pairs.effect])

    def unknown_counts(self, log: EventLog) -> dict[str, int]:
        counts = np.bincount(log.events, minlength=len(log.event_names))
        return {log.event_names[i]: int(counts[i]) for i in np.flatnonzero(self.model_ids == self.num_known)}


def translate(log: EventLog, model_names: list[str]) -> Translation:
    ids = {name: index for index, name in enumerate(model_names)}
    if ids.keys().isdisjoint(log.event_names):
        raise InputError(
            f"The model knows none of this log's event types: it has {model_names[0]!r}, and the log has "
            f"{log.event_names[0]!r}. Check --event-column, or leave out --model."
        )
    return Translation(np.array([ids.get(name, len(ids)) for name in log.event_names], np.int32), len(ids))


def names_of_ids(log: EventLog, vocab_size: int) -> list[str]:
    """The vocabulary of a model that was saved without one: each event's name must be its id."""
    names = list(map(str, range(vocab_size)))
    if others := set(log.event_names).difference(names):
        raise InputError(
            f"This model has no event names, so the log's events must be its ids, 0 to {vocab_size - 1}, but one is "
            f"{min(others)!r}. `trace-jax fit` saves a model with names."
        )
    return names
