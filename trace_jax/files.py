"""Where files go, and writing them so that a half-written one is never taken for a result."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs


def cache_folder() -> Path:
    """`$TRACE_JAX_CACHE`, by default the user's cache folder."""
    return Path(os.environ.get("TRACE_JAX_CACHE") or platformdirs.user_cache_dir("trace-jax")).expanduser().resolve()


def cache_compiled_programs() -> None:
    """Keeps compiled programs between runs. It changes JAX's settings, so only commands and scripts call it."""
    import jax

    jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a new name beside `path`. The file or folder written there becomes `path` if all goes well."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    with staged(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
