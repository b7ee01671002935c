"""From a CSV or TSV file to the table `events(row, sequence, event, time)`, with every cell as text."""

import glob
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

from trace_jax.errors import InputError
from trace_jax.logs.columns import Header, choose_columns, find_header
from trace_jax.logs.event_log import Columns

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_HEADER_LINE = 30
MAX_HEADER_CHARACTERS = 100_000

CLEAN = r"CREATE MACRO clean(cell) AS regexp_replace(coalesce(cell, ''), '^[\s\pZ]+|[\s\pZ]+$', '', 'g')"
# The dialect is given and short rows are refused: guessing may skip rows, and padding hides an open quote.
READ_ROWS = """
    read_csv(
        $path, auto_detect = false, header = false, columns = $columns, delim = $separator, quote = '"',
        escape = '"', hive_partitioning = false
    )
"""


def load_events(database: "DuckDBPyConnection", path: Path, scratch: Path, wanted: dict[str, str | None]) -> Columns:
    """Loads every row below the header that is not blank, and returns the columns that it used."""
    import duckdb

    body = scratch / "rows.csv"
    header, columns = _split_off_header(path, body, wanted)
    # Columns go by number, so that no name from the file becomes SQL.
    types = {f"c{number}": "VARCHAR" for number in range(len(header.names))}
    cells = [f"clean(c{header.names.index(name)})" if name else "''" for name in columns]
    try:
        database.execute(
            f"""
            {CLEAN};
            CREATE TABLE events(row, sequence, event, time) AS
            SELECT row_number() OVER (), {", ".join(cells)} FROM {READ_ROWS}
            QUALIFY clean(concat({", ".join(types)})) != ''
            """,
            {"path": glob.escape(str(body)), "columns": types, "separator": header.separator},
        )
    except duckdb.Error as error:
        detail = " | ".join(filter(None, str(error).splitlines()[:3]))[:400]
        raise InputError(
            f"A row of {path} does not fit its header. Check its quotes and separators: {detail!r}"
        ) from error
    _check_rows(database, columns)
    return columns


def first_row(database: "DuckDBPyConnection", condition: str) -> tuple[int, str] | None:
    """The number and the time of the first event that meets the condition."""
    return database.execute(f"SELECT row, time FROM events WHERE {condition} LIMIT 1").fetchone()


def _split_off_header(path: Path, body: Path, wanted: dict[str, str | None]) -> tuple[Header, Columns]:
    """Copies the rows to `body`. Text mode makes mixed line ends alike, which DuckDB would refuse."""
    try:
        with path.open(encoding="utf-8-sig") as source, body.open("w", encoding="utf-8") as target:
            top = list(itertools.islice(iter(lambda: source.readline(MAX_HEADER_CHARACTERS), ""), MAX_HEADER_LINE))
            header = find_header(top, wanted)
            columns = choose_columns(header.names, wanted)
            # Blank lines in the header's place keep DuckDB's line numbers true.
            target.write("\n" * header.line_number)
            rows = itertools.chain(top[header.line_number :], source)
            target.writelines("\n" if line.isspace() else line for line in rows)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in the UTF-8 encoding. Save it as CSV UTF-8.") from error
    return header, columns


def _check_rows(database: "DuckDBPyConnection", columns: Columns) -> None:
    if not first_row(database, "true"):
        raise InputError("The log has a header but no events.")
    for role, name in columns._asdict().items():
        if name and (empty := first_row(database, f"{role} = ''")):
            raise InputError(f"Row {empty[0]} below the header has nothing in the {role} column {name!r}.")
