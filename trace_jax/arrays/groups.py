"""Ranks and medians within groups."""

import numpy as np
from jaxtyping import Float, Int


def rank_in_group(groups: Int[np.ndarray, " n"], scores: Float[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """Each item's place among those of its group, the highest score first.

    >>> rank_in_group(np.array([4, 2, 4]), np.array([0.1, 0.0, 0.9])).tolist()
    [1, 0, 0]
    """
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def group_quantiles(
    groups: Int[np.ndarray, " n"],
    values: np.ndarray,
    num_groups: int,
    weights: np.ndarray | None = None,
    level: float = 0.5,
) -> Float[np.ndarray, " num_groups"]:
    """The lower weighted quantile of each group's values, by default the median; NaN for an empty group.

    >>> group_quantiles(np.array([0, 2, 0, 0]), np.array([9, 5, 1, 2]), 3).tolist()
    [2.0, nan, 5.0]
    """
    order = np.lexsort((values, groups))
    weights = np.ones(len(order)) if weights is None else weights[order]
    totals = np.bincount(groups[order], weights, num_groups)
    middles = np.searchsorted(np.cumsum(weights), np.cumsum(totals) - totals * (1 - level))
    return np.where(totals > 0, np.append(values[order], np.nan)[middles], np.nan)
