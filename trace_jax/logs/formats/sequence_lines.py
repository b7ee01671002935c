"""Text with one sequence a line, and spaces or tabs between its events."""

import itertools
import re
from pathlib import Path

from trace_jax.logs.database import Database, Table, file_arguments
from trace_jax.logs.formats.delimited import CountKnown, find_header, split_line, top_lines
from trace_jax.logs.formats.text import text_blocks
from trace_jax.logs.limits import MAX_EVENTS
from trace_jax.terminal.errors import InputError


def looks_like_table(path: Path, count_known: CountKnown) -> bool:
    """Spreadsheets save tables as .txt too: a header with standard names, and rows that are just as wide."""
    lines = top_lines(path)
    header = find_header(lines, count_known)
    widths = {len(split_line(line, header.separator)) for line in lines[header.line_number :] if line.strip()}
    known = count_known(header.names)
    return known > 1 or (known == 1 and widths == {len(header.names)})


def open_sequence_lines(database: Database, path: Path) -> Table:
    """Each sequence is named by its line number."""
    body = database.scratch / "rows.txt"
    if _has_other_separators(top_lines(path)) or not _write_one_event_a_line(path, body):
        raise InputError(
            "A .txt log has one sequence a line, with only spaces or tabs between the events. If this is a table "
            "with one event a row, give it a header and name the column of event types with --event-column."
        )
    rows = f"""read_csv(
        {file_arguments(body)}, auto_detect = false, header = false, delim = ' ', quote = '', escape = '',
        columns = {{'line': 'VARCHAR', 'name': 'VARCHAR'}}
    )"""
    return Table(["sequence", "event"], rows, ["line", "name"], lambda row: _place(body, row))


def _has_other_separators(lines: list[str]) -> bool:
    """Split at spaces, "a,b" would be one event and "a, b" would have the event "a,"."""
    longer = [line for line in lines if len(re.split(r"[,;|\s]+", line.strip())) > 1]
    return bool(longer) and all(re.search("[,;|]", line) for line in longer)


def _write_one_event_a_line(path: Path, body: Path) -> bool:
    """Returns whether any sequence has more than one event."""
    any_longer, previous, count = False, 0, 0
    with body.open("w", encoding="utf-8", newline="") as file:
        for first_line, block in text_blocks(path, cut_after="\n \t"):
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
