"""Scores for pairs of single events."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int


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


NO_SCORES = ScoredPairs(*(np.zeros(0, dtype) for dtype in (np.int64, np.int64, np.float32, np.int8, np.float32)))
