"""report.html: one file that holds its data, styles and scripts."""

import collections
from pathlib import Path

import jinja2
import numpy as np

from trace_jax.report.page_data import page_data, shown_name
from trace_jax.runs.run import Run
from trace_jax.terminal.text import amount, counted

SCRIPTS = ("drawing.js", "layout.js", "graph.js", "table.js", "charts.js", "examples.js", "page.js")
MAX_UNKNOWN_SHOWN = 8


def write_page(path: Path, run: Run) -> None:
    loader = jinja2.PackageLoader("trace_jax.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"amount": amount, "counted": counted, "name": shown_name}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    unknown = collections.Counter(run.summary["log"].get("unknown_events"))
    page = environment.get_template("report.html").render(
        run=run,
        summary=run.summary,
        data=page_data(run),
        num_called_edges=int(np.count_nonzero(run.graph.called)),
        num_unknown=unknown.total(),
        unknown=unknown.most_common(MAX_UNKNOWN_SHOWN),
        style=loader.get_source(environment, "report.css")[0],
        script="\n".join(loader.get_source(environment, name)[0] for name in SCRIPTS),
    )
    path.write_text(page, encoding="utf-8")
