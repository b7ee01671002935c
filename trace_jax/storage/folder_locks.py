"""An output folder belongs to one job, and to one process at a time."""

__lazy_modules__ = ["filelock"]

import json
import reprlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from trace_jax.storage.files import DRAFTS, discard, is_vacant, read_json, remove_drafts, write_json
from trace_jax.storage.release import __version__
from trace_jax.terminal.errors import InputError

# What we keep in an output folder beside its results.
_LOCK = ".trace-jax.lock"
_CLAIM = ".trace-jax.json"
_WORK = ".trace-jax-work"


@contextmanager
def locked(folder: Path) -> Generator[None]:
    """Keeps other writers out of a folder, and clears the drafts of killed ones. The lock dies with its process."""
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is writing to {folder}. Wait for it, or use another folder.") from None
    with lock:
        remove_drafts(folder)
        yield


@contextmanager
def claim_folder(
    folder: Path, identity: dict[str, Any], identify: Callable[[Path], dict[str, Any]] | None = None
) -> Generator[Path]:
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
        work = _work_folder(folder)
        try:
            yield work
        except BaseException:
            if not _holds_work(folder):
                (folder / _CLAIM).unlink()
                discard(work)
            raise
        discard(work)


def _work_folder(folder: Path) -> Path:
    """Another release's checkpoints may mean something else, so they go."""
    work = folder / f"{_WORK}-{__version__}"
    for other in set(folder.glob(f"{_WORK}*")) - {work}:
        discard(other)
    work.mkdir(exist_ok=True)
    remove_drafts(work)
    return work


def _refuse_other_work(
    folder: Path, identity: dict[str, Any], identify: Callable[[Path], dict[str, Any]] | None
) -> None:
    if not _holds_work(folder):
        return
    what = "files that are not ours"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        theirs = identify(folder) if identify and not (folder / _CLAIM).exists() else read_json(folder / _CLAIM)
        if theirs == identity:
            return
        is_same_kind = theirs.keys() == identity.keys()
        what = "; ".join(_differences(theirs, identity, "the job")) if is_same_kind else "that of another command"
    raise InputError(f"{folder} already holds other work: {what}. Give --out a new or empty folder.")


def _holds_work(folder: Path) -> bool:
    if not folder.is_dir():
        return folder.exists()
    return not all(
        path.name in (_LOCK, _CLAIM) or path.match(DRAFTS) or (path.name.startswith(_WORK) and is_vacant(path))
        for path in folder.iterdir()
    )


def _differences(theirs: Any, ours: Any, name: str) -> Iterator[str]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in ours | theirs:
            yield from _differences(theirs.get(key, "unset"), ours.get(key, "unset"), key)
    elif theirs != ours:
        yield f"{name} is {reprlib.repr(theirs)} there and {reprlib.repr(ours)} here"
