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
    observed, expected = np.asarray(observed, float), np.asarray(expected, float).clip(1e-12)
    trials = np.minimum(trials, 1e9 + observed + expected)
    misses, expected_misses = np.maximum(trials - observed, 0), np.maximum(trials - expected, 1e-12)
    deviance = scipy.special.kl_div(observed, expected) + scipy.special.kl_div(misses, expected_misses)
    return np.sign(observed - expected) * np.sqrt(2 * np.maximum(deviance, 0))
