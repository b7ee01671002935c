"""The folder that `discover` writes. It holds a result exactly when it holds summary.json."""

import os
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from trace_jax.runs.format_1 import read_format_1
from trace_jax.runs.run import Run
from trace_jax.runs.stored_scores import read_scores
from trace_jax.runs.summary import Summary, check_summary
from trace_jax.storage import files
from trace_jax.storage.folder_locks import claim_folder
from trace_jax.terminal.errors import InputError, MissingFileError

FORMAT_VERSION = 3
SUMMARY = "summary.json"
SCORES = "scores.npz"
MODEL = "model"

type Folder = str | os.PathLike[str]
type RunSource = Run | Folder


def claim_run_folder(folder: Folder, summary: Mapping[str, Any]) -> AbstractContextManager[Path]:
    """`claim_folder` for the run of one log with one set of settings. Call `write_run` inside it."""
    identity = _identity({**summary, "format_version": FORMAT_VERSION})
    return claim_folder(Path(folder), identity, lambda found: _identity(files.read_json(found / SUMMARY)))


def load_run(folder: Folder) -> Run:
    """Opens a saved run. One of format 1 has only `edges` and `summary`."""
    summary = read_summary(Path(folder))
    name, read = ("edges.csv", read_format_1) if summary["format_version"] == 1 else (SCORES, read_scores)
    with _reading(Path(folder) / name) as path:
        return read(path, summary)


def as_run(source: RunSource) -> Run:
    return source if isinstance(source, Run) else load_run(source)


def model_folder(folder: Folder) -> Path:
    """The folder itself, or if it is a run's, the model that the run keeps."""
    folder = Path(folder)
    if not ((folder / SUMMARY).exists() or (folder / SCORES).exists()):
        return folder
    version = read_summary(folder).get("format_version", FORMAT_VERSION)
    if not (folder / MODEL).is_dir():
        why = f"runs of format {version} kept none" if version < 3 else "it was removed, or the log had no pair to test"
        raise MissingFileError(f"The run in {folder} has no model: {why}. `trace-jax fit` saves one.")
    return folder / MODEL


def _identity(summary: Mapping[str, Any]) -> dict[str, Any]:
    job = {key: summary[key] for key in ("format_version", "log_fingerprint", "settings")}
    return job | {key: summary.get(key) for key in ("device", "precision")}


def read_summary(folder: Path) -> Summary:
    if not (folder / SUMMARY).exists():
        if files.is_half_replaced(folder):
            raise InputError(f"Writing {folder} was interrupted. `trace-jax report` on that folder finishes it.")
        raise MissingFileError(
            f"There is no finished run at {folder}: it has no {SUMMARY}. Give the --out folder of `trace-jax "
            "discover`, and if that was interrupted, run it again."
        )
    with _reading(folder / SUMMARY) as path:
        summary = files.read_json(path)
        is_newer = summary["format_version"] > FORMAT_VERSION
        if not is_newer:
            check_summary(summary)
    if is_newer:
        raise InputError(
            f"{folder} is a run of format {summary['format_version']}, but this trace-jax reads formats up to "
            f"{FORMAT_VERSION}. Upgrade trace-jax."
        )
    return summary


@contextmanager
def _reading(path: Path) -> Generator[Path]:
    try:
        yield path
    except PermissionError:
        raise
    except files.DAMAGE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is missing or damaged ({reason}). Restore it from a copy, or run `trace-jax discover` again."
        ) from error
