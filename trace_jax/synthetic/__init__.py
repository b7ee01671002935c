"""The paper's synthetic worlds as pure functions: drawing, sampling, redundancy matching and truth."""

from trace_jax.synthetic.entropy import (
    FitError,
    conditional_entropy,
    fit_error,
    flat_decay_control,
    match_redundancy,
    predictive_entropy,
    redundancy,
)
from trace_jax.synthetic.sampling import sample_sequences
from trace_jax.synthetic.truth import true_cmi
from trace_jax.synthetic.world import World, generator, make_world

__all__ = [
    "FitError",
    "World",
    "conditional_entropy",
    "fit_error",
    "flat_decay_control",
    "generator",
    "make_world",
    "match_redundancy",
    "predictive_entropy",
    "redundancy",
    "sample_sequences",
    "true_cmi",
]
