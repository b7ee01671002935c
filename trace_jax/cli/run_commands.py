"""The commands that read a saved run."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import trace_jax as tj
from trace_jax.cli.printing import AsJson, print_answer
lazy from trace_jax.report import messages
lazy from trace_jax.report.run_files import rewrite_run

RunFolder = Annotated[Path, Argument(help="The --out folder of discover.")]


def explain(
    run: RunFolder,
    event: Annotated[str | None, Argument(help="An event type, or a pattern such as 'ERROR*'.")] = None,
    sequence: Annotated[str | None, Option(help="Rank the root causes in this sequence.")] = None,
    position: Annotated[int | None, Option(help="Explain the one event at this position of the sequence.")] = None,
    span: Annotated[tuple[int, int] | None, Option(help="Only from this first position to this last one.")] = None,
    start: Annotated[str | None, Option("--from", help="Rank the roots of all the alarms from this time on.")] = None,
    end: Annotated[str | None, Option("--to", help="Only up to this time.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what leads to an event type, to one event, or to a flood of them."""
    print_answer(tj.explain(run, event, sequence=sequence, position=position, span=span, start=start, end=end), as_json)


def floods(
    run: RunFolder,
    window: Annotated[
        float | None, Option(help="A length in the log's time unit. [default: 10 minutes or less]")
    ] = None,
    limit: Annotated[float | None, Option(help="A flood has more alarms in a window. [default: 10 or more]")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the times when alarms flooded, and what started each flood."""
    print_answer(tj.floods(run, window=window, limit=limit), as_json)


def suppress(run: RunFolder, as_json: AsJson = False) -> None:
    """Suggest rules that hide the alarms which only follow from others."""
    print_answer(tj.suppress(run), as_json)


def report(
    run: RunFolder,
    threshold: Annotated[float | None, Option(help="Call the pairs of events whose CMI exceeds this.")] = None,
) -> None:
    """Write a run's files again from its saved scores, with no model call."""
    typer.echo(messages.about_calls(rewrite_run(run, threshold), run))


def score(run: RunFolder, known: Annotated[Path, Argument(help="A CSV of the true edges: cause, effect.")]) -> None:
    """Compare a run with known edges, and select its threshold as the paper does."""
    typer.echo(str(tj.score_run(run, known)))


COMMANDS = explain, floods, suppress, report, score
