"""Checkpoints of unfinished work: plain arrays in one file, replaced in one rename."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from trace_jax.storage.files import DAMAGE, staged
from trace_jax.terminal.errors import InputError


def write_arrays(path: Path, arrays: Iterable[Any]) -> None:
    with staged(path) as draft, draft.open("wb") as file:
        np.savez(file, *arrays)


def read_arrays(path: Path) -> list[Any]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            return list(stored.values())
    except DAMAGE as error:
        raise InputError(f"The checkpoint {path} is damaged ({error}). Delete it, and run the job again.") from error


def kept_arrays(path: Path | None, compute: Callable[[], Iterable[Any]]) -> list[Any]:
    """Computes arrays once, and reads them from `path` ever after. Without a path nothing is kept."""
    if path and path.exists():
        return read_arrays(path)
    arrays = list(compute())
    if path:
        write_arrays(path, arrays)
    return arrays
