"""The folder that `discover` writes. It holds a result exactly when it holds summary.json."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from trace_jax import files
from trace_jax.claims import claim_folder, locked
from trace_jax.errors import InputError, MissingFileError
from trace_jax.report.exports import write_edges, write_graph, write_graphml
from trace_jax.report.format_1 import EdgesOnlyRun, lacks_scores, read_format_1
from trace_jax.report.page import write_page
from trace_jax.report.run import Run
from trace_jax.report.scores import read_scores, write_scores

FORMAT_VERSION = 2
SUMMARY = "summary.json"
SCORES = "scores.npz"

Folder: TypeAlias = str | os.PathLike[str]
RunSource: TypeAlias = Run | EdgesOnlyRun | Folder


def claim_run_folder(folder: Folder, summary: dict[str, Any]) -> AbstractContextManager[Path]:
    """`claim_folder` for the run of one log with one set of settings. Call `write_run` inside it."""
    identity = _identity(summary | {"format_version": FORMAT_VERSION})
    return claim_folder(Path(folder), identity, lambda found: _identity(files.read_json(found / SUMMARY)))


def write_run(folder: Folder, run: Run) -> None:
    """Writes every file of a run, or leaves the folder as it was. The caller holds the folder's claim."""
    with files.staged_files(Path(folder), last=SUMMARY) as draft:
        write_scores(draft / SCORES, run)
        _write_results(draft, run)


def rewrite_run(folder: Folder, threshold: float | None = None) -> Run:
    """Writes a run's files again from its saved scores, at a new threshold or at the one that it has."""
    folder = Path(folder)
    if not files.is_half_replaced(folder) and _read_summary(folder)["format_version"] == 1:
        raise lacks_scores()
    with locked(folder):
        files.finish_replacing(folder, last=SUMMARY)
        run = with_scores(folder)
        run = run if threshold is None else run.with_threshold(threshold)
        with files.staged_files(folder, last=SUMMARY) as draft:
            _write_results(draft, run)
    return run


def load_run(folder: Folder) -> Run | EdgesOnlyRun:
    """Opens a saved run. One of format 1 has only `edges` and `summary`."""
    summary = _read_summary(Path(folder))
    name, read = ("edges.csv", read_format_1) if summary["format_version"] == 1 else (SCORES, read_scores)
    with _reading(Path(folder) / name) as path:
        return read(path, summary)


def as_run(source: RunSource) -> Run | EdgesOnlyRun:
    return source if isinstance(source, Run | EdgesOnlyRun) else load_run(source)


def with_scores(source: RunSource) -> Run:
    """The run, for a job that format 1 cannot serve."""
    run = as_run(source)
    if isinstance(run, EdgesOnlyRun):
        raise lacks_scores()
    return run


def _write_results(folder: Path, run: Run) -> None:
    write_edges(folder / "edges.csv", run)
    write_graph(folder / "graph.csv", run)
    write_graphml(folder / "graph.graphml", run)
    write_page(folder / "report.html", run)
    files.write_json(folder / SUMMARY, {"format_version": FORMAT_VERSION} | run.summary | {"num_edges": run.num_edges})


def _identity(summary: dict[str, Any]) -> dict[str, Any]:
    return {key: summary[key] for key in ("format_version", "log_fingerprint", "settings")}


def _read_summary(folder: Path) -> dict[str, Any]:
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
            _check_summary(summary)
    if is_newer:
        raise InputError(
            f"{folder} is a run of format {summary['format_version']}, but this trace-jax reads formats up to "
            f"{FORMAT_VERSION}. Upgrade trace-jax."
        )
    return summary


def _check_summary(summary: dict[str, Any]) -> None:
    """Reads what the calls and the report depend on, so that damage shows now and not as a wrong result."""
    fit, threshold = summary["fit"], summary["threshold"]["value"]
    has_parts = isinstance(summary["settings"], dict) and isinstance(summary["log"], dict)
    has_fit = fit is None or (
        isinstance(fit["learned"], bool) and math.isfinite(fit["frequency_loss"] - fit["validation_loss"])
    )
    if not (has_parts and has_fit and 0 <= threshold < math.inf and summary["log_fingerprint"]):
        raise ValueError("its settings, fit or threshold make no sense")


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except PermissionError:
        raise
    except files.DAMAGE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is missing or damaged ({reason}). Restore it from a copy, or run `trace-jax discover` again."
        ) from error
