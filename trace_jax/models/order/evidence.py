"""The test of each pair of types under the decoder: its count against the count without the cause."""

import numpy as np
import scipy.special
from jaxtyping import Float

from trace_jax.arrays.counts import count_z
from trace_jax.edges.evidence import MIN_RATIO, Evidence
from trace_jax.models.order.lag_counts import Counts

CLEAR_Z = 5.0
TELLING_LAG_Z = 3.0


def order_evidence(
    counts: Counts, predicted: Float[np.ndarray, "V K M"], expected: Float[np.ndarray, "V K M"]
) -> tuple[Evidence, Evidence]:
    """The evidence that a type acts on another, and that the two are tied. Delays are left as NaN.

    `predicted` and `expected` are the model's counts with each cause and without it. An effect must show in the log
    and in the model. The log keeps out what the model made up, and the model what another event explains.
    """
    trials = counts.trials
    ceiling, floor = _bounds(counts, predicted, expected)
    up, up_lags = _excess(np.minimum(counts.later, predicted), ceiling, trials)
    down, down_lags = _excess(trials - np.maximum(counts.observed, predicted), trials - floor, trials)
    # A type that is promoted at one lag is often crowded out at another.
    inhibits = (down > up) & (up < CLEAR_Z)
    lags = np.where(inhibits[:, None], down_lags, up_lags)
    counted = np.where(inhibits[:, None], counts.observed, counts.near)
    evidence = _table(counts, np.where(inhibits, -down, up), lags * counted, lags * expected)

    tied, lags = _excess(np.minimum(counts.near, predicted), ceiling, trials)
    is_mostly_tied = 2 * (counts.later * lags).sum(axis=1) < (counts.near * lags).sum(axis=1)
    ties = _table(counts, tied * is_mostly_tied, lags * counts.near, lags * expected)
    return evidence.select((evidence.support > 0) | (evidence.z != 0)), ties.select(ties.z > 0)


def _table(counts: Counts, z: Float[np.ndarray, "V M"], counted: np.ndarray, expected: np.ndarray) -> Evidence:
    """`counted` and `expected` are 0 at the lags that show nothing."""
    support, without, num_causes = counted.sum(axis=1), expected.sum(axis=1), np.maximum(counts.trials[:, 0], 1)
    # The binomial variance of the count, and a share for the model's error in what it expected.
    variance = 1 + (counted * (1 - counted / (counts.trials + 1))).sum(axis=1) + without / 4
    return Evidence(
        np.repeat(np.arange(len(z)), z.shape[1]),
        counts.watched.ravel(),
        z=z.ravel(),
        outweighed=np.zeros(z.size, bool),
        strength=((support - without) / num_causes).ravel(),
        strength_error=(np.sqrt(variance) / num_causes).ravel(),
        support=support.ravel(),
        expected=without.ravel(),
        lag=1.0 + np.abs(counted - expected).argmax(axis=1).ravel(),
        delay=np.full(z.size, np.nan),
    )


def _bounds(counts: Counts, predicted: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The counts above and below which a cause does more than chance and crowding out explain.

    A cause that moves one type moves all others the opposite way, which the median over its effects measures.
    Likewise the median over an effect's causes measures what any replacement does to that effect.
    """
    trials = counts.trials
    ratio = (predicted + 1e-9) / (expected + 1e-9)
    of_cause = np.median(ratio, axis=2, keepdims=True)
    is_square = ratio.shape[0] == ratio.shape[2]
    of_effect = np.median(ratio[trials[:, 0, 0] > 0], axis=0) if is_square and trials.any() else 1.0
    ceiling = _at_odds(expected * np.maximum(of_cause, 1) * np.maximum(of_effect, 1), trials, MIN_RATIO)

    # The room that the promoted types leave, where the log shows more crowding than the model does.
    promoted = count_z(counts.observed, ceiling, trials) > TELLING_LAG_Z
    room, room_without = (trials + 1 - (part * promoted).sum(2, keepdims=True) for part in (counts.observed, expected))
    crowding = np.minimum(of_cause, room / room_without) * np.minimum(of_effect, 1)
    return ceiling, _at_odds(expected * crowding, trials, 1 / MIN_RATIO)


def _at_odds(count: np.ndarray, trials: np.ndarray, factor: float) -> np.ndarray:
    """The count whose odds are `factor` times as high. A type that is nearly certain anyway can still rise in odds."""
    share = np.minimum(count / np.maximum(trials, 1), 1)
    return trials * factor * share / (1 + (factor - 1) * share)


def _excess(counts: np.ndarray, bound: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The evidence that counts pass their bound, at one lag or over all, and the lags that show it.

    The z-score allows for having looked at each lag and at their sum.
    """
    by_lag = count_z(counts, bound, trials)
    pooled = count_z(counts.sum(axis=1), bound.sum(axis=1), trials.sum(axis=1))
    best = by_lag.max(axis=1)
    log_p = scipy.special.log_ndtr(-np.maximum(best, pooled)) + np.log(counts.shape[1] + 1)
    z = np.abs(scipy.special.ndtri_exp(np.minimum(log_p, np.log(0.5))))
    return z, (by_lag > TELLING_LAG_Z) | (best <= np.maximum(pooled, TELLING_LAG_Z))[:, None]
