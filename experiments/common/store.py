"""The cache that lets scripts share finished work and go on after an interruption."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from trace_jax.cmi import CMIResult
from trace_jax.storage.checkpoints import kept_arrays
from trace_jax.storage.digests import bytes_digest
from trace_jax.storage.files import read_json, write_json

# Raise this when a change to the library alters a world, a trained decoder or a score.
CACHE_VERSION = 1


def entry_name(label: str, *settings: Any) -> str:
    """A file name that changes with any of the settings."""
    return f"{label}-{bytes_digest([repr((CACHE_VERSION, settings)).encode()], length=12)}"


def kept_json(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.exists():
        write_json(path, compute())
    return read_json(path)


def kept_scores(path: Path, compute: Callable[[], list[CMIResult]]) -> list[CMIResult]:
    """For sequences of one length."""
    fields = kept_arrays(path, lambda: map(np.stack, zip(*compute(), strict=True)))
    return [CMIResult(*row) for row in zip(*fields, strict=True)]
