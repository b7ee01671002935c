"""Find which events cause which in event sequences: TRACE as a functional JAX library."""

# Each part loads on first use, so `--help` loads no JAX, and the estimators no Flax or Orbax.
__lazy_modules__ = [
    "trace_jax",
    "trace_jax.changes.comparison",
    "trace_jax.cmi",
    "trace_jax.decoder",
    "trace_jax.discovery",
    "trace_jax.logs",
    "trace_jax.report.result_plot",
    "trace_jax.runs.explain",
    "trace_jax.runs.floods",
    "trace_jax.runs.folder",
    "trace_jax.runs.suppression",
    "trace_jax.runs.validation",
]

from trace_jax import graphs, synthetic
from trace_jax.changes.comparison import diff
from trace_jax.cmi import (
    CMIResult,
    SharedPrefixModel,
    atomic_cmi,
    check_model,
    recurrent,
    score_sequences,
    staircase_cmi,
)
from trace_jax.decoder import Decoder, LagDecoder, TrainingPlan, load_pretrained, save_pretrained, train_decoder
from trace_jax.discovery import discover, fit
from trace_jax.logs import read_log
from trace_jax.report.result_plot import plot
from trace_jax.runs.explain import explain
from trace_jax.runs.floods import find_floods as floods
from trace_jax.runs.folder import load_run
from trace_jax.runs.suppression import suppression_rules as suppress
from trace_jax.runs.validation import score_run
from trace_jax.storage.release import __version__ as __version__
from trace_jax.terminal.errors import TraceError

__all__ = [
    "CMIResult",
    "Decoder",
    "LagDecoder",
    "SharedPrefixModel",
    "TraceError",
    "TrainingPlan",
    "atomic_cmi",
    "check_model",
    "diff",
    "discover",
    "explain",
    "fit",
    "floods",
    "graphs",
    "load_pretrained",
    "load_run",
    "plot",
    "read_log",
    "recurrent",
    "save_pretrained",
    "score_run",
    "score_sequences",
    "staircase_cmi",
    "suppress",
    "synthetic",
    "train_decoder",
]
