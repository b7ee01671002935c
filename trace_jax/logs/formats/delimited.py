"""CSV and TSV as people save them."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from trace_jax.logs.database import Database, Table, file_arguments, literal
from trace_jax.logs.formats.text import text_blocks
from trace_jax.logs.limits import MAX_HEADER_LINE, MAX_ROW_BYTES
from trace_jax.terminal.errors import InputError

SEPARATORS = ",;\t|"
MAX_HEADER_CHARACTERS = 100_000

# How many of the columns that the caller looks for are among these names.
CountKnown = Callable[[list[str]], int]


class Header(NamedTuple):
    names: list[str]
    separator: str
    line_number: int


def open_delimited(database: Database, path: Path, count_known: CountKnown) -> Table:
    top = top_lines(path)
    header = find_header(top, count_known)
    body = database.scratch / "rows.csv"
    _copy_rows(path, body, header)
    names = [f"c{number}" for number in range(len(header.names))]
    # The dialect is given and short rows are refused: guessing may skip rows, and padding hides an open quote.
    rows = f"""read_csv(
        {file_arguments(body)}, auto_detect = false, header = false, columns = {dict.fromkeys(names, "VARCHAR")},
        delim = {literal(header.separator)}, quote = '"', escape = '"', max_line_size = {MAX_ROW_BYTES}
    )"""
    # DuckDB skips empty lines, unless the table has one column.
    return Table(
        header.names,
        rows,
        [f"coalesce({name}, '')" for name in names],
        lambda row: f"Line {_line_of(body, header, row, count_empty=len(names) == 1)}",
        is_blank=f"clean(concat({', '.join(names)})) = ''",
        has_title=any(line.strip(f"{SEPARATORS} ") for line in top[: header.line_number - 1]),
        explaining_errors=lambda: _explaining_errors(body, header),
    )


def top_lines(path: Path) -> list[str]:
    """The lines among which a header may be, each cut to a length that the csv module takes."""
    lines: list[str] = []
    unfinished = ""
    for _, block in text_blocks(path, cut_after="\n \t"):
        *finished, unfinished = (line[:MAX_HEADER_CHARACTERS] for line in (unfinished + block).split("\n"))
        lines += finished
        if len(lines) >= MAX_HEADER_LINE:
            break
    return [*lines, unfinished][:MAX_HEADER_LINE]


def split_line(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def find_header(lines: list[str], count_known: CountKnown) -> Header:
    """The line, and the separator, that name the most columns. Titles may stand above it."""
    if not "".join(lines).strip():
        raise InputError(f"The file is empty, or its first {MAX_HEADER_LINE} lines are.")
    likeness = {}
    for (number, line), separator in itertools.product(enumerate(lines, 1), SEPARATORS):
        names = split_line(line, separator)
        likeness[number, separator] = count_known(names), sum(map(bool, names))
    number, separator = max(likeness, key=likeness.__getitem__)
    known, filled = likeness[number, separator]
    if known < 2:
        # Below a line that is just as full, a cell that happens to read "event" is data.
        number = next(earlier for earlier in range(1, number + 1) if likeness[earlier, separator][1] >= filled)
    return Header(split_line(lines[number - 1], separator), separator, number)


def _copy_rows(path: Path, body: Path, header: Header) -> None:
    """Empties the header, what is above it, and blank rows of any width. Every row keeps its line number."""
    blank = re.compile(f"\n[ \t\xa0{header.separator}]+(?=\n|\\Z)")
    with body.open("w", encoding="utf-8", newline="") as file:
        for line, block in text_blocks(path):
            if line <= header.line_number:
                *above, block = block.split("\n", header.line_number - line + 1)
                block = block if line + len(above) > header.line_number else ""
                file.write("\n" * len(above))
            file.write(blank.sub("\n", "\n" + block)[1:])


def _line_of(body: Path, header: Header, row: int, *, count_empty: bool) -> int:
    """The line on which a row starts. A quoted cell may span lines."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    with body.open(encoding="utf-8") as file:
        reader = csv.reader(file, delimiter=header.separator, skipinitialspace=True)
        line = 1
        while row or not count_empty:
            cells = next(reader, None)
            row -= bool(cells) or count_empty
            if cells is None or row < 0:
                break
            line = reader.line_num + 1
    return line


@contextmanager
def _explaining_errors(body: Path, header: Header) -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.InvalidInputException as error:
        if not (row := re.search(r"CSV Error on Line: (\d+)", str(error))):
            raise
        line = _line_of(body, header, int(row[1]) - 1, count_empty=True)
        raise InputError(f"Line {line} does not fit its header: {_reason(str(error), header)}") from error


def _reason(message: str, header: Header) -> str:
    if "Maximum line size" in message:
        return f"the row is longer than the limit of {MAX_ROW_BYTES:,} bytes. Check its quotes."
    if found := re.search(r"Expected Number of Columns: \d+ Found: (\d+)", message):
        return (
            f"it has {'more' if int(found[1]) > len(header.names) else 'fewer'} cells than the {len(header.names)} on "
            f"line {header.line_number}. Remove it if it is not an event, and put quotes around any cell that holds "
            f"{header.separator!r}."
        )
    return 'its quotes do not pair up. Close each quoted cell, and write "" for a quote inside one.'
