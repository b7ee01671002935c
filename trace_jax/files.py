"""Where files go, and writing them so that a half-written one is never taken for a result."""

import json
import os
import reprlib
import shutil
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from trace_jax.errors import InputError

# What we keep in an output folder beside its results.
_LOCK = ".trace-jax.lock"
_CLAIM = ".trace-jax.json"
_WORK = ".trace-jax-work"
_READY = ".trace-jax-ready"
_DRAFTS = ".draft-" + "[0-9a-f]" * 8 + "*"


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

    with np.load(path) as stored:
        return list(stored.values())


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


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other writers out of a folder, and clears the drafts of killed ones. The lock dies with its process."""
    # It loads asyncio, which commands that only read should not wait for.
    import filelock

    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is writing to {folder}. Wait for it, or use another folder.") from None
    with lock:
        _remove_drafts(folder)
        yield


@contextmanager
def claim_folder(
    folder: Path, identity: dict[str, Any], identify: Callable[[Path], dict[str, Any]] | None = None
) -> Iterator[Path]:
    """Locks an output folder for one job, and yields a folder inside it for checkpoints.

    The checkpoints outlive errors and kills, and go when the job succeeds. A folder that holds other work is refused.

    Args:
        identity: all that decides the job's result, as JSON values.
        identify: reads the identity from the results in a folder that was never claimed, such as a copy.
    """
    identity = json.loads(json.dumps(identity))
    # Once before the lock, whose file must not land among other work, and once under it.
    _refuse_other_work(folder, identity, identify)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _refuse_other_work(folder, identity, identify)
        write_json(folder / _CLAIM, identity)
        work = folder / _WORK
        work.mkdir(exist_ok=True)
        _remove_drafts(work)
        try:
            yield work
        except BaseException:
            if not _holds_work(folder):
                (folder / _CLAIM).unlink()
                _remove(work)
            raise
        # Renamed first, so that a kill leaves no half-deleted checkpoint to resume from.
        work.rename(_draft_beside(work))
        _remove_drafts(folder)


def _refuse_other_work(
    folder: Path, identity: dict[str, Any], identify: Callable[[Path], dict[str, Any]] | None
) -> None:
    if not _holds_work(folder):
        return
    what = "files that are not ours"
    with suppress(OSError, ValueError, KeyError, TypeError):
        theirs = identify(folder) if identify and not (folder / _CLAIM).exists() else read_json(folder / _CLAIM)
        if theirs == identity:
            return
        what = "; ".join(_differences(theirs, identity, "the job"))
    raise InputError(f"{folder} already holds other work: {what}. Give --out a new or empty folder.")


def _holds_work(folder: Path) -> bool:
    if not folder.is_dir():
        return folder.exists()
    return not all(
        path.name in (_LOCK, _CLAIM) or path.match(_DRAFTS) or (path.name == _WORK and is_vacant(path))
        for path in folder.iterdir()
    )


def _differences(theirs: Any, ours: Any, name: str) -> Iterator[str]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in ours | theirs:
            yield from _differences(theirs.get(key, "unset"), ours.get(key, "unset"), key)
    elif theirs != ours:
        yield f"{name} is {reprlib.repr(theirs)} there and {reprlib.repr(ours)} here"


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")


def _remove_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFTS):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
