"""Find which events cause which in event sequences: TRACE as a functional JAX library."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trace_jax import graphs, synthetic
    from trace_jax.cmi import CMIResult, SharedPrefixModel, atomic_cmi, score_sequences, staircase_cmi
    from trace_jax.decoder import Decoder, LagDecoder, TrainingPlan, load_pretrained, save_pretrained, train_decoder
    from trace_jax.discovery import discover, fit
    from trace_jax.errors import TraceError
    from trace_jax.logs import read_log
    from trace_jax.report.explain import explain
    from trace_jax.report.run_folder import load_run
    from trace_jax.report.validation import score_run

__version__ = "0.3.0"

__all__ = [
    "CMIResult",
    "Decoder",
    "LagDecoder",
    "SharedPrefixModel",
    "TraceError",
    "TrainingPlan",
    "atomic_cmi",
    "discover",
    "explain",
    "fit",
    "graphs",
    "load_pretrained",
    "load_run",
    "read_log",
    "save_pretrained",
    "score_run",
    "score_sequences",
    "staircase_cmi",
    "synthetic",
    "train_decoder",
]

_EXPORTS = {
    "cmi": "CMIResult SharedPrefixModel atomic_cmi score_sequences staircase_cmi",
    "decoder": "Decoder LagDecoder TrainingPlan load_pretrained save_pretrained train_decoder",
    "discovery": "discover fit",
    "errors": "TraceError",
    "logs": "read_log",
    "report.explain": "explain",
    "report.run_folder": "load_run",
    "report.validation": "score_run",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    """Imports on first use, so `--help` loads no JAX and the estimators load no Flax or Orbax."""
    if name in ("graphs", "synthetic"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return __all__
