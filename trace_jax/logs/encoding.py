"""Numbering the names and sorting the events, both in DuckDB."""

import dataclasses
import re
from typing import Any

import numpy as np

from trace_jax.logs.database import Database
from trace_jax.logs.event_log import EventLog
from trace_jax.logs.event_table import Events
from trace_jax.logs.limits import MAX_EVENT_TYPES
from trace_jax.logs.times import ORDER_ONLY, Reading, choose_reading
from trace_jax.terminal.errors import InputError

# In a log of at least this many events, a column in which nearly every value is new holds ids.
MIN_EVENTS_TO_TELL_IDS = 100
MAX_SHARE_OF_NEW_VALUES = 0.95


def encode(events: Events, time_unit: str | None) -> EventLog:
    database = events.database
    _check_event_types(events)
    event_names, sequence_names = _number_names(database, "event"), _number_names(database, "sequence")
    reading = choose_reading(events, has_unit=time_unit is not None) if events.columns.time else None
    _check_unit(reading, time_unit)
    duration = _duration(events, reading) if events.has_ends else "NULL"
    database.rows(f"""
        CREATE TABLE encoded AS
        SELECT row, s.id AS sequence_id, e.id AS event_id, {reading.sql if reading else 0} AS moment,
            {duration} AS duration
        FROM events JOIN event_ids e ON e.cell = event JOIN sequence_ids s ON s.cell = sequence;
        DROP VIEW events; DROP TABLE loaded
    """)
    counts = _arrays(database, "SELECT count(*) AS count FROM encoded GROUP BY sequence_id ORDER BY sequence_id")
    [(origin,)] = database.rows("SELECT min(moment) FROM encoded")
    # The origin comes off before rounding, so that nanoseconds since 1970 keep their last digits.
    times = ", (moment - (SELECT min(moment) FROM encoded))::DOUBLE AS time" if reading else ""
    times += ", coalesce(duration::DOUBLE, 'NaN') AS duration" * events.has_ends
    arrays = _arrays(database, f"SELECT event_id{times} FROM encoded ORDER BY sequence_id, moment, row")
    starts = np.concatenate([[0], np.cumsum(counts["count"])])
    log = EventLog(arrays["event_id"], starts, event_names, sequence_names, columns=events.columns)
    if reading and events.has_ends:
        log = dataclasses.replace(log, durations=arrays["duration"] / (1 if reading.kind == "number" else 1e6))
    return _with_times(log, arrays["time"], origin, reading, time_unit) if reading else log


def _duration(events: Events, reading: Reading | None) -> str:
    if not reading or reading.kind == "order":
        raise InputError("--end-column needs a time column (--time-column) of numbers or unambiguous dates.")
    end = re.sub(r"\btime\b", "end_time", reading.sql)
    duration = f"({end}) - ({reading.sql})"
    if row := events.first(f"end_time IS DISTINCT FROM '' AND NOT coalesce({duration} >= 0, false)"):
        raise InputError(f"{events.place(row)} has an end that is no time, or lies before its start.")
    return duration


def _arrays(database: Database, query: str) -> dict[str, np.ndarray]:
    return {name: np.asarray(array) for name, array in database.connection.execute(query).fetchnumpy().items()}


def _check_event_types(events: Events) -> None:
    [(num_events, num_types)] = events.database.rows("""
        SELECT sum(count), count(DISTINCT name_key(event)) FROM (SELECT event, count(*) AS count FROM events GROUP BY 1)
    """)
    found = f"The column {events.columns.event!r} has {num_types:,} different values in {num_events:,} events"
    advice = "It seems to hold unique ids or free text. Choose the column of event types with --event-column."
    if num_types > MAX_EVENT_TYPES:
        raise InputError(f"{found}, and the limit is {MAX_EVENT_TYPES:,} event types. {advice}")
    if num_events >= MIN_EVENTS_TO_TELL_IDS and num_types > MAX_SHARE_OF_NEW_VALUES * num_events:
        raise InputError(f"{found}. {advice}")


def _number_names(database: Database, role: str) -> list[str]:
    """Numbers the names in sorted order. A name stays as typed, unless it was typed in several ways."""
    database.rows(f"""
        CREATE TABLE {role}_ids AS
        SELECT cell, key, (dense_rank() OVER (ORDER BY try_cast(key AS BIGINT), key) - 1)::INTEGER AS id
        FROM (SELECT cell, name_key(cell) AS key FROM (SELECT DISTINCT {role} AS cell FROM events))
    """)
    names = f"SELECT if(count(*) = 1, min(cell), min(key)) AS name FROM {role}_ids GROUP BY id ORDER BY id"
    return _arrays(database, names)["name"].tolist()


def _check_unit(reading: Reading | None, time_unit: str | None) -> None:
    if time_unit is None or (reading and (reading.kind == "number" or time_unit == "s")):
        return
    found = "the times are dates" if reading else "the log has no time column (--time-column)"
    raise InputError(f"--time-unit names the unit of times that are plain numbers, but {found}. Leave it out.")


def _with_times(log: EventLog, times: np.ndarray, origin: Any, reading: Reading, unit: str | None) -> EventLog:
    if reading.kind == "order":
        return dataclasses.replace(log, times=times, time_unit=ORDER_ONLY)
    if reading.kind == "number":
        number = f"{origin:f}".rstrip("0").removesuffix(".")
        return dataclasses.replace(log, times=times, time_unit=unit, time_origin=number)
    date = str(np.datetime64(origin, "us")).removesuffix(".000000")
    return dataclasses.replace(
        log, times=times / 1e6, time_unit="s", time_origin=date if reading.kind == "date" else None
    )
