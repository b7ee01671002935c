"""Writing files so that a half-written one is never taken for a result."""

import json
import shutil
import tokenize
import uuid
import zipfile
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_READY = ".trace-jax-ready"
DRAFTS = ".draft-" + "[0-9a-f]" * 8 + "*"
# What json, csv, zipfile and NumPy raise on bytes that are not what they should be.
DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, tokenize.TokenError)


@contextmanager
def staged(path: Path) -> Generator[Path]:
    """Yields a new name beside `path`. The file or folder written there becomes `path` if all goes well."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        _remove(draft)


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    with staged(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


@contextmanager
def staged_files(folder: Path, last: str) -> Generator[Path]:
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
