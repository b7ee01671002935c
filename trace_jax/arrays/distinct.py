"""The distinct values of a large array. `np.unique` hashes them or sorts their places, which is far slower."""

import numpy as np
from jaxtyping import Int


def distinct(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_counts=True)[0]


def numbered(values: np.ndarray) -> tuple[np.ndarray, Int[np.ndarray, " n"]]:
    """The distinct values in rising order, and each value's place among them.

    >>> [part.tolist() for part in numbered(np.array([7, 2, 7]))]
    [[2, 7], [1, 0, 1]]
    """
    return (found := distinct(values)), np.searchsorted(found, values)
