"""What a model found for each pair of types."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int, Shaped

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.edges.type_graph import Direction

NO_PAIRS = np.zeros((0, 2), np.int64)


class Evidence(NamedTuple):
    """A row for each claim that was tested. `edge_test` describes `gain` and `lead`, and `TypeGraph` the rest."""

    cause: Int[np.ndarray, " G"]
    effect: Int[np.ndarray, " G"]
    direction: Shaped[np.ndarray, " G"]
    gain: Float[np.ndarray, " G"]
    lead: Float[np.ndarray, " G"]
    strength: Float[np.ndarray, " G"]
    strength_error: Float[np.ndarray, " G"]
    support: Int[np.ndarray, " G"]
    expected: Float[np.ndarray, " G"]
    lag: Float[np.ndarray, " G"]
    delay: Float[np.ndarray, " G"]

    @classmethod
    def blank(cls, cause: Int[np.ndarray, " n"], effect: Int[np.ndarray, " n"], direction: Direction) -> Self:
        zeros, unknown, directions = np.zeros(len(cause)), np.full(len(cause), np.nan), np.full(len(cause), direction)
        return cls(cause, effect, directions, zeros, zeros, zeros, zeros, zeros.astype(int), zeros, unknown, unknown)

    @property
    def codes(self) -> Int[np.ndarray, " G"]:
        return pair_codes(self.cause, self.effect)

    def select(self, chosen: np.ndarray) -> Self:
        return type(self)(*(field[chosen] for field in self))

    def joined(self, *others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, *others, strict=True)))
