"""Reading a table whose rows each start with two names. It may have no header."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from trace_jax.logs.columns import listing, matching
from trace_jax.logs.database import Database, open_database
from trace_jax.logs.formats import OPENERS, open_table
from trace_jax.logs.formats.files import File, Request, Source, as_file, locate
from trace_jax.logs.limits import MAX_CELL_BYTES, MAX_SIDE_ROWS
from trace_jax.logs.table import SKIP_ADVICE, Table
from trace_jax.terminal.errors import InputError


class Layout(NamedTuple):
    """What the table is called, the accepted names of each column, and what its first two columns name."""

    what: str
    columns: tuple[tuple[str, ...], ...]
    subject: str
    foreign_columns: tuple[str, ...] = ()

    def count_known(self, header: list[str]) -> int:
        return sum(bool(matching(header, names)) for names in self.columns)

    def advice(self) -> str:
        return f"Give it the header {','.join(names[0] for names in self.columns)}."


class Pair(NamedTuple):
    """A row. Its number is None where the line that was taken for a header is data."""

    number: int | None
    cells: tuple[str, ...]

    @property
    def names(self) -> tuple[str, str]:
        return self.cells[0], self.cells[1]


class PairTable(NamedTuple):
    """The rows, and the index of each of the log's names, both with look-alike texts made the same."""

    pairs: list[Pair]
    ids: dict[str, int]
    layout: Layout
    table: Table

    def place(self, pair: Pair) -> str:
        row = "The first row" if pair.number is None else self.table.place(pair.number)
        return f"{row} of the {self.layout.what} file"


@contextmanager
def open_pairs(source: Source, layout: Layout, names: Sequence[str]) -> Generator[PairTable]:
    """Rows can be placed for as long as the context is open."""
    source = locate(source, layout.what)
    with open_database(source) as database:
        ids = {key: index for index, key in enumerate(_keys(database, names))}
        try:
            source = as_file(source) if isinstance(source, Path) else source
            table = open_table(database, source, Request(layout.count_known))
            has_header = not isinstance(source, File) or source.suffix in OPENERS
            pairs = _read_pairs(database, table, layout, ids, has_header)
        except InputError as error:
            raise InputError(
                f"The {layout.what} file cannot be used. {str(error).removesuffix(SKIP_ADVICE)}".strip()
            ) from error
        found = PairTable(pairs, ids, layout, table)
        if misfit := next((pair for pair in pairs if not all(pair.cells)), None):
            raise InputError(f"{found.place(misfit)} has a cell that is empty or longer than {MAX_CELL_BYTES:,} bytes.")
        yield found


def _keys(database: Database, names: Sequence[str]) -> list[str]:
    return [key for (key,) in database.rows("SELECT name_key(unnest(?::VARCHAR[]))", list(names))]


def _read_pairs(database: Database, table: Table, layout: Layout, ids: dict[str, int], has_header: bool) -> list[Pair]:
    if foreign := matching(table.header, layout.foreign_columns):
        raise InputError(f"It has the column {table.header[foreign[0]]!r}. Keep only the true edges, and remove that.")
    named = [matching(table.header, names) for names in layout.columns]
    if all(len(columns) == 1 for columns in named):
        return _rows(database, table, [columns[0] for columns in named])
    filled = [column for column, name in enumerate(table.header) if name]
    is_misplaced = any(columns not in ([], [at]) for columns, at in zip(named, filled, strict=False))
    if is_misplaced or len(filled) != len(named):
        raise InputError(f"{layout.advice()} {listing(table.header)}")
    pairs = _rows(database, table, filled)
    top = Pair(None, tuple(_keys(database, [table.header[column] for column in filled])))
    names = {*ids, *(cell for pair in pairs for cell in pair.cells)}
    if has_header or not names.intersection(top.cells):
        return pairs
    if table.has_title:
        raise InputError(f"Its first lines have fewer cells than the later ones. {layout.advice()}")
    return [top, *pairs]


def _rows(database: Database, table: Table, columns: list[int]) -> list[Pair]:
    cells = ", ".join(f"name_key({table.text(column)})" for column in columns)
    with table.explaining_errors():
        rows = database.rows(f"SELECT {table.is_blank}, {cells} FROM {table.rows} LIMIT {MAX_SIDE_ROWS + 1}")
    if len(rows) > MAX_SIDE_ROWS:
        raise InputError(f"It has more rows than the limit of {MAX_SIDE_ROWS:,}.")
    return [Pair(number, row[1:]) for number, row in enumerate(rows) if not row[0]]
