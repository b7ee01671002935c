"""report.html: one file that holds its data, styles and scripts."""

import collections
from pathlib import Path

import jinja2

from trace_jax.report.page_data import page_data
from trace_jax.report.page_values import shown_name
from trace_jax.runs.run import Run
from trace_jax.terminal.text import amount, counted

MAX_UNKNOWN_SHOWN = 8
# The edges of earlier runs were called by another test, which the page does not describe.
TWO_TESTS_FORMAT = 3


def write_page(path: Path, run: Run) -> None:
    loader = jinja2.PackageLoader("trace_jax.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"amount": amount, "counted": counted, "name": shown_name}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}

    def files_in(folder: str) -> str:
        """Joined in the order of their names, and not read as templates."""
        names = (name for name in loader.list_templates() if name.startswith(f"{folder}/"))
        return "\n".join(loader.get_source(environment, name)[0] for name in names)

    unknown = collections.Counter(run.summary["log"].get("unknown_events"))
    page = environment.get_template("report.html").render(
        run=run,
        summary=run.summary,
        data=page_data(run),
        log_name=None,
        is_tested_twice=run.summary.get("format_version", TWO_TESTS_FORMAT) >= TWO_TESTS_FORMAT,
        num_unknown=unknown.total(),
        unknown=unknown.most_common(MAX_UNKNOWN_SHOWN),
        files_in=files_in,
    )
    path.write_text(page, encoding="utf-8")
