"""The one test of an edge. An edge must beat two rivals, and each contest is scored in nats, with `p ≤ exp(-nats)`.

    gain   against a model without the cause, in which other causes and the background are fitted again
    lead   against a placebo with no causal meaning, such as the same cause mirrored in time

The first rules out chance, chains and common causes. The second rules out what the background missed.
"""

import numpy as np
import scipy.special
from jaxtyping import Float, Int

from trace_jax.arrays.distinct import numbered
from trace_jax.arrays.pair_codes import pair_codes, split_codes

FALSE_DISCOVERY_RATE = 0.05
MIN_RATIO = 1.5
"""A count is tested against its rival's times this, so that a model's small errors never add up to an edge."""

MARGIN_PER_EFFECT = 0.05
"""The same for a likelihood: each effect that a cause is credited with must gain the paper's δ."""

LARGE_BLOCK = 4.0
NORMAL_TAIL_FACTOR = 3.18

GAIN_PER_CHOICE = 3.0
"""What a gain pays for each feature of a kernel that was chosen on the same data."""


def block_lead(
    pairs: Int[np.ndarray, " n"], blocks: Int[np.ndarray, " n"], contrasts: Float[np.ndarray, " n"], num_pairs: int
) -> Float[np.ndarray, " G"]:
    """How surely each pair's contrasts lie above 0. They are summed within blocks, so that a burst counts once.

    If each block's sum `a` is as likely to be `-a`, two bounds hold whatever their sizes. For many blocks,
    `p ≤ 3.18 Φ(-Σ a / √Σ a²)` (Bentkus and Dzindzalieva). For few, `p ≤ exp(-λ Σ a) Π cosh(λ a)` at any λ (Chernoff).

    >>> block_lead(np.array([0, 0, 0, 1]), np.array([4, 4, 5, 4]), np.array([1.0, 2.0, 3.0, -1.0]), 2).round(2).tolist()
    [1.39, 0.0]
    """
    codes, block = numbered(pair_codes(pairs, blocks))
    sums, pair = np.bincount(block, contrasts), split_codes(codes)[0]
    # This keeps each sum's sign, and stops a few large blocks from drowning the rest.
    sums = np.arcsinh(sums / LARGE_BLOCK)
    total, squares = np.bincount(pair, sums, num_pairs).clip(0), np.bincount(pair, sums**2, num_pairs).clip(1e-30)
    bounds = [-scipy.special.log_ndtr(-total / np.sqrt(squares)) - np.log(NORMAL_TAIL_FACTOR)]
    for factor in (1.5, 2.5, 5):
        scaled = factor * (total / squares)[pair] * sums
        bounds.append(np.bincount(pair, np.log(2) - np.logaddexp(0, -2 * scaled), num_pairs))
    return np.max(bounds, axis=0).clip(0)


def q_values(gain: Float[np.ndarray, " G"], lead: Float[np.ndarray, " G"], num_tests: int) -> Float[np.ndarray, " G"]:
    """Benjamini and Hochberg's procedure on the weaker contest of each pair, with half the error for each.

    Chance could give any of the `num_tests` pairs a gain. Only those that have one can be a false lead.

    >>> q_values(np.array([20.0, 20.0, 0.0]), np.array([10.0, 0.0, 10.0]), num_tests=100).round(4).tolist()
    [0.0002, 1.0, 1.0]
    """
    by_gain = num_tests * np.exp(-gain.clip(0))
    num_false = 2 * np.maximum(by_gain, max((by_gain < 1).sum(), 1) * np.exp(-lead))
    order = np.argsort(num_false, kind="stable")
    q = np.empty(len(gain))
    q[order] = np.minimum.accumulate((num_false[order] / np.arange(1, len(q) + 1))[::-1])[::-1]
    return np.minimum(q, 1)
