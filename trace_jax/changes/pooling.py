"""Two logs as one, so that a single graph serves both and neither gets an edge by luck alone."""

import dataclasses
from typing import Any

import numpy as np

from trace_jax.logs import EventLog, read_links, read_log
from trace_jax.logs.formats.files import Source
from trace_jax.logs.other_columns import is_end_of
from trace_jax.logs.raw.templates import with_templates
from trace_jax.models.options import LogSource, as_log
from trace_jax.runs.clock_times import has_clock, has_dates, unit_of
from trace_jax.terminal.errors import InputError

WEEK_SECONDS = 7 * 86_400


def read_both(before: LogSource, after: LogSource, columns: dict[str, Any]) -> tuple[EventLog, EventLog]:
    one, other = _with_ends(before, columns), _with_ends(after, columns)
    other = with_templates(other, one.event_names)
    if has_clock(one) != has_clock(other) or unit_of(one) != unit_of(other):
        raise InputError("The two logs' times cannot be compared: they have different units, or only one has times.")
    if set(one.event_names).isdisjoint(other.event_names):
        raise InputError("The two logs share no event type. Check that they come from one system, and --event-column.")
    return one, other


def pooled(before: EventLog, after: EventLog) -> EventLog:
    """The sequences of `before` and then those of `after`, named by their numbers."""
    names = list(dict.fromkeys(before.event_names + after.event_names))
    ids = {name: index for index, name in enumerate(names)}
    events = np.append(before.events, np.array([ids[name] for name in after.event_names], np.int32)[after.events])
    starts = np.append(before.starts, after.starts[1:] + before.num_events)
    log = EventLog(events, starts, names, list(map(str, range(len(starts) - 1))), columns=before.columns)
    if before.times is None or after.times is None:
        return log
    # The time of day and of the week stays, since a log's background follows both.
    shift = 0.0
    if has_dates(before) and has_dates(after):
        shift = (np.datetime64(after.time_origin) - np.datetime64(before.time_origin)) / np.timedelta64(1, "s")
    has_ends = before.durations is not None and after.durations is not None
    return dataclasses.replace(
        log,
        times=np.append(before.times, after.times + shift % WEEK_SECONDS),
        time_unit=unit_of(before),
        durations=np.append(before.durations, after.durations) if has_ends else None,  # type: ignore[arg-type]
    )


def pooled_links(links: Source, before: EventLog, after: EventLog) -> Any:
    """A frame of links in the pooled log's names. None leads from one log to the other."""
    import pandas as pd

    parts = []
    for first, log in ((0, before), (len(before.sequence_names), after)):
        ends = read_links(links, log)
        parts.append(
            np.where(ends < len(log.sequence_names), (ends + first).astype(str), f"{first}:" + ends.astype(str))
        )
    return pd.DataFrame(np.vstack(parts), columns=["device_a", "device_b"])


def _with_ends(source: LogSource, columns: dict[str, Any]) -> EventLog:
    """A column that is named as the end of the chosen start gives the end times."""
    log = as_log(source, columns)
    ends = [name for name in log.unused_columns if is_end_of(name, log.columns.time or "")]
    if len(ends) != 1 or log is source or log.durations is not None or "end_column" in columns or str(source) == "-":
        return log
    return read_log(source, **columns, end_column=ends[0])
