"""The paper's protocol on one study: select τ on the validation split, and report on the test split."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from common.study import Study
from trace_jax import graphs

type Figures = dict[str, Any]


def world_figures(study: Study, grid: Sequence[float] = graphs.FINE_GRID) -> Figures:
    """The staircase's F1 at the selected threshold, with the world's own statistics."""
    selection = graphs.select_threshold(*study.split("validation"), grid)
    sequences, scores, truth = study.split("test")
    test = graphs.evaluate(sequences, scores, truth, selection.threshold)
    every_lag_one = [np.asarray(result.tested)[:, :1] for result in scores]
    num_true = test.per_lag.num_true
    return {
        "vocab_size": study.spec.vocab_size,
        "seed": study.spec.seed,
        "decay": study.spec.decay,
        "model": "exact" if study.exact else f"width {study.preset.recipe.width}",
        **study.fit(),
        "threshold": selection.threshold,
        "refined_threshold": selection.refined,
        "validation_f1": selection.f1,
        "test_f1": test.f1,
        "test_f1_std_error": test.per_sequence.f1.std(ddof=1) / np.sqrt(len(sequences)),
        "test_precision": test.per_sequence.precision.mean(),
        "test_recall": test.per_sequence.recall.mean(),
        "lag_one_baseline_f1": graphs.sequence_scores(sequences, every_lag_one, truth).f1.mean(),
        "recall_per_lag": test.per_lag.recall,
        "deep_recall": test.deep_recall,
        "true_pairs_per_lag": num_true,
        "true_lag_shares": num_true / num_true.sum(),
        "true_pairs_per_sequence": num_true.sum() / len(sequences),
        "true_edges_per_sequence": test.per_sequence.num_true.mean(),
        "empty_truth_share": (test.per_sequence.num_true == 0).mean(),
        "validation_curve": selection.curve,
        "test_curve": graphs.f1_curve(sequences, scores, truth, grid),
    }


def calibrated_figures(study: Study) -> Figures:
    """`world_figures`, with how the estimates read against the true KL and what the errors are."""
    figures, readings = world_figures(study), study.readings()
    del figures["validation_curve"], figures["test_curve"]
    missed, false = graphs.straddle(readings, figures["threshold"])
    lag_one = graphs.Readings(*(field[readings.lag == 1] for field in readings))
    lags = range(1, study.spec.horizon + 1)
    return figures | {
        "missed_kl": missed.median_kl,
        "missed_lag_one_kl": graphs.straddle(lag_one, figures["threshold"])[0].median_kl,
        "missed_lag_shares": missed.lag_shares,
        "false_kl": false.median_kl,
        "false_lag_shares": false.lag_shares,
        "b1": graphs.reading_level(readings),
        "anchored_threshold": graphs.anchored_threshold(readings),
        "true_level_per_lag": [graphs.reading_level(readings, lag, (graphs.MARGIN, np.inf)) for lag in lags],
    }


def all_lag_f1(study: Study, threshold: float) -> float:
    """Test F1 at a fixed threshold with every lag scored. At low thresholds the far pairs decide it."""
    return graphs.evaluate(*study.split("test", study.preset.num_all_lag_sequences, max_lag=None), threshold).f1


def threshold_ladder(study: Study) -> Figures:
    """One threshold per lag, chosen on the validation split, and the test recall that each gives."""
    thresholds = graphs.select_lag_thresholds(*study.split("validation")[1:])
    per_lag = graphs.evaluate(*study.split("test"), thresholds).per_lag
    return {"ladder": thresholds, "ladder_recall": per_lag.recall, "ladder_precision": per_lag.precision}


def estimator_figures(study: Study, intervention: str, reduction: str) -> Figures:
    """One estimator at its own selected threshold. All get the same sequences and the same draws."""
    options: Figures = {"count": study.preset.num_side_sequences, "intervention": intervention, "reduction": reduction}
    threshold = graphs.select_threshold(*study.split("validation", **options)).threshold
    test = graphs.evaluate(*study.split("test", **options), threshold)
    return {"threshold": threshold, "test_f1": test.f1, "recall_per_lag": test.per_lag.recall}


def by(worlds: Iterable[Figures], label: str, figure: str | Callable[[Figures], Any]) -> dict[str, list[Any]]:
    """One figure of every world, grouped by another: a list with one entry per seed."""
    groups: dict[str, list[Any]] = {}
    for world in worlds:
        groups.setdefault(f"{world[label]:g}", []).append(world[figure] if isinstance(figure, str) else figure(world))
    return groups


def by_lag(rows: np.ndarray) -> dict[str, list[float]]:
    """Turns one row of per-lag figures for each seed into one list of seeds for each lag."""
    return {str(lag): list(values) for lag, values in enumerate(zip(*rows, strict=True), 1)}


def at_lag(rows: Any, lag: int) -> Any:
    """One lag of per-lag figures; NaN where the world's horizon is shorter."""
    rows = np.asarray(rows, float)
    return rows[..., lag - 1] if lag <= rows.shape[-1] else np.full(rows.shape[:-1], np.nan)


def column(worlds: Iterable[Figures], name: str) -> np.ndarray:
    return np.array([world[name] for world in worlds])


def log_log_fit(x: Any, y: Any, degree: int = 1) -> np.ndarray:
    """A least-squares polynomial in log10, highest power first. NaN if too few points decide it."""
    if len(set(np.ravel(x))) <= degree or not np.all(np.asarray(y) > 0):
        return np.full(degree + 1, np.nan)
    return np.polyfit(np.log10(x), np.log10(y), degree)
