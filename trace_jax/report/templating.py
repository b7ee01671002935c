"""Filling the HTML templates. Every value is escaped."""

from typing import Any

import jinja2

from trace_jax.report.page_values import shown_files, shown_name
from trace_jax.runs.clock_times import readable, shown_time
from trace_jax.terminal.text import amount, counted


def render(template: str, **values: Any) -> str:
    loader = jinja2.PackageLoader("trace_jax.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"amount": amount, "counted": counted, "name": shown_name, "files": shown_files}
    environment.filters |= {"delay": readable, "moment": shown_time}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}

    def files_in(folder: str) -> str:
        """Joined in the order of their names, and not read as templates."""
        names = (name for name in loader.list_templates() if name.startswith(f"{folder}/"))
        return "\n".join(loader.get_source(environment, name)[0] for name in names)

    return environment.get_template(template).render(files_in=files_in, **values)
