"""The folder that `diff` writes."""

import csv
from pathlib import Path

from trace_jax.changes.result import NO_CHANGE, Change, Changes
from trace_jax.logs import EventLog
from trace_jax.report.templating import render
from trace_jax.storage.files import staged_files, write_json
from trace_jax.terminal.answers import as_plain
from trace_jax.terminal.text import formula_safe

FORMAT_VERSION = 1
SUMMARY = "changes.json"


def write_changes(folder: Path, changes: Changes, before: EventLog, after: EventLog) -> None:
    """The caller holds the folder's claim."""
    with staged_files(folder, last=SUMMARY) as draft:
        with (draft / "changes.csv").open("w", newline="", encoding="utf-8") as file:
            rows = (
                [formula_safe(cell) if isinstance(cell, str) else f"{cell:.10g}" for cell in row]
                for row in changes.changes
            )
            csv.writer(file).writerows([Change._fields, *rows])
        page = render("changes.html", changes=changes, logs={"Before": before, "After": after}, no_change=NO_CHANGE)
        (draft / "report.html").write_text(page, encoding="utf-8")
        write_json(draft / SUMMARY, {"format_version": FORMAT_VERSION} | as_plain(changes))
