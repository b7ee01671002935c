"""Thresholds, summary graphs, metrics and calibration: arrays in, arrays out."""

from trace_jax.graphs.calibration import (
    Errors,
    Readings,
    anchored_threshold,
    noise_floor,
    null_median,
    pool_readings,
    reading_level,
    recommend_particles,
    straddle,
)
from trace_jax.graphs.calls import MARGIN, call_pairs, edge_support, summary_graph
from trace_jax.graphs.metrics import Evaluation, Scores, evaluate, lag_scores, sequence_scores
from trace_jax.graphs.thresholds import (
    COARSE_GRID,
    FINE_GRID,
    Selection,
    f1_curve,
    select_lag_thresholds,
    select_threshold,
)

__all__ = [
    "COARSE_GRID",
    "FINE_GRID",
    "MARGIN",
    "Errors",
    "Evaluation",
    "Readings",
    "Scores",
    "Selection",
    "anchored_threshold",
    "call_pairs",
    "edge_support",
    "evaluate",
    "f1_curve",
    "lag_scores",
    "noise_floor",
    "null_median",
    "pool_readings",
    "reading_level",
    "recommend_particles",
    "select_lag_thresholds",
    "select_threshold",
    "sequence_scores",
    "straddle",
    "summary_graph",
]
