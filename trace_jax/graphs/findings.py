"""What a run finds: scores for pairs of single events, and a graph of types."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped


class CellScores(Protocol):
    """The part of a `CMIResult` that this package reads. Naming it here keeps JAX out of reading a saved run."""

    @property
    def cmi(self) -> Any: ...
    @property
    def tested(self) -> Any: ...


class ScoredPairs(NamedTuple):
    """Every tested pair of events, sorted by cause and then effect. Both are indices into the log's events.

    With linked sequences the two may lie in different sequences. The other fields are those of `CMIResult`.
    """

    cause: Int[np.ndarray, " P"]
    effect: Int[np.ndarray, " P"]
    cmi: Float[np.ndarray, " P"]
    sign: Int[np.ndarray, " P"]
    std_error: Float[np.ndarray, " P"]

    def select(self, chosen: np.ndarray) -> "ScoredPairs":
        return ScoredPairs(*(field[chosen] for field in self))


class TypeGraph(NamedTuple):
    """Every scored pair of types, the highest score first. The fields are the columns of graph.csv.

    Attributes:
        score: the evidence as a z-score: above 0 where the cause promotes, below where it inhibits.
        direction: "promotes", "inhibits" or "together". A called "together" pair has a row each way.
        strength: how many more (or fewer) effects follow one cause than would without it.
        strength_low, strength_high: its 95% interval.
        support: how many times the effect followed the cause.
        expected: how many times it would have without the cause.
        lag, delay: the typical distance in events and in time; NaN where there is none.
        q_value: the lowest false discovery rate at which the pair is called.
        prior: "required", "forbidden" or "".
    """

    cause: Int[np.ndarray, " G"]
    effect: Int[np.ndarray, " G"]
    score: Float[np.ndarray, " G"]
    called: Bool[np.ndarray, " G"]
    direction: Shaped[np.ndarray, " G"]
    strength: Float[np.ndarray, " G"]
    strength_low: Float[np.ndarray, " G"]
    strength_high: Float[np.ndarray, " G"]
    support: Int[np.ndarray, " G"]
    expected: Float[np.ndarray, " G"]
    lag: Float[np.ndarray, " G"]
    delay: Float[np.ndarray, " G"]
    q_value: Float[np.ndarray, " G"]
    prior: Shaped[np.ndarray, " G"]

    def select(self, chosen: np.ndarray) -> "TypeGraph":
        return TypeGraph(*(field[chosen] for field in self))
