"""The folder that `discover` writes."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trace_jax.errors import InputError
from trace_jax.files import is_vacant, read_json, write_json
from trace_jax.report.edges import Edge, write_edges

FORMAT_VERSION = 1


def claim_run_folder(folder: Path, identity: dict[str, Any]) -> None:
    """Creates the folder. It refuses one that holds anything but a run of the same log and settings."""
    if is_vacant(folder):
        folder.mkdir(parents=True, exist_ok=True)
        return
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        summary = read_json(folder / "summary.json")
        if summary["format_version"] == FORMAT_VERSION and all(summary[key] == identity[key] for key in identity):
            return
    raise InputError(
        f"{folder} already holds other work: another log, other settings or files that are not ours. "
        "Give --out a new or empty folder."
    )


def write_run(folder: Path, summary: dict[str, Any], edges: Iterable[Edge]) -> None:
    # The summary goes first: it lets the same command claim the folder again after an interruption.
    write_json(folder / "summary.json", {"format_version": FORMAT_VERSION, **summary})
    write_edges(folder / "edges.csv", edges)
