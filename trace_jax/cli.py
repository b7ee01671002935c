"""The `trace-jax` command: arguments and messages only."""

import collections
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trace_jax as tj
from trace_jax.errors import TraceError
from trace_jax.files import cache_compiled_programs

if TYPE_CHECKING:
    from trace_jax.discovery import Discovery
    from trace_jax.logs import EventLog

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Find which events cause which in event sequences."""


@app.command()
def discover(
    log: Annotated[Path, typer.Argument(help="A CSV or TSV file with one event a row.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for edges.csv and summary.json.")],
    sequence_column: Annotated[str | None, typer.Option(help="The column that names each case or device.")] = None,
    event_column: Annotated[str | None, typer.Option(help="The column of event types.")] = None,
    time_column: Annotated[str | None, typer.Option(help="The column that orders the events.")] = None,
    max_lag: Annotated[int, typer.Option(min=1, help="How many events back to look for a cause.")] = 6,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the training and the draws.")] = 0,
) -> None:
    """Train on a log, and write which earlier events made each event more or less likely."""
    with plain_errors():
        events = tj.read_log(log, sequence_column=sequence_column, event_column=event_column, time_column=time_column)
        typer.echo(_describe_log(events))
        cache_compiled_programs()
        typer.echo(_describe_run(tj.discover(events, out, max_lag=max_lag, seed=seed), out))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ends a command with the error's message, and no traceback, where the user can remove the cause."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except (TraceError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise SystemExit(1) from error
    except KeyboardInterrupt as interrupt:
        typer.echo("Interrupted.", err=True)
        raise SystemExit(130) from interrupt


def _describe_log(log: "EventLog") -> str:
    sequence, event, time = log.columns
    grouping = f"{len(log.sequences):,} sequences by {sequence!r}" if sequence else "one stream (no --sequence-column)"
    order = f"ordered by {time!r}" if time else "in file order (no --time-column)"
    return f"Read {log.num_events:,} events of {len(log.event_names):,} types from {event!r}: {grouping}, {order}."


def _describe_run(run: "Discovery", out: Path) -> str:
    fit = run.summary["fit"]
    if fit is None:
        lines = ["Every sequence has a single event, so there is no pair to test."]
    else:
        lines = [
            f"Held-out loss: {fit['validation_loss']:.3f} nats an event, against {fit['frequency_loss']:.3f} for the "
            "event frequencies alone." + ("" if fit["learned"] else " The model learned nothing, so it calls nothing.")
        ]
    lines.append(f"Wrote {len(run.edges):,} called pairs to {out / 'edges.csv'}.")
    promoting = collections.Counter((edge.cause, edge.effect) for edge in run.edges if edge.direction == "promotes")
    if promoting:
        lines.append("The most frequent that promote their effect:")
    # repr keeps control characters in a name from reaching the terminal.
    lines += [f"{count:>9,}  {cause!r} -> {effect!r}" for (cause, effect), count in promoting.most_common(8)]
    return "\n".join(lines)
