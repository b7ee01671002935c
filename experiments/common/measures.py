"""The paper's protocol on one study: select τ on the validation split, and report on the test split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from common.study import Study
from trace_jax import graphs


def selected_threshold_figures(
    study: Study, grid: Sequence[float] = graphs.FINE_GRID, **options: Any
) -> dict[str, Any]:
    """`options` go to `Study.scores`."""
    validation = study.sequences("validation"), study.scores("validation", **options), study.truth("validation")
    selection = graphs.select_threshold(*validation, grid)

    sequences, scores, truth = study.sequences("test"), study.scores("test", **options), study.truth("test")
    called = [graphs.call_pairs(result, selection.threshold) for result in scores]
    per_sequence, per_lag = graphs.sequence_scores(sequences, called, truth), graphs.lag_scores(called, truth)
    every_lag_one = [np.asarray(result.tested)[:, :1] for result in scores]
    return {
        "vocab_size": study.spec.vocab_size,
        "seed": study.spec.seed,
        **study.fit(),
        "threshold": selection.threshold,
        "refined_threshold": selection.refined,
        "validation_f1": selection.f1,
        "test_f1": per_sequence.f1.mean(),
        "test_f1_std_error": per_sequence.f1.std(ddof=1) / np.sqrt(len(sequences)),
        "test_precision": per_sequence.precision.mean(),
        "test_recall": per_sequence.recall.mean(),
        "lag_one_baseline_f1": graphs.sequence_scores(sequences, every_lag_one, truth).f1.mean(),
        "recall_per_lag": per_lag.recall,
        "true_pairs_per_lag": per_lag.num_true,
        "true_pairs_per_sequence": per_lag.num_true.sum() / len(sequences),
        "true_edges_per_sequence": per_sequence.num_true.mean(),
        "empty_truth_share": (per_sequence.num_true == 0).mean(),
        "grid": list(grid),
        "validation_curve": selection.curve,
        "test_curve": graphs.f1_curve(sequences, scores, truth, grid),
    }


def all_lag_f1(study: Study, threshold: float) -> float:
    """Test F1 at a fixed threshold with every lag scored. At low thresholds the far pairs decide it."""
    count = study.preset.num_all_lag_sequences
    scores = study.scores("test", count, max_lag=None)
    return float(graphs.f1_curve(study.sequences("test")[:count], scores, study.truth("test")[:count], [threshold])[0])
