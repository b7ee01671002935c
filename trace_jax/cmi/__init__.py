"""Conditional mutual information by intervention, for any causal model. No Flax, no Orbax, no files."""

__lazy_modules__ = ["trace_jax.cmi.batching", "trace_jax.cmi.estimators", "trace_jax.cmi.protocol"]

from trace_jax.cmi.batching import score_sequences
from trace_jax.cmi.error_bars import is_undecided
from trace_jax.cmi.estimators import CMIResult, atomic_cmi, staircase_cmi
from trace_jax.cmi.protocol import CausalModel, SharedPrefixModel

__all__ = [
    "CMIResult",
    "CausalModel",
    "SharedPrefixModel",
    "atomic_cmi",
    "is_undecided",
    "score_sequences",
    "staircase_cmi",
]
