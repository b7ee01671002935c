"""Conditional mutual information by intervention, for any causal model. No Flax, no Orbax, no files."""

from trace_jax.cmi.batching import score_sequences
from trace_jax.cmi.estimators import CMIResult, atomic_cmi, staircase_cmi
from trace_jax.cmi.protocol import CausalModel, SharedPrefixModel
from trace_jax.error_bars import is_undecided

__all__ = [
    "CMIResult",
    "CausalModel",
    "SharedPrefixModel",
    "atomic_cmi",
    "is_undecided",
    "score_sequences",
    "staircase_cmi",
]
