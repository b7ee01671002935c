"""Conditional mutual information by intervention, for any causal model. No Flax, no Orbax, no files."""

__lazy_modules__ = [
    "trace_jax.cmi.batching",
    "trace_jax.cmi.estimators",
    "trace_jax.cmi.model_checks",
    "trace_jax.cmi.protocol",
    "trace_jax.cmi.recurrence",
    "trace_jax.cmi.results",
]

from trace_jax.cmi.batching import score_sequences
from trace_jax.cmi.error_bars import is_undecided
from trace_jax.cmi.estimators import atomic_cmi, staircase_cmi
from trace_jax.cmi.model_checks import check_model
from trace_jax.cmi.protocol import CausalModel, SharedPrefixModel
from trace_jax.cmi.recurrence import recurrent
from trace_jax.cmi.results import CMIResult

__all__ = [
    "CMIResult",
    "CausalModel",
    "SharedPrefixModel",
    "atomic_cmi",
    "check_model",
    "is_undecided",
    "recurrent",
    "score_sequences",
    "staircase_cmi",
]
