"""What a model found for each pair of types."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.pair_codes import pair_codes, split_codes

MIN_RATIO = 1.5
"""A count is tested against chance times this, so that a model's small errors never add up to an edge."""

NO_PAIRS = np.zeros((0, 2), np.int64)


class Evidence(NamedTuple):
    """What a model found for each pair of types. The other fields are those of `TypeGraph`.

    Attributes:
        z: the signed evidence, as a z-score.
        outweighed: whether the evidence is an echo of the opposite direction's.
    """

    cause: Int[np.ndarray, " G"]
    effect: Int[np.ndarray, " G"]
    z: Float[np.ndarray, " G"]
    outweighed: Bool[np.ndarray, " G"]
    strength: Float[np.ndarray, " G"]
    strength_error: Float[np.ndarray, " G"]
    support: Int[np.ndarray, " G"]
    expected: Float[np.ndarray, " G"]
    lag: Float[np.ndarray, " G"]
    delay: Float[np.ndarray, " G"]

    def select(self, chosen: np.ndarray) -> "Evidence":
        return Evidence(*(field[chosen] for field in self))

    def reversed(self, values: np.ndarray) -> np.ndarray:
        """For each pair, the value of the opposite pair; 0 where that was not scored."""
        codes, opposite = pair_codes(self.cause, self.effect), pair_codes(self.effect, self.cause)
        order = np.argsort(codes)
        rows = order[np.searchsorted(codes, opposite, sorter=order).clip(max=len(order) - 1)]
        return np.where(codes[rows] == opposite, values[rows], np.zeros((), values.dtype))

    def including(self, pairs: Int[np.ndarray, "n 2"]) -> "Evidence":
        """Adds a row with no evidence for each of these pairs that has none."""
        missing = np.setdiff1d(pair_codes(*pairs.T), pair_codes(self.cause, self.effect))
        blank = blank_evidence(*split_codes(missing))
        return Evidence(*map(np.append, self, blank))


def blank_evidence(cause: Int[np.ndarray, " n"], effect: Int[np.ndarray, " n"]) -> Evidence:
    zeros, unknown = np.zeros(len(cause)), np.full(len(cause), np.nan)
    return Evidence(cause, effect, zeros, zeros > 0, zeros, zeros, zeros.astype(int), zeros, unknown, unknown)
