"""The `trace-jax` command: arguments and messages only."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import trace_jax as tj
from trace_jax.storage.cache import cache_compiled_programs
from trace_jax.storage.files import staged
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.exits import plain_errors
from trace_jax.terminal.printable import printable
lazy from trace_jax.logs import describe, description_text
lazy from trace_jax.models.model_folder import describe_model
lazy from trace_jax.report import messages
lazy from trace_jax.report.run_files import rewrite_run
lazy from trace_jax.synthetic.example import example_csv

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


Log = Annotated[Path, Argument(help="CSV, TSV, Parquet, JSON Lines or XES; or .txt with one sequence a line.")]
RunFolder = Annotated[Path, Argument(help="The --out folder of discover.")]
SequenceColumn = Annotated[str | None, Option(help="The column that names each case or device.")]
EventColumns = Annotated[list[str] | None, Option(help="The column of event types. Repeat it to join several.")]
TimeColumn = Annotated[str | None, Option(help="The column that orders the events.")]
TimeUnit = Annotated[str | None, Option(help="The unit of times that are plain numbers.")]
ModelKind = Annotated[
    Literal["order", "rates"] | None, Option(help="Model the order of events, or their times. [default: the better]")
]
MaxLag = Annotated[int | None, Option(min=1, help="How many events back a cause may lie. [default: 6 by order]")]
MaxDelay = Annotated[float | None, Option(help="How long before its effect a cause may lie, in the log's time unit.")]
Links = Annotated[Path | None, Option(help="A CSV of linked sequences, whose events may cause each other's.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Decides the training and the draws.")]


@app.callback()
def main() -> None:
    """Find which events cause which in event sequences."""


@app.command()
def inspect(
    log: Log,
    sequence_column: SequenceColumn = None,
    event_column: EventColumns = None,
    time_column: TimeColumn = None,
    time_unit: TimeUnit = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what is read from a log, and how."""
    with plain_errors():
        events = _read(log, sequence_column, event_column, time_column, time_unit)
        typer.echo(json.dumps(describe(events), indent=1) if as_json else description_text(events))


@app.command()
def fit(
    log: Log,
    out: Annotated[Path, Option(help="A new or empty folder for the model.")],
    sequence_column: SequenceColumn = None,
    event_column: EventColumns = None,
    time_column: TimeColumn = None,
    time_unit: TimeUnit = None,
    model_kind: ModelKind = None,
    max_lag: MaxLag = None,
    max_delay: MaxDelay = None,
    links: Links = None,
    seed: Seed = 0,
) -> None:
    """Train a model on a log, for use with discover --model."""
    with plain_errors():
        events = _read(log, sequence_column, event_column, time_column, time_unit)
        typer.echo(messages.about_log(events))
        cache_compiled_programs()
        fitted = tj.fit(
            events, out, model_kind=model_kind, max_lag=max_lag, max_delay=max_delay, links=links, seed=seed
        )
        typer.echo(messages.about_fit(describe_model(fitted.models[0], fitted.why)))
        typer.echo(f"Saved the model in {printable(str(out))}.")


@app.command()
def discover(
    log: Log,
    out: Annotated[Path, Option(help="A new or empty folder for the report, the graph and the edges.")],
    model: Annotated[Path | None, Option(help="The --out folder of fit. Without it, a model is fitted first.")] = None,
    sequence_column: SequenceColumn = None,
    event_column: EventColumns = None,
    time_column: TimeColumn = None,
    time_unit: TimeUnit = None,
    model_kind: ModelKind = None,
    max_lag: MaxLag = None,
    max_delay: MaxDelay = None,
    links: Links = None,
    prior: Annotated[Path | None, Option(help="A CSV of cause, effect and rule (forbidden or required).")] = None,
    intervention: Annotated[Literal["atomic", "staircase"], Option(help="staircase is the paper's.")] = "atomic",
    seed: Seed = 0,
) -> None:
    """Find what leads to what in a log, and write a report."""
    with plain_errors():
        events = _read(log, sequence_column, event_column, time_column, time_unit)
        typer.echo(messages.about_log(events))
        cache_compiled_programs()
        options: dict[str, Any] = {"max_lag": max_lag, "max_delay": max_delay, "intervention": intervention}
        run = tj.discover(
            events, out, model=model, model_kind=model_kind, links=links, prior=prior, seed=seed, **options
        )
        typer.echo(messages.about_run(run, out))


@app.command()
def explain(
    run: RunFolder,
    event: Annotated[str | None, Argument(help="An event type.")] = None,
    sequence: Annotated[str | None, Option(help="Rank the root causes in this sequence.")] = None,
    position: Annotated[int | None, Option(help="Explain the one event at this position of the sequence.")] = None,
    span: Annotated[tuple[int, int] | None, Option(help="Only from this first position to this last one.")] = None,
) -> None:
    """Show what leads to an event type, to one event, or to a flood of them."""
    with plain_errors():
        typer.echo(str(tj.explain(run, event, sequence=sequence, position=position, span=span)))


@app.command()
def report(
    run: RunFolder,
    threshold: Annotated[float | None, Option(help="Call the pairs of events whose CMI exceeds this.")] = None,
) -> None:
    """Write a run's files again from its saved scores, with no model call."""
    with plain_errors():
        typer.echo(messages.about_calls(rewrite_run(run, threshold), run))


@app.command()
def score(run: RunFolder, known: Annotated[Path, Argument(help="A CSV of the true edges: cause, effect.")]) -> None:
    """Compare a run with known edges, and select its threshold as the paper does."""
    with plain_errors():
        typer.echo(str(tj.score_run(run, known)))


@app.command()
def example(out: Annotated[Path, Argument(help="A new CSV file.")], seed: Seed = 0) -> None:
    """Write a simulated log of a pumping station's alarms, to try discover on."""
    with plain_errors():
        text = example_csv(seed)
        if out.exists() and out.read_bytes() != text.encode():
            raise InputError(f"{out} already exists. Name a new file.")
        with staged(out) as draft:
            draft.write_bytes(text.encode())


def _read(log: Path, sequence: str | None, event: list[str] | None, time: str | None, unit: str | None) -> Any:
    return tj.read_log(log, sequence_column=sequence, event_column=event or None, time_column=time, time_unit=unit)
