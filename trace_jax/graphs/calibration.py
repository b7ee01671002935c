"""How a model's CMI reads against the true KL, and what that means for the threshold and the particles."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.graphs.calls import MARGIN, Results, unstacked
from trace_jax.terminal.errors import InputError

MARGIN_BAND = (MARGIN / 2, 2 * MARGIN)

# (Least decades from the noise floor up to the threshold, particles). It covers the counts in section 9 of
# the paper and those of experiments/particle_sweep.py, which are higher at 1.5 to 2.5 decades.
PARTICLE_LADDER = ((2.75, 2), (2.5, 8), (1.0, 128), (-math.inf, 512))


class Readings(NamedTuple):
    """Every tested pair, pooled over the sequences. The true KL is 0 at lags that the truth does not reach."""

    cmi: Float[np.ndarray, " pairs"]
    true_kl: Float[np.ndarray, " pairs"]
    lag: Int[np.ndarray, " pairs"]


class Errors(NamedTuple):
    """One kind of wrong call: how many, their median true KL, and their share at each lag."""

    num_pairs: int
    median_kl: float
    lag_shares: Float[np.ndarray, " lags"]


def pool_readings(results: Results, true_results: Results) -> Readings:
    """Sets each estimate beside the true KL of the same pair."""
    parts = []
    for result, true_result in zip(unstacked(results), unstacked(true_results), strict=True):
        positions, columns = np.nonzero(np.asarray(result.tested))
        true_kl = np.pad(true_result.cmi, ((0, 0), (0, result.cmi.shape[1])))
        parts.append((np.asarray(result.cmi)[positions, columns], true_kl[positions, columns], columns + 1))
    return Readings(*map(np.concatenate, zip(*parts, strict=True)))


def reading_level(readings: Readings, lag: int = 1, band: tuple[float, float] = MARGIN_BAND) -> float:
    """The median `log10(CMI / KL)` of the pairs at one lag whose true KL is in the band; NaN if there are none.

    With the defaults it is the paper's b₁. 0 is a true reading, and -1 is ten times too low.
    """
    chosen = (readings.lag == lag) & (readings.true_kl > band[0]) & (readings.true_kl <= band[1])
    return _median(np.log10(np.maximum(readings.cmi[chosen], 1e-30) / readings.true_kl[chosen]))


def anchored_threshold(readings: Readings, margin: float = MARGIN) -> float:
    """`(δ/2) · 10^b₁`: where the paper expects the selected threshold."""
    return margin / 2 * 10 ** reading_level(readings, band=(margin / 2, 2 * margin))


def straddle(readings: Readings, threshold: float, margin: float = MARGIN) -> tuple[Errors, Errors]:
    """The missed and the false pairs. At a good threshold their true KL lies just above and just below δ."""

    def errors(wrong: np.ndarray) -> Errors:
        per_lag = np.bincount(readings.lag[wrong] - 1, minlength=readings.lag.max())
        return Errors(int(wrong.sum()), _median(readings.true_kl[wrong]), per_lag / max(wrong.sum(), 1))

    called, true = readings.cmi > threshold, readings.true_kl > margin
    return errors(true & ~called), errors(called & ~true)


def null_median(readings: Readings, margin: float = MARGIN) -> float:
    """The median CMI of the pairs that are not true. It sinks with every far lag that is scored."""
    return _median(readings.cmi[readings.true_kl <= margin])


def noise_floor(readings: Readings, margin: float = MARGIN) -> float:
    """The threshold at which the false calls are as many as the true pairs; 0 if they never are."""
    true = readings.true_kl > margin
    highest_first = np.sort(readings.cmi[~true])[::-1]
    return float(np.pad(highest_first, (0, 1))[min(int(true.sum()), len(highest_first))])


def recommend_particles(threshold: float, floor: float) -> int:
    """The staircase's particle count for a threshold at this distance from the noise floor.

    >>> recommend_particles(0.03, floor=3e-5), recommend_particles(3e-5, floor=3e-5)
    (2, 512)
    """
    if not (threshold > 0 and floor >= 0):
        raise InputError(f"The threshold must be above 0 and the floor at least 0, but they are {threshold}, {floor}.")
    decades = math.log10(threshold / floor) if floor else math.inf
    return next(count for least, count in PARTICLE_LADDER if decades >= least)


def _median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else math.nan
