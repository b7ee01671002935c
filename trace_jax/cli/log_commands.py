"""The commands that read a log or write one."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import trace_jax as tj
from trace_jax.cli.printing import AsJson, print_answer
from trace_jax.cli.read_options import Reader, with_read_options
from trace_jax.storage import cache
from trace_jax.storage.files import staged
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.printable import printable
lazy from trace_jax.logs import describe, description_text
lazy from trace_jax.models.model_folder import describe_model
lazy from trace_jax.report import messages
lazy from trace_jax.synthetic.example import example_csv

Log = Annotated[
    list[Path],
    Argument(help="Tables (CSV, Excel, Parquet, JSON, XES) or raw logs: files, a folder, or - for standard input."),
]
ModelKind = Annotated[
    Literal["order", "rates"] | None, Option(help="Model the order of events, or their times. [default: the better]")
]
MaxLag = Annotated[
    int | None, Option(min=1, help="How many events back a cause may lie. [default: as far as the log shows]")
]
MaxDelay = Annotated[float | None, Option(help="How long before its effect a cause may lie, in the log's time unit.")]
Links = Annotated[Path | None, Option(help="A CSV of linked sequences, whose events may cause each other's.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Decides the training and the draws.")]


@with_read_options
def inspect(read: Reader, log: Log, as_json: AsJson = False) -> None:
    """Show what is read from a log, and how."""
    events = read(log)
    print_answer(describe(events) if as_json else description_text(events), as_json)


@with_read_options
def fit(
    read: Reader,
    log: Log,
    out: Annotated[Path, Option(help="A new or empty folder for the model.")],
    model_kind: ModelKind = None,
    max_lag: MaxLag = None,
    max_delay: MaxDelay = None,
    links: Links = None,
    seed: Seed = 0,
) -> None:
    """Train a model on a log, for use with discover --model."""
    events = read(log)
    typer.echo(messages.about_log(events))
    cache.cache_compiled_programs()
    fitted = tj.fit(events, out, model_kind=model_kind, max_lag=max_lag, max_delay=max_delay, links=links, seed=seed)
    typer.echo(messages.about_fit(describe_model(fitted.models[0], fitted.why)))
    typer.echo(f"Saved the model in {printable(str(out))}.")


@with_read_options
def discover(
    read: Reader,
    log: Log,
    out: Annotated[Path, Option(help="A new or empty folder for the report, the graph and the edges.")],
    model: Annotated[
        Path | None, Option(help="The --out folder of fit or of discover. Without it, a model is fitted first.")
    ] = None,
    model_kind: ModelKind = None,
    max_lag: MaxLag = None,
    max_delay: MaxDelay = None,
    links: Links = None,
    prior: Annotated[Path | None, Option(help="A CSV of cause, effect and rule (forbidden or required).")] = None,
    intervention: Annotated[Literal["atomic", "staircase"], Option(help="staircase is the paper's.")] = "atomic",
    seed: Seed = 0,
) -> None:
    """Find what leads to what in a log, and write a report."""
    events = read(log)
    typer.echo(messages.about_log(events))
    cache.cache_compiled_programs()
    options: dict[str, Any] = {"max_lag": max_lag, "max_delay": max_delay, "intervention": intervention}
    run = tj.discover(events, out, model=model, model_kind=model_kind, links=links, prior=prior, seed=seed, **options)
    typer.echo(messages.about_run(run, out))


@with_read_options
def diff(
    read: Reader,
    before: Annotated[Path, Argument(help="The log of the time when all was well: a file or a folder.")],
    after: Annotated[Path, Argument(help="The log to compare with it.")],
    out: Annotated[Path | None, Option(help="A new or empty folder for changes.csv and a report.")] = None,
    links: Links = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Rank the steps that became slower, faster, new, missing, stronger or weaker."""
    cache.cache_compiled_programs()
    print_answer(tj.diff(before, after, out, links=links, seed=seed, **read.keywords), as_json)
    if out and not as_json:
        typer.echo(f"\nOpen {printable(str(out / 'report.html'))}")


def example(out: Annotated[Path, Argument(help="A new CSV file.")], seed: Seed = 0) -> None:
    """Write a simulated log of a pumping station's alarms, to try discover on."""
    text = example_csv(seed)
    if out.exists() and out.read_bytes() != text.encode():
        raise InputError(f"{out} already exists. Name a new file.")
    with staged(out) as draft:
        draft.write_bytes(text.encode())


COMMANDS = example, inspect, fit, discover, diff
