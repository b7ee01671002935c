"""Where files go, and writing them so that a half-written one is never taken for a result."""

import json
import os
import shutil
import tokenize
import uuid
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from trace_jax.errors import InputError

_READY = ".trace-jax-ready"
DRAFTS = ".draft-" + "[0-9a-f]" * 8 + "*"
# What json, csv, zipfile and NumPy raise on bytes that are not what they should be.
DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, tokenize.TokenError)


def cache_folder() -> Path:
    """`$TRACE_JAX_CACHE`, by default the user's cache folder."""
    return Path(os.environ.get("TRACE_JAX_CACHE") or platformdirs.user_cache_dir("trace-jax")).expanduser().resolve()


def cache_compiled_programs() -> None:
    """Keeps compiled programs between runs. It changes JAX's settings, so only commands and scripts call it."""
    import jax

    jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    # An entry cut short by a kill or a full disk only costs a compilation.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a new name beside `path`. The file or folder written there becomes `path` if all goes well."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        _remove(draft)


def write_arrays(path: Path, arrays: Iterable[Any]) -> None:
    import numpy as np

    with staged(path) as draft, draft.open("wb") as file:
        np.savez(file, *arrays)


def read_arrays(path: Path) -> list[Any]:
    import numpy as np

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


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    with staged(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@contextmanager
def staged_files(folder: Path, last: str) -> Iterator[Path]:
    """Yields an empty folder. The files and folders written there replace those in `folder` if all goes well.

    The file named `last` is absent while the others change, so it never stands beside a mix of old and new.
    """
    finish_replacing(folder, last)
    with staged(folder / _READY) as draft:
        draft.mkdir()
        yield draft
    finish_replacing(folder, last)


def is_half_replaced(folder: Path) -> bool:
    return (folder / _READY).is_dir()


def finish_replacing(folder: Path, last: str) -> None:
    """Moves in the files that `staged_files` wrote whole, also if it was killed while moving them."""
    if not is_half_replaced(folder):
        return
    waiting = sorted((folder / _READY).iterdir(), key=lambda path: path.name == last)
    if waiting:
        (folder / last).unlink(missing_ok=True)
    for path in waiting:
        if path.is_dir():
            _remove(folder / path.name)
        path.replace(folder / path.name)
    (folder / _READY).rmdir()


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")


def discard(path: Path) -> None:
    """Renames before it deletes, so that a kill leaves nothing half-deleted under the old name."""
    _remove(path.rename(_draft_beside(path)))


def remove_drafts(folder: Path) -> None:
    for draft in folder.glob(DRAFTS):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
