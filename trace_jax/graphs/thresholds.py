"""Selecting thresholds on validation data with known edges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from trace_jax.graphs.calls import MARGIN, Results, call_pairs, unstacked
from trace_jax.graphs.metrics import PairMasks, lag_scores, sequence_scores

COARSE_GRID = (1e-6, 3e-6, 1e-5, 1.72e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)
"""The 12 thresholds of the paper's Table 1."""

FINE_GRID = tuple(
    sorted(
        (
            *COARSE_GRID,
            8.6e-6,
            3.44e-5,
            1.72e-4,
            5.62e-4,
            1.78e-3,
            5.62e-3,
            0.0178,
            0.0562,
            0.178,
            0.316,
            0.562,
        )
    )
)
"""The 23 thresholds of its sweeps."""


class Selection(NamedTuple):
    """A threshold chosen by mean per-sequence F1.

    Attributes:
        threshold: τ*, the best point of the grid.
        refined: τ̃*, the top of a parabola in log τ through τ* and its neighbours; τ* at the grid's ends.
        f1: the F1 at τ* on the data that chose it.
        curve: the F1 at each point of the grid, from the lowest up.
    """

    threshold: float
    refined: float
    f1: float
    curve: Float[np.ndarray, " grid"]

    @property
    def share_of_margin(self) -> float:
        """τ* / δ: the form in which a threshold carries over to other data."""
        return self.threshold / MARGIN


def f1_curve(
    sequences: Sequence[ArrayLike] | np.ndarray,
    results: Results,
    truth: PairMasks,
    grid: Sequence[float] = FINE_GRID,
) -> Float[np.ndarray, " grid"]:
    """The mean per-sequence F1 at each threshold."""
    results = unstacked(results)
    calls = ([call_pairs(result, threshold) for result in results] for threshold in grid)
    return np.array([sequence_scores(sequences, called, truth).f1.mean() for called in calls])


def select_threshold(
    sequences: Sequence[ArrayLike] | np.ndarray,
    results: Results,
    truth: PairMasks,
    grid: Sequence[float] = FINE_GRID,
) -> Selection:
    """Chooses one threshold for all lags. Pass validation data, and report on other sequences."""
    grid = sorted(set(grid))
    curve = f1_curve(sequences, results, truth, grid)
    best = int(curve.argmax())
    refined = grid[best]
    if 0 < best < len(grid) - 1:
        around = slice(best - 1, best + 2)
        curvature, slope, _ = np.polyfit(np.log(grid[around]), curve[around], 2)
        refined = np.exp(-slope / (2 * curvature))
    return Selection(float(grid[best]), float(refined), float(curve[best]), curve)


def select_lag_thresholds(
    results: Results, truth: PairMasks, grid: Sequence[float] = FINE_GRID
) -> Float[np.ndarray, " lags"]:
    """Chooses each scored lag's threshold by the F1 of its position pairs, pooled over the sequences.

    A lag where no threshold finds a true pair gets infinity, which calls nothing.
    """
    results = unstacked(results)
    num_lags = max((result.cmi.shape[1] for result in results), default=0)
    f1 = np.array([lag_scores([call_pairs(result, tau) for result in results], truth).f1[:num_lags] for tau in grid])
    return np.where(f1.max(axis=0) > 0, np.asarray(grid)[f1.argmax(axis=0)], np.inf)
