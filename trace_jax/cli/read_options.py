"""The options of every command that reads a log."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

import trace_jax as tj

type Reader = functools.partial[Any]

# Each is a keyword of `read_log`.
OPTIONS = {
    "sequence_column": Annotated[list[str] | None, Option(help="The column that names each case or device.")],
    "event_column": Annotated[list[str] | None, Option(help="The column of event types. Repeat it to join several.")],
    "time_column": Annotated[list[str] | None, Option(help="The column of times. Repeat it for a date and a clock.")],
    "end_column": Annotated[list[str] | None, Option(help="The column that says when each event ended.")],
    "time_unit": Annotated[str | None, Option(help="The unit of times that are plain numbers.")],
    "time_format": Annotated[str | None, Option(help="The form of the times, such as '%d.%m.%Y %H:%M'.")],
    "time_zone": Annotated[str | None, Option(help="The zone of times that give none, such as Europe/Berlin.")],
    "year": Annotated[int | None, Option(help="The year in which a log starts, if its dates have none.")],
    "encoding": Annotated[str | None, Option(help="The text's encoding, such as cp1252. [default: UTF-8]")],
    "skip_bad_rows": Annotated[bool | None, Option("--skip-bad-rows", help="Leave out bad rows, and count them.")],
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options in place of the command's first parameter, which gets `read_log` with them filled in."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: value for name in OPTIONS if (value := arguments.pop(name)) is not None}
        command(functools.partial(tj.read_log, **given), **arguments)

    own = list(inspect.signature(command).parameters.values())[1:]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return run
