"""The `trace-jax` command: arguments and messages only."""

from typing import Any

import typer
from typer.core import TyperCommand

from trace_jax.cli import log_commands, run_commands
from trace_jax.terminal.exits import plain_errors

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class StrictCommand(TyperCommand):
    """Refuses an option with one value that is given twice. Typer would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise typer.BadParameter("it is given twice, and takes one value.", ctx, option)
        return super().parse_args(ctx, args)


@app.callback()
def main() -> None:
    """Find which events cause which in event sequences."""


for command in (*log_commands.COMMANDS, *run_commands.COMMANDS):
    app.command(cls=StrictCommand)(plain_errors()(command))
