"""report.html: one file that holds its data, styles and scripts."""

import collections
from pathlib import Path

from trace_jax.report.page_data import page_data
from trace_jax.report.page_incidents import page_incidents
from trace_jax.report.templating import render
from trace_jax.runs.run import Run

MAX_UNKNOWN_SHOWN = 8
# The edges of earlier runs were called by another test, which the page does not describe.
TWO_TESTS_FORMAT = 3


def write_page(path: Path, run: Run) -> None:
    incidents = page_incidents(run)
    unknown = collections.Counter(run.summary["log"].get("unknown_events"))
    page = render(
        "report.html",
        run=run,
        summary=run.summary,
        data=page_data(run) | {"floods": incidents.marks if incidents else []},
        incidents=incidents,
        is_tested_twice=run.summary.get("format_version", TWO_TESTS_FORMAT) >= TWO_TESTS_FORMAT,
        num_unknown=unknown.total(),
        unknown=unknown.most_common(MAX_UNKNOWN_SHOWN),
    )
    path.write_text(page, encoding="utf-8")
