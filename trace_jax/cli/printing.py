"""Printing a command's answer, for a person or for a program."""

import json
from typing import Annotated, Any

import typer

from trace_jax.terminal.answers import as_plain

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def print_answer(answer: Any, as_json: bool) -> None:
    typer.echo(json.dumps(as_plain(answer), indent=1) if as_json else str(answer))
