"""What the commands print about a log, a model and a run."""

import collections
from pathlib import Path

import numpy as np

from trace_jax.edges.type_graph import DIRECTIONS
from trace_jax.logs import EventLog
from trace_jax.logs.remarks import remarks
from trace_jax.report.page_edges import distinct_edges
from trace_jax.runs.run import Run
from trace_jax.runs.summary import FitSummary
from trace_jax.terminal.printable import printable

MAX_LISTED = 10


def about_log(log: EventLog) -> str:
    sequence, event, time = log.columns
    count = len(log.sequence_names)
    grouping = f"{count:,} sequences" + f" by {sequence!r}" * bool(sequence) if count > 1 or sequence else "one stream"
    order = f"ordered by {time!r}" if time else "in file order"
    read = f"Read {log.num_events:,} events of {len(log.event_names):,} types from {event!r}: {grouping}, {order}."
    return "\n".join([read, *remarks(log)])


def about_fit(fit: FitSummary | None) -> str:
    if fit is None:
        return "Every sequence has a single event, so there is no pair to test."
    subject = "when events happen" if fit["model"] == "rates" else "the order of events"
    return (
        f"Modelled {subject}: {fit['why']}.\nHeld-out loss: {fit['validation_loss']:.3f} nats an event, against "
        f"{fit['frequency_loss']:.3f} for the event frequencies alone."
        + ("" if fit["learned"] else " The model learned nothing, so it calls nothing.")
    )


def about_run(run: Run, folder: Path) -> str:
    lines = [about_fit(run.summary["fit"])]
    if unknown := collections.Counter(run.summary["log"]["unknown_events"]):
        names = ", ".join(repr(name) for name, _ in unknown.most_common(5)) + ", ..." * (len(unknown) > 5)
        lines.append(
            f"The model never saw {unknown.total():,} of the events, so they are unknown and not tested: {names}."
        )
    return "\n".join([*lines, *_strongest_edges(run), about_calls(run, folder)])


def about_calls(run: Run, folder: Path) -> str:
    return (
        f"Called {run.num_edges:,} pairs of single events above {run.threshold:g} nats; {run.num_undecided():,} pairs "
        f"are undecided, within two standard errors of it.\nOpen {printable(str(folder / 'report.html'))}"
    )


def _strongest_edges(run: Run) -> list[str]:
    called = distinct_edges(run.graph)
    counts = collections.Counter(called.direction.tolist())
    lines = [
        f"Called {len(called.cause):,} edges between types: "
        + ", ".join(f"{counts[d]:,} {d}" for d in DIRECTIONS if d != "displaces")
        + "."
    ]
    (distinct,) = np.nonzero((called.cause != called.effect) & (called.direction == "promotes"))
    for row in distinct[:MAX_LISTED]:
        cause, effect = (printable(run.log.event_names[kind[row]]) for kind in (called.cause, called.effect))
        lines.append(f"  {cause} -> {effect}  (strength {called.strength[row]:.2f}, support {called.support[row]:,})")
    return lines
