"""Find which events cause which in event sequences: TRACE as a functional JAX library."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trace_jax import graphs, synthetic
    from trace_jax.cmi import CMIResult, SharedPrefixModel, atomic_cmi, score_sequences, staircase_cmi
    from trace_jax.decoder import Decoder, TrainingPlan, load_pretrained, save_pretrained, train_decoder
    from trace_jax.discovery import discover, fit
    from trace_jax.errors import TraceError
    from trace_jax.logs import read_log

__all__ = [
    "CMIResult",
    "Decoder",
    "SharedPrefixModel",
    "TraceError",
    "TrainingPlan",
    "atomic_cmi",
    "discover",
    "fit",
    "graphs",
    "load_pretrained",
    "read_log",
    "save_pretrained",
    "score_sequences",
    "staircase_cmi",
    "synthetic",
    "train_decoder",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so `--help` loads no JAX and the estimators load no Flax or Orbax."""
    if name in ("graphs", "synthetic"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        for home in ("errors", "logs", "cmi", "decoder", "discovery"):
            module = importlib.import_module(f"{__name__}.{home}")
            if hasattr(module, name):
                return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
