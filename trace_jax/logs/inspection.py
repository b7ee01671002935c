"""What was read, and how."""

from typing import Any

import numpy as np

from trace_jax.logs.event_log import EventLog
from trace_jax.logs.remarks import count_duplicates, count_wild_times, remarks
from trace_jax.logs.times import ORDER_ONLY
from trace_jax.terminal.printable import printable

MAX_LISTED = 20
MAX_NAME_WIDTH = 80


def describe(log: EventLog) -> dict[str, Any]:
    """The log's counts, columns and times, ready for JSON. `event_counts` has the most frequent type first."""
    counts, lengths = np.bincount(log.events, minlength=len(log.event_names)), np.diff(log.starts)
    return {
        "num_events": log.num_events,
        "num_sequences": len(log.sequence_names),
        "num_event_types": len(log.event_names),
        "columns": log.columns._asdict(),
        "unused_columns": list(log.unused_columns),
        "sequence_lengths": {"min": int(lengths.min()), "median": float(np.median(lengths)), "max": int(lengths.max())},
        "time_unit": log.time_unit,
        "time_origin": log.time_origin,
        "time_span": None if log.times is None else float(np.ptp(log.times)),
        "tied_share": None if log.times is None else _tied_share(log.times, log.starts),
        "files": list(log.file_names),
        **log.reading._asdict(),
        "num_duplicates": count_duplicates(log),
        "num_wild_times": count_wild_times(log),
        "event_counts": {log.event_names[event]: int(counts[event]) for event in np.argsort(-counts, kind="stable")},
    }


def _tied_share(times: np.ndarray, starts: np.ndarray) -> float:
    """The share of events that have the time of another in their sequence."""
    ties_previous = np.concatenate([[False], times[1:] == times[:-1], [False]])
    ties_previous[starts] = False
    return float(np.mean(ties_previous[:-1] | ties_previous[1:]))


def description_text(log: EventLog) -> str:
    """`describe` as plain text that is safe to print. It is not markup."""
    facts = describe(log)
    lengths = facts["sequence_lengths"]
    rows = {
        "Events": f"{facts['num_events']:,}",
        "Event types": f"{facts['num_event_types']:,}",
        "Sequences": f"{facts['num_sequences']:,}",
        "Sequence lengths": f"{lengths['min']:,} to {lengths['max']:,}, median {lengths['median']:,.10g}",
        "Sequence column": log.columns.sequence or "none: the log is one stream",
        "Event column": log.columns.event,
        "Time column": log.columns.time or "none: file order holds",
        **({"End column": log.reading.end_column} if log.reading.end_column else {}),
        **_time_rows(facts),
        "Unused columns": ", ".join(log.unused_columns) or "none",
    }
    lines = [f"{label:<18}{value}" for label, value in rows.items()]
    return "\n".join(map(printable, [*lines, *remarks(log), "", *_count_lines(facts)]))


def _time_rows(facts: dict[str, Any]) -> dict[str, str]:
    span, unit = facts["time_span"], facts["time_unit"]
    if span is None:
        return {}
    if unit == ORDER_ONLY:
        text = "unknown: the dates could be day first or month first, so only their order is used"
    else:
        origin = facts["time_origin"] or "a date that could be day first or month first"
        days = f" ({span / 86_400:,.1f} days)" if unit == "s" and span >= 86_400 else ""
        text = f"{span:,.12g} {unit or 'units (name them with --time-unit)'}{days}, from {origin}"
    tied = f"{facts['tied_share']:.1%} have the time of another in their sequence"
    return {"Times read as": facts["time_form"] or "given", "Time span": text, "Tied events": tied}


def _count_lines(facts: dict[str, Any]) -> list[str]:
    counts = list(facts["event_counts"].items())
    lines = [f"{'count':>11}  {'share':>6}  event type"]
    for name, count in counts[:MAX_LISTED]:
        shown = name if len(name) <= MAX_NAME_WIDTH else name[: MAX_NAME_WIDTH - 1] + "…"
        lines.append(f"{count:>11,}  {count / facts['num_events']:>6.1%}  {shown}")
    if len(counts) > MAX_LISTED:
        lines.append(f"{'':>21}and {len(counts) - MAX_LISTED:,} more, which --json lists")
    return lines
