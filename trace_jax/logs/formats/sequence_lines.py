"""Text with one sequence a line, and spaces or tabs between its events."""

import csv
import itertools
import re
from pathlib import Path

from trace_jax.logs.database import Database, file_arguments, literal
from trace_jax.logs.formats.delimited import find_header
from trace_jax.logs.formats.files import CountKnown, File
from trace_jax.logs.formats.text import text_blocks
from trace_jax.logs.limits import MAX_EVENTS, MAX_HEADER_LINE
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError

# A clock, a date, a level or a program's name and number.
SIGN_OF_RAW_LOG = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d|\d/\d\d?/\d\d|^\W*(INFO|WARN|ERROR|DEBUG)\b|\w(\[\d+\])?: ")


def looks_like_table(lines: list[str], count_known: CountKnown) -> bool:
    """A header with known names, or else one whose cells never come again, above rows that are just as wide."""
    header = find_header(lines[:MAX_HEADER_LINE], count_known)
    if (known := count_known(header.names)) > 1:
        return True
    below = (line[:1000] for line in lines[header.line_number : 2 * MAX_HEADER_LINE] if line.strip())
    rows = list(csv.reader(below, delimiter=header.separator))
    is_even = bool(rows) and sum(len(row) == len(header.names) for row in rows) >= 0.9 * len(rows)
    has_own_names = len(header.names) > 1 and _is_header(header.names, rows)
    return is_even and (known == 1 or (has_own_names and not any(map(SIGN_OF_RAW_LOG.search, header.names))))


def open_sequence_lines(database: Database, file: File, lines: list[str], label: str) -> Table:
    """Each sequence is named by its line number, after the file's label."""
    body, lines = database.new_file(), [line for line in lines if line.strip()]
    if 2 * sum(bool(SIGN_OF_RAW_LOG.search(line)) for line in lines) > len(lines):
        raise InputError(
            "This looks like a raw log or a table, but has neither a time near the start of each entry nor a header. "
            "Give the times' form with --time-format, or add a header and name its columns."
        )
    words = [line.split() for line in lines]
    is_table = len(words) > 9 and len(set(map(len, words))) == 1 and _is_header(words[0], words[1:])
    if is_table or _has_other_separators(lines) or not _write_one_event_a_line(file, body):
        raise InputError(
            "A .txt log has one sequence a line, with only spaces or tabs between the events. If this is a table "
            "with one event a row, give it a header, put commas or tabs between its cells, and name the column of "
            "event types with --event-column."
        )
    rows = f"""read_csv(
        {file_arguments(body)}, auto_detect = false, header = false, delim = ' ', quote = '', escape = '',
        columns = {{'line': 'VARCHAR', 'name': 'VARCHAR'}}
    )"""
    sequence = f"{literal(label + ':')} || line" if label else "line"
    return Table(["sequence", "event"], rows, [sequence, "name"], lambda row: _place(body, row))


def _is_header(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the names are words that no row has, while the rows do share cells or hold times."""
    cells = [cell.strip() for row in rows for cell in row]
    is_data = len(set(cells)) < 0.8 * len(cells) or any(map(SIGN_OF_RAW_LOG.search, cells))
    return is_data and set(filter(None, names)).isdisjoint(cells) and not any(map(str.isdigit, names))


def _has_other_separators(lines: list[str]) -> bool:
    """Split at spaces, "a,b" would be one event and "a, b" would have the event "a,"."""
    longer = [line for line in lines if len(re.split(r"[,;|\s]+", line.strip())) > 1]
    return bool(longer) and all(re.search("[,;|]", line) for line in longer)


def _write_one_event_a_line(source: File, body: Path) -> bool:
    """Returns whether any sequence has more than one event."""
    any_longer, previous, count = False, 0, 0
    with body.open("w", encoding="utf-8", newline="") as file:
        for first_line, block in text_blocks(source, cut_after="\n \t"):
            for number, line in enumerate(block.split("\n"), first_line):
                if events := line.split():
                    file.write(f"{number} " + f"\n{number} ".join(events) + "\n")
                    any_longer, previous = any_longer or len(events) > 1 or number == previous, number
                    count += len(events)
            if count > MAX_EVENTS:
                raise InputError(f"The file has more events than the limit of {MAX_EVENTS:,}. Split it.")
    return any_longer


def _place(body: Path, row: int) -> str:
    with body.open("rb") as file:
        return f"Line {int(next(itertools.islice(file, row, None)).split()[0])}"
