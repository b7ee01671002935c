"""The `trace-jax` command: arguments and messages only."""

import typer

from trace_jax.cli import log_commands, run_commands
from trace_jax.terminal.exits import plain_errors

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def main() -> None:
    """Find which events cause which in event sequences."""


for command in (*log_commands.COMMANDS, *run_commands.COMMANDS):
    app.command()(plain_errors()(command))
