"""Writing a run's folder: its scores, and all that is made from them."""

from collections.abc import Callable
from pathlib import Path

from trace_jax.report.exports import write_edges, write_graph, write_graphml
from trace_jax.report.page import write_page
from trace_jax.runs.folder import FORMAT_VERSION, MODEL, SCORES, SUMMARY, Folder, load_run, read_summary
from trace_jax.runs.format_1 import lacks_scores
from trace_jax.runs.run import Run
from trace_jax.runs.stored_scores import write_scores
from trace_jax.storage import files
from trace_jax.storage.folder_locks import locked


def write_run(folder: Folder, run: Run, write_model: Callable[[Path], None] | None = None) -> None:
    """Writes every file of a run, or leaves the folder as it was. The caller holds the folder's claim."""
    with files.staged_files(Path(folder), last=SUMMARY) as draft:
        if write_model:
            write_model(draft / MODEL)
        write_scores(draft / SCORES, run)
        _write_results(draft, run)


def rewrite_run(folder: Folder, threshold: float | None = None) -> Run:
    """Writes a run's files again from its saved scores, at a new threshold or at the one that it has."""
    folder = Path(folder)
    if not files.is_half_replaced(folder) and read_summary(folder).get("format_version") == 1:
        raise lacks_scores()
    with locked(folder):
        files.finish_replacing(folder, last=SUMMARY)
        run = load_run(folder)
        run = run if threshold is None else run.with_threshold(threshold)
        with files.staged_files(folder, last=SUMMARY) as draft:
            _write_results(draft, run)
    return run


def _write_results(folder: Path, run: Run) -> None:
    write_edges(folder / "edges.csv", run)
    write_graph(folder / "graph.csv", run)
    write_graphml(folder / "graph.graphml", run)
    write_page(folder / "report.html", run)
    files.write_json(folder / SUMMARY, {"format_version": FORMAT_VERSION, **run.summary, "num_edges": run.num_edges})
