"""From the loaded rows to the log's arrays: numbered, sorted, and with lifecycles joined."""

import dataclasses

import numpy as np

from trace_jax.logs.columns import matching
from trace_jax.logs.event_log import Columns, EventLog, Reading, elapsed
from trace_jax.logs.lifecycle import LIFECYCLE, Joined, join_lifecycles, state_of
from trace_jax.logs.limits import MAX_EVENT_TYPES
from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.result import ORDER_ONLY, Times
from trace_jax.terminal.errors import InputError

# In a log of at least this many events, a column in which nearly every value is new holds ids.
MIN_EVENTS_TO_TELL_IDS = 100
MAX_SHARE_OF_NEW_VALUES = 0.95


def check_event_types(rows: Rows) -> None:
    """It comes before the names are fetched, which a column of ids would make slow."""
    [(num_types,)] = rows.database.rows(
        "SELECT count(DISTINCT name_key(event)) FROM (SELECT DISTINCT event FROM loaded WHERE event != '' AND kind = 0)"
    )
    num_events = int(rows.is_kept.sum())
    found = f"The column {rows.names['event']!r} has {num_types:,} different values in {num_events:,} events"
    advice = "It seems to hold unique ids or free text. Choose the column of event types with --event-column."
    if num_types > MAX_EVENT_TYPES:
        raise InputError(f"{found}, and the limit is {MAX_EVENT_TYPES:,} event types. {advice}")
    if num_events >= MIN_EVENTS_TO_TELL_IDS and num_types > MAX_SHARE_OF_NEW_VALUES * num_events:
        raise InputError(f"{found}. {advice}")


def assemble(rows: Rows, times: Times | None) -> EventLog:
    events, sequences = rows.numbered("event"), rows.sequences
    order = rows.oldest_first(times.keys) if times else np.flatnonzero(rows.is_kept)
    order = order[np.lexsort([times.keys[order], sequences[order]] if times else [sequences[order]])]
    joined = _join(rows, order, events) if rows.has("state") else None
    kept = order[joined.stays] if joined else order

    event_ids, event_names = _without_gaps(events[kept], rows.names_of("event"))
    sequence_ids, sequence_names = _without_gaps(sequences[kept], rows.names_of("sequence"))
    starts = np.concatenate([[0], np.cumsum(np.bincount(sequence_ids))])
    columns = Columns(rows.names["sequence"] or None, rows.names["event"], rows.names["time"] or None)
    reading = _reading(rows, times, joined)
    log = EventLog(event_ids, starts, event_names, sequence_names, columns=columns, reading=reading)
    if not times:
        return log
    values, origin = times.since(int(kept[times.keys[kept].argmin()]))
    durations = None if times.durations is None else times.durations[kept]
    if joined and times.unit != ORDER_ONLY:
        ends = joined.ends[joined.stays]
        durations = np.where(ends >= 0, elapsed(values[order], np.flatnonzero(joined.stays), ends), np.nan)
    return dataclasses.replace(log, times=values[kept], time_unit=times.unit, time_origin=origin, durations=durations)


def _join(rows: Rows, order: np.ndarray, events: np.ndarray) -> Joined | None:
    ids = rows.numbered("state")[order]
    states = np.array([state_of(name) for name in rows.names_of("state")], np.int8)[ids]
    groups = rows.sequences[order].astype(np.int64) * (int(events.max()) + 1) + events[order]
    return join_lifecycles(states, groups, is_named=bool(matching([rows.names["state"]], LIFECYCLE)))


def _without_gaps(ids: np.ndarray, names: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Drops the names that only rows which were left out had."""
    is_used = np.bincount(ids, minlength=len(names)) > 0
    return (np.cumsum(is_used, dtype=np.int32) - 1)[ids], names[is_used].tolist()


def _reading(rows: Rows, times: Times | None, joined: Joined | None) -> Reading:
    return Reading(
        time_form=times.form if times else None,
        newest_first=rows.is_newest_first,
        end_column=rows.names["end"] or None,
        state_column=rows.names["state"] if joined else None,
        num_joined_rows=int((~joined.stays).sum()) - joined.num_stray if joined else 0,
        num_stray_clears=joined.num_stray if joined else 0,
        num_continued_lines=sum(part.table.num_continued for part in rows.parts),
        num_skipped_rows=rows.num_skipped,
    )
