"""The folder that keeps compiled programs and finished experiments between runs."""

__lazy_modules__ = ["jax"]

import os
import warnings
from pathlib import Path

import jax


def cache_folder() -> Path:
    """`$TRACE_JAX_CACHE`, or else trace-jax in `$XDG_CACHE_HOME` or ~/.cache."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "trace-jax")
    return Path(os.environ.get("TRACE_JAX_CACHE") or usual).expanduser().resolve()


def cache_compiled_programs() -> None:
    """Keeps compiled programs between runs. It changes JAX's settings, so only commands and scripts call it."""
    jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    # An entry cut short by a kill or a full disk only costs a compilation.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
