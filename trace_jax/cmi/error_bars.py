"""When a CMI is too close to the threshold to call. Scoring and saved runs share this rule, so it needs no JAX."""

import numpy as np
from jaxtyping import Bool
from numpy.typing import ArrayLike

ERROR_BAR = 2.0
# Below this a float32 KL is rounding, and may be exactly 0.
ROUNDING_FLOOR = 1e-7


def is_undecided(cmi: ArrayLike, std_error: ArrayLike, threshold: ArrayLike) -> Bool[np.ndarray, "..."]:
    """Whether an error bar of two standard errors crosses the threshold.

    The bar is drawn around the square root of the CMI. A KL grows as the square of a small effect, so that is the
    scale on which its error is even.

    >>> is_undecided([0.04, 0.04, 0.5], [0.02, 0.001, 0.02], 0.05).tolist()
    [True, False, False]
    """
    root = np.sqrt(np.maximum(np.asarray(cmi), ROUNDING_FLOOR))
    return 2 * root * np.abs(root - np.sqrt(np.asarray(threshold))) < ERROR_BAR * np.asarray(std_error)
