"""The model of when events happen: each earlier event, in a sequence or a linked one, may add to a type's rate."""

from trace_jax.rates.evidence import attribute, rate_evidence, score_occurrences
from trace_jax.rates.fitting import RatesFit, fit_rates
from trace_jax.rates.model import Rates
from trace_jax.rates.ties import tie_evidence
from trace_jax.rates.timeline import Timeline, is_watched_throughout, times_tell_types

__all__ = [
    "Rates",
    "RatesFit",
    "Timeline",
    "attribute",
    "fit_rates",
    "is_watched_throughout",
    "rate_evidence",
    "score_occurrences",
    "tie_evidence",
    "times_tell_types",
]
