"""Real logs repeat themselves: a few variants make up most cases. What repeats is scored once."""

from collections.abc import Hashable, Iterable

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.groups import rank_in_group

# A common row stays this many times, so that its draws still average out.
MAX_COPIES = 16


def first_alike(keys: Iterable[Hashable]) -> Int[np.ndarray, " n"]:
    """For each key, the index of the first that equals it.

    >>> first_alike("abab").tolist()
    [0, 1, 0, 1]
    """
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, index) for index, key in enumerate(keys)], np.int64)


def weighted_rows(
    tokens: Int[np.ndarray, "R T+1"], is_target: np.ndarray
) -> tuple[Int[np.ndarray, "U T+1"], Float[np.ndarray, "U T"]]:
    """Fewer rows, whose targets are weighted to give the same sums."""
    kind = first_alike(row.tobytes() + targets.tobytes() for row, targets in zip(tokens, is_target, strict=True))
    kept = rank_in_group(kind, np.zeros(len(kind))) < MAX_COPIES
    weights = np.maximum(np.bincount(kind)[kind[kept]] / MAX_COPIES, 1).astype(np.float32)
    return tokens[kept], is_target[kept] * weights[:, None]
