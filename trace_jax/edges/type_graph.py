"""The graph of types."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

type Direction = Literal["promotes", "inhibits", "together", "displaces"]
"""Only single events are said to displace: the cause promoted another type, which left less room for this one."""

DIRECTIONS: tuple[Direction, ...] = get_args(Direction.__value__)


class TypeGraph(NamedTuple):
    """Every scored pair of types, the highest score first. The fields are the columns of graph.csv.

    Attributes:
        score: the evidence as a z-score: above 0 where the cause promotes, below where it inhibits.
        direction: a `Direction`. A called "together" pair has a row each way.
        strength: how many more (or fewer) effects follow one cause than would without it.
        strength_low, strength_high: its 95% interval.
        support: how many times the effect followed the cause.
        expected: how many times it would have without the cause.
        lag, delay: the typical distance in events and in time; NaN where there is none.
        q_value: the lowest false discovery rate at which the pair is called.
        prior: "required", "forbidden" or "".
        reason: why the pair was not called; "" if it was.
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
    reason: Shaped[np.ndarray, " G"]

    def select(self, chosen: np.ndarray) -> "TypeGraph":
        return TypeGraph(*(field[chosen] for field in self))
