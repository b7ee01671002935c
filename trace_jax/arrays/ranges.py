"""Many ranges of different lengths as one array."""

import numpy as np
from jaxtyping import Int


def joined_ranges(firsts: Int[np.ndarray, " n"] | int, counts: Int[np.ndarray, " n"]) -> Int[np.ndarray, " _"]:
    """`count` numbers from each `first`, end to end.

    >>> joined_ranges(np.array([5, 9, 0]), np.array([2, 0, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.repeat(firsts + counts - np.cumsum(counts), counts) + np.arange(counts.sum())
