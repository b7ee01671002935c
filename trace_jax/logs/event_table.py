"""From a table of any format to the view `events(row, sequence, event, time)`, with every cell checked."""

from typing import NamedTuple

from trace_jax.logs.columns import Chosen
from trace_jax.logs.database import Database, Table, literal
from trace_jax.logs.event_log import Columns
from trace_jax.logs.limits import MAX_CELL_BYTES, MAX_EVENTS
from trace_jax.terminal.errors import InputError

JOINER = " + "


class Row(NamedTuple):
    number: int
    time: str


class Events(NamedTuple):
    """The loaded events, and what a message about one of them needs."""

    database: Database
    table: Table
    columns: Columns
    has_ends: bool

    def first(self, condition: str) -> Row | None:
        found = self.database.first(f"SELECT row, time FROM events WHERE {condition}")
        return Row(*found) if found else None

    def place(self, row: Row) -> str:
        return self.table.place(row.number)


def load_events(database: Database, table: Table, chosen: Chosen) -> Events:
    sequence, event, time, end = (_joined(table, columns) for columns in chosen)
    # Blank rows stay in the table, so that a row's id is its place in the file.
    with table.explaining_errors():
        database.rows(f"""
            CREATE TABLE loaded AS
            SELECT {sequence} AS sequence, {event} AS event, {time} AS time, {end} AS end_time,
                CASE WHEN {event} = '' THEN {table.is_blank} ELSE false END AS is_blank
            FROM {table.rows}
        """)
    database.rows(
        "CREATE VIEW events AS SELECT rowid AS row, sequence, event, time, end_time FROM loaded WHERE NOT is_blank"
    )
    names = [JOINER.join(table.header[column] for column in columns) for columns in chosen]
    events = Events(database, table, Columns(names[0] or None, names[1], names[2] or None), bool(chosen.end))
    _check_count(database)
    _check_cells(events)
    _check_header_comes_once(events)
    return events


def _joined(table: Table, columns: list[int]) -> str:
    """The cells as one name. It is empty if the first is; later ones may be, as a subcode often is."""
    if len(columns) < 2:
        return table.text(columns[0]) if columns else "''"
    joined = f" || '{JOINER}' || ".join(map(table.text, columns))
    return f"CASE WHEN {table.text(columns[0])} = '' THEN '' ELSE rtrim({joined}) END"


def _check_count(database: Database) -> None:
    [(count,)] = database.rows("SELECT count(*) FROM events")
    if not count:
        raise InputError("The log has a header but no events.")
    if count > MAX_EVENTS:
        raise InputError(f"The log has {count:,} events, and the limit is {MAX_EVENTS:,}. Split it.")


def _check_cells(events: Events) -> None:
    for role in ("event", "sequence", "time"):
        if (name := getattr(events.columns, role)) is None:
            continue
        if row := events.first(f"{role} = ''"):
            raise InputError(f"{events.place(row)} has nothing in the {role} column {name!r}. Fill it in or remove it.")
        if row := events.first(f"{role} IS NULL"):
            raise InputError(
                f"{events.place(row)} has a list, a record or text longer than the limit of {MAX_CELL_BYTES:,} bytes "
                f"in the {role} column {name!r}. Give each event a row, or choose another with --{role}-column."
            )


def _check_header_comes_once(events: Events) -> None:
    """Files that were joined end to end. With one column, a cell that reads like the header may be an event."""
    same = [f"{role} = {literal(name)}" for role, name in events.columns._asdict().items() if name]
    if len(same) > 1 and (row := events.first(" AND ".join(same))):
        raise InputError(f"{events.place(row)} repeats the header. Remove it.")
