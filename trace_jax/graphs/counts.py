"""How often one type follows another, and how surprising a count is."""

import numpy as np
import scipy.sparse
import scipy.special
from jaxtyping import Float, Int
from numpy.typing import ArrayLike


def follower_counts(
    causes: Int[np.ndarray, " P"], effects: Int[np.ndarray, " P"], num_types: int
) -> scipy.sparse.csr_array:
    """Entry `[c, e]` counts the pairs with cause `c` and effect `e`."""
    return scipy.sparse.csr_array((np.ones(len(causes), np.int32), (causes, effects)), shape=(num_types, num_types))


def count_z(observed: ArrayLike, expected: ArrayLike, trials: ArrayLike = np.inf) -> Float[np.ndarray, "..."]:
    """The signed root of the likelihood-ratio statistic of a binomial count; Poisson without `trials`.

    >>> count_z([100, 121, 0], [100, 100, 8]).round(1).tolist()
    [0.0, 2.0, -4.0]
    """
    observed, expected = np.asarray(observed, float), np.maximum(expected, 1e-12)
    trials = np.minimum(trials, 1e9 + observed + expected)
    misses, expected_misses = np.maximum(trials - observed, 0), np.maximum(trials - expected, 1e-12)
    deviance = scipy.special.kl_div(observed, expected) + scipy.special.kl_div(misses, expected_misses)
    return np.sign(observed - expected) * np.sqrt(2 * np.maximum(deviance, 0))


def rank_in_group(groups: Int[np.ndarray, " n"], scores: Float[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """Each item's place among those of its group, the highest score first.

    >>> rank_in_group(np.array([4, 2, 4]), np.array([0.1, 0.0, 0.9])).tolist()
    [1, 0, 0]
    """
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def group_medians(
    groups: Int[np.ndarray, " n"], values: np.ndarray, num_groups: int, weights: np.ndarray | None = None
) -> Float[np.ndarray, " num_groups"]:
    """The lower weighted median of each group's values; NaN for an empty group.

    >>> group_medians(np.array([0, 2, 0, 0]), np.array([9, 5, 1, 2]), 3).tolist()
    [2.0, nan, 5.0]
    """
    order = np.lexsort((values, groups))
    weights = np.ones(len(order)) if weights is None else weights[order]
    totals = np.bincount(groups[order], weights, num_groups)
    middles = np.searchsorted(np.cumsum(weights), np.cumsum(totals) - totals / 2)
    return np.where(totals > 0, np.append(values[order], np.nan)[middles], np.nan)


def is_clear_gain(gains: Float[np.ndarray, " n"]) -> bool:
    """Whether the mean of held-out gains in log-likelihood is more than three standard errors above 0."""
    return bool(len(gains) > 1 and gains.mean() > max(3 * gains.std(ddof=1) / np.sqrt(len(gains)), 1e-4))
