"""CSV and TSV as people save them."""

import csv
import itertools
import re
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from trace_jax.logs.database import Database, file_arguments, literal
from trace_jax.logs.formats.files import CountKnown, File, Request
from trace_jax.logs.formats.text import text_blocks, top_lines
from trace_jax.logs.limits import MAX_HEADER_LINE, MAX_ROW_BYTES
from trace_jax.logs.table import SKIP_ADVICE, Table
from trace_jax.terminal.errors import InputError

SEPARATORS = ",;\t|"


class Header(NamedTuple):
    names: list[str]
    separator: str
    line_number: int


def open_delimited(database: Database, file: File, request: Request) -> Table:
    top = top_lines(file, 2 * MAX_HEADER_LINE)
    header = _with_unnamed_column(find_header(top[:MAX_HEADER_LINE], request.count_known), top)
    body = database.new_file()
    _copy_rows(file, body, header)
    num_skipped = _empty_misfits(database, body, header) if request.skips_bad_rows else 0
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
        may_repeat_header=True,
        num_skipped=num_skipped,
    )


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


def _with_unnamed_column(header: Header, lines: list[str]) -> Header:
    """Where every row has one cell more: last, as Event Viewer writes its messages, or first, as R numbers its rows."""
    below = (line + "\n" for line in lines[header.line_number :])
    try:
        rows = [row for row in csv.reader(below, delimiter=header.separator) if any(row) and row != header.names]
    except csv.Error:
        return header
    # The last may be cut short.
    rows = rows[:-1] if len(rows) > 2 else rows
    if len(rows) < 2 or any(len(row) != len(header.names) + 1 for row in rows):
        return header
    is_numbered = [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
    if is_numbered and all(row[-1] for row in rows) and not re.search(r"(?i)id|no|nr|row|line|#", header.names[0]):
        return header._replace(names=["", *header.names])
    # A decimal comma, or one in a date, also adds a cell to every row.
    splits_a_number = any(
        all(row[at][-1:].isdigit() and re.fullmatch(r"\d+| \d{4}\b.*", row[at + 1]) for row in rows)
        for at in range(len(header.names))
    )
    is_doubtful = (
        header.separator == "," and splits_a_number and all(re.fullmatch(r"[^a-zA-Z]+", row[-1]) for row in rows)
    )
    return header if is_doubtful else header._replace(names=[*header.names, ""])


def _empty_misfits(database: Database, body: Path, header: Header) -> int:
    """Empties the rows of another width than the header, and counts them. Quotes that do not pair up still stop."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    lines: list[str] = []
    count, width, mended = 0, len(header.names), database.new_file()
    with body.open(encoding="utf-8") as source, mended.open("w", encoding="utf-8", newline="") as target:
        try:
            for cells in csv.reader((lines.append(line) or line for line in source), delimiter=header.separator):  # type: ignore[func-returns-value]
                is_misfit = len(lines) == 1 and bool(cells) and (len(cells) < width or any(cells[width:]))
                target.write("\n" if is_misfit else "".join(lines))
                count += is_misfit
                lines.clear()
        except csv.Error:
            return 0
    mended.replace(body)
    return count


def _copy_rows(source: File, body: Path, header: Header) -> None:
    """Empties the header, what is above it, and blank rows of any width. Every row keeps its line number."""
    blank = re.compile(f"\n[ \t\xa0{header.separator}]+(?=\n|\\Z)")
    with body.open("w", encoding="utf-8", newline="") as file:
        for line, block in text_blocks(source):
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
def _explaining_errors(body: Path, header: Header) -> Generator[None]:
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
            f"{header.separator!r}. {SKIP_ADVICE}"
        )
    return 'its quotes do not pair up. Close each quoted cell, and write "" for a quote inside one.'
