"""From tables of any format to the one table `loaded`, with every cell checked."""

from collections.abc import Iterable

from trace_jax.logs.columns import JOINER, Chosen, Wanted, choose_columns
from trace_jax.logs.database import Database, literal
from trace_jax.logs.formats import about_file
from trace_jax.logs.limits import MAX_CELL_BYTES, MAX_EVENTS
from trace_jax.logs.loaded_rows import COLUMNS, Part, Rows
from trace_jax.logs.other_columns import Sample, complete_columns, time_text
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError

DATA, BLANK, OTHER_HEADER = range(3)
MAX_CELLS_COMPARED = 20


def load_rows(
    database: Database, tables: Iterable[tuple[str, Table]], wanted: Wanted, time_format: str | None, skip: bool
) -> tuple[Rows, Chosen]:
    """Loads each labelled table. Also returns the columns of the first."""
    database.rows(f"CREATE TABLE loaded ({' VARCHAR, '.join(COLUMNS.values())} VARCHAR, kind UTINYINT)")
    parts: list[Part] = []
    choices: list[Chosen] = []
    for label, table in tables:
        with about_file(label), table.explaining_errors():
            chosen, sample = choose_columns(table, wanted), Sample(database, table)
            chosen = complete_columns(table, wanted, chosen, sample, time_format)
            start = parts[-1].stop if parts else 0
            stop = start + _insert(database, table, chosen, sample)
        if stop > MAX_EVENTS:
            raise InputError(f"The log has more events than the limit of {MAX_EVENTS:,}. Split it.")
        if stop > start:
            parts.append(Part(table, label, start, stop))
            choices.append(chosen)
    kinds = database.arrays("SELECT kind FROM loaded")[0]
    if not (kinds == DATA).any():
        raise InputError("The log has a header but no events.")
    rows = Rows(database, parts, _shared_names(parts, choices), skip, kinds == DATA)
    rows.num_skipped = sum(part.table.num_skipped for part in parts)
    if (kinds == OTHER_HEADER).any():
        place = rows.place(int((kinds == OTHER_HEADER).argmax()))
        raise InputError(f"{place} is a header with its columns in another order. Pass the files one by one, unjoined.")
    _check_cells(rows)
    return rows, choices[0]


def _insert(database: Database, table: Table, chosen: Chosen, sample: Sample) -> int:
    """Returns the number of rows."""
    texts = [_joined(table, chosen.sequence), _joined(table, chosen.event)]
    texts += [time_text(table, chosen.time, sample), time_text(table, chosen.end, sample), _joined(table, chosen.state)]
    [(count,)] = database.rows(
        f"INSERT INTO loaded SELECT {', '.join(texts)}, {_kind(table, chosen.event[0])} FROM {table.rows}"
    )
    return count


def _joined(table: Table, columns: list[int]) -> str:
    """The cells as one name. It is empty if the first is; later ones may be, as a subcode often is."""
    if len(columns) < 2:
        return table.text(columns[0]) if columns else "''"
    joined = f" || '{JOINER}' || ".join(map(table.text, columns))
    return f"CASE WHEN {table.text(columns[0])} = '' THEN '' ELSE rtrim({joined}) END"


def _kind(table: Table, event: int) -> str:
    """Files that were joined end to end repeat the header. With one column, a cell that reads like it is an event."""
    named = [column for column, name in enumerate(table.header) if name and table.may_repeat_header]
    named = named[:MAX_CELLS_COMPARED]
    names = ", ".join(literal(table.header[column]) for column in {event, *named})
    same = " AND ".join(f"{table.text(column)} = {literal(table.header[column])}" for column in named)
    moved = " AND ".join(f"{table.text(column)} IN ({names})" for column in named)
    header = f"CASE WHEN {same} THEN {BLANK} WHEN {moved} THEN {OTHER_HEADER} ELSE {DATA} END" if named[1:] else DATA
    return f"""CASE WHEN {table.text(event)} = '' THEN if({table.is_blank}, {BLANK}, {DATA})
        WHEN {table.text(event)} IN ({names}) THEN {header} ELSE {DATA} END"""


def _shared_names(parts: list[Part], choices: list[Chosen]) -> dict[str, str]:
    """Files may call a column by different names, but each must have it. Only ends may be missing."""
    names = [chosen.names(part.table.header) for part, chosen in zip(parts, choices, strict=True)]
    for part, own in zip(parts, names, strict=True):
        for role in ("sequence", "time"):
            if bool(own[role]) != bool(names[0][role]):
                has, lacks = (part, parts[0]) if own[role] else (parts[0], part)
                raise InputError(
                    f"{has.label!r} has a {role} column, but {lacks.label!r} has none. Choose one that both have with "
                    f'--{role}-column, or none with --{role}-column "".'
                )
    return {role: next((own[role] for own in names if own[role]), "") for role in COLUMNS}


def _check_cells(rows: Rows) -> None:
    for role in filter(rows.has, ("event", "sequence", "time", "end")):
        if role != "end":
            rows.reject(rows.values(f"{COLUMNS[role]} IS NOT DISTINCT FROM ''"), role, "which needs a value")
        rows.reject(
            rows.values(f"{COLUMNS[role]} IS NULL"),
            role,
            f"which takes one value of at most {MAX_CELL_BYTES:,} bytes. Give each event a row, or choose another "
            f"column with --{role}-column",
        )
