"""A raw log as a table: a row for each entry, with its time, its fields and its message."""

from array import array

from trace_jax.logs.database import Database, file_arguments, literal
from trace_jax.logs.formats.files import File
from trace_jax.logs.formats.text import text_blocks
from trace_jax.logs.limits import MAX_MESSAGE_CHARACTERS
from trace_jax.logs.raw.layouts import MAX_HEADER_CHARACTERS, Layout, plain_text
from trace_jax.logs.raw.templates import masked_sql, request_sql
from trace_jax.logs.table import Table

TEMPLATE = "template"
SEPARATOR = "\x1f"


def open_raw(database: Database, file: File, layout: Layout) -> Table:
    """A line with no time of its own, as in a stack trace, belongs to the entry above it, and adds nothing to it."""
    body, lines, num_continued = database.new_file(), array("q"), 0
    with body.open("w", encoding="utf-8", newline="") as target:
        for first, block in text_blocks(file, clips_lines=True):
            for number, line in enumerate(plain_text(block).split("\n"), first):
                if entry := layout.entry.match(line, 0, MAX_HEADER_CHARACTERS + MAX_MESSAGE_CHARACTERS):
                    target.write(SEPARATOR.join(entry.groups("")) + "\n")
                    lines.append(number)
                else:
                    num_continued += bool(line.strip())
    groups = list(layout.entry.groupindex)
    rows = f"""read_csv(
        {file_arguments(body)}, auto_detect = false, header = false, delim = {literal(SEPARATOR)}, quote = '',
        escape = '', columns = {dict.fromkeys(groups, "VARCHAR")}
    )"""
    cells = {name.replace("_", " "): f"coalesce(\"{name}\", '')" for name in groups}
    message = cells.pop("message", None)
    cells[TEMPLATE] = masked_sql(message) if message else request_sql(cells.pop("request"))
    if layout.is_klog:
        months = [*"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()]  # noqa: SIM905
        cells["time"], cells["level"] = (
            f"coalesce({months}[time[:2]::INT] || ' ' || time[3:], time)",
            cells.pop("prefix"),
        )
    if "prefix" in cells and not database.first(f"FROM (FROM {rows} LIMIT 100) WHERE regexp_matches(prefix, '\\w')"):
        del cells["prefix"]
    cells["file"] = literal(file.name)
    usual = {"event": [TEMPLATE], "time": ["time"], "sequence": ["host"] * ("host" in cells), "state": []}
    table = Table(list(cells), rows, list(cells.values()), lambda row: f"Line {lines[row]}")
    return table._replace(usual_columns=usual, messages=TEMPLATE, num_continued=num_continued)
