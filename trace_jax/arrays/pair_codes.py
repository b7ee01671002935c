"""An ordered pair of ids as one integer, for sorting and set operations."""

import numpy as np
from jaxtyping import Int


def pair_codes(first: np.ndarray, second: np.ndarray) -> Int[np.ndarray, " n"]:
    return first.astype(np.int64) << 32 | second


def split_codes(codes: Int[np.ndarray, " n"]) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
    """Undoes `pair_codes`.

    >>> [part.tolist() for part in split_codes(pair_codes(np.array([7, 0]), np.array([2, 9])))]
    [[7, 0], [2, 9]]
    """
    return codes >> 32, codes & 0xFFFFFFFF
