"""Thresholds, summary graphs and their metrics: arrays in, arrays out."""

from trace_jax.graphs.calls import MARGIN, call_pairs, summary_graph
from trace_jax.graphs.metrics import Scores, lag_scores, sequence_scores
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
    "Scores",
    "Selection",
    "call_pairs",
    "f1_curve",
    "lag_scores",
    "select_lag_thresholds",
    "select_threshold",
    "sequence_scores",
    "summary_graph",
]
