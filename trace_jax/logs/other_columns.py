"""The columns that are known by what they hold: times under any name, and the states of a lifecycle."""

import functools
import re

from trace_jax.logs.columns import Chosen, Wanted, matching, plain
from trace_jax.logs.database import Database
from trace_jax.logs.lifecycle import LIFECYCLE, are_states
from trace_jax.logs.table import Table
from trace_jax.logs.times.samples import Kind, fits_format, is_epoch, kind_of_column
from trace_jax.terminal.errors import InputError

MAX_SAMPLED_ROWS, MAX_SAMPLED_CELLS = 200, 20_000
# Other numbers, such as a response time, say nothing of when. Names are matched in their plain form.
NAME_OF_NUMERIC_TIME = re.compile(
    r"\W*(t|ts|epoch|tick|seconds|(event|unix|epoch|log|sim|start)?time(stamp)?|start|begin)"
    r"(\W*(in)?(s|sec|seconds|[muμn]s|millis|min|utc)\W*)?"
)
NAME_OF_ID = re.compile(r".*(id|no|nr|number|key|code|hash|phone|bytes|size)")
START, END = "start|begin|raised?|opened", "end|completed?|completion|finish(ed)?|stop|clear(ed)?|closed"
# A date beside a clock, in a spelling that is not known: it is better refused than passed over.
UNKNOWN_SPELLING = re.compile(r"(?=.*\d{4})(?=.*\d:\d\d)(\S+\s+){0,5}\S+")


class Sample:
    """The cells at the top of a table."""

    def __init__(self, database: Database, table: Table) -> None:
        cells = ", ".join(f"coalesce(left({cell}, 200), '')" for cell in table.cells)
        count = min(MAX_SAMPLED_ROWS, max(MAX_SAMPLED_CELLS // len(table.cells), 10))
        rows = [
            [cell.strip() for cell in row] for row in database.rows(f"SELECT {cells} FROM {table.rows} LIMIT {count}")
        ]
        rows = [row for row in rows if any(row) and row[:2] != table.header[:2]]
        self.size = len(rows)
        self.cells = [[row[column] for row in rows if row[column]] for column in range(len(table.cells))]
        self.kind = functools.cache(self._kind)

    def _kind(self, column: int) -> Kind:
        return kind_of_column(self.cells[column])[0]


def complete_columns(table: Table, wanted: Wanted, chosen: Chosen, sample: Sample, time_format: str | None) -> Chosen:
    header = table.header
    free = [column for column in chosen.unused(header) if sample.cells[column]]
    if wanted.time is None and len(chosen.time) != 1 and "time" not in table.usual_columns:
        rivals = chosen.time or [column for column in free if _holds_times(header[column], column, sample, time_format)]
        chosen = _choose_time(header, wanted, chosen, _without_their_dates(rivals, sample))
    if len(chosen.time) == 1 and not time_format and "time" not in table.usual_columns:
        chosen = chosen._replace(time=_with_date(header, chosen.time[0], free, sample))
    if len(chosen.end) == 1:
        chosen = chosen._replace(end=_named_date(header, chosen.end[0], free) + chosen.end)
    if wanted.end is None and not chosen.end and "state" not in table.usual_columns:
        chosen = _with_state(table, wanted, chosen, sample)
    return chosen


def _holds_times(name: str, column: int, sample: Sample, time_format: str | None) -> bool:
    cells, kind = sample.cells[column], sample.kind(column)
    if 2 * len(cells) < sample.size or (len(set(cells)) == 1 < len(cells) and kind != "date and clock"):
        return False
    if time_format:
        return 2 * sum(fits_format(cell, time_format) for cell in cells) >= len(cells)
    if kind == "number":
        are_epochs = 2 * sum(map(is_epoch, cells)) > len(cells) and not NAME_OF_ID.fullmatch(plain(name))
        return are_epochs or bool(NAME_OF_NUMERIC_TIME.fullmatch(plain(name)))
    if kind == "other":
        return all(UNKNOWN_SPELLING.fullmatch(cell) and cell[:12] != cell[:12].translate(_NO_DIGITS) for cell in cells)
    is_version = kind == "date" and any(re.fullmatch(r"\d\d?\.\d\.\d\d?|\d\.\d\d?\.\d\d?", cell) for cell in cells)
    return not (is_version or NAME_OF_ID.fullmatch(plain(name)) or re.search("duration|elapsed", plain(name)))


_NO_DIGITS = str.maketrans("", "", "0123456789")


def _without_their_dates(rivals: list[int], sample: Sample) -> list[int]:
    """Dates are no rival to the clocks that need them."""
    kinds = set(map(sample.kind, rivals))
    return [column for column in rivals if sample.kind(column) != "date" or "clock" not in kinds]


def is_end_of(end: str, start: str) -> bool:
    """Whether two columns are named as a start and its end."""
    end, start = plain(end), plain(start)
    return bool(re.search(START, start)) and re.sub(START, "", start) == re.sub(END, "", end) != end


def _choose_time(header: list[str], wanted: Wanted, chosen: Chosen, rivals: list[int]) -> Chosen:
    """Of two columns that are named as a start and its end, each gets its role."""
    if len(rivals) == 2:
        for start, end in (rivals, rivals[::-1]):
            if is_end_of(header[end], header[start]):
                return chosen._replace(time=[start], end=[end] if wanted.end is None else chosen.end)
    if len(rivals) > 1:
        raise InputError(
            f"The time column could be {' or '.join(repr(header[column]) for column in rivals[:10])}. Choose with "
            '--time-column, or keep the order of the file with --time-column "".'
        )
    return chosen._replace(time=rivals)


def _with_date(header: list[str], time: int, free: list[int], sample: Sample) -> list[int]:
    """A column of clocks, and before it those that hold their dates."""
    cells = sample.cells[time]
    if sample.kind(time) == "date":
        clocks = [
            column for column in free if re.fullmatch("(.*time|clock|uhrzeit|zeit|heure|hora)", plain(header[column]))
        ]
        return next(([time, clock] for clock in clocks if _is_pair(sample, [time], clock)), [time])
    if sample.kind(time) != "clock" and not all(re.fullmatch(r"\d{1,6}", cell) for cell in cells):
        return [time]
    parts = [
        column for name in ("year", "month", "day", "date") for column in matching(header, [name]) if column in free
    ]
    for dates in (_named_date(header, time, free), parts):
        if dates and _is_pair(sample, dates, time):
            return [*dates, time]
    dates = [column for column in free if sample.kind(column) == "date" and _is_pair(sample, [column], time)]
    if sample.kind(time) != "clock":
        return [time]
    if len(dates) > 1:
        raise InputError(
            f"The dates of {header[time]!r} could be in {' or '.join(repr(header[column]) for column in dates[:10])}. "
            "Pass --time-column twice: for the date, and then for the clock."
        )
    return [*dates, time]


def _named_date(header: list[str], time: int, free: list[int]) -> list[int]:
    """ "Start date" for "Start time"."""
    name = plain(header[time]).replace("time", "date")
    return [column for column in matching(header, [name]) if column in free and column != time][:1]


def _is_pair(sample: Sample, dates: list[int], clock: int) -> bool:
    """Whether the cells make times when they are put together."""
    columns = [
        [cell.zfill(width) for cell in sample.cells[column]] for column, width in _widths(sample, [*dates, clock])
    ]
    texts = [re.sub(MIDNIGHT, "", " ".join(cells[:-1])) + f" {cells[-1]}" for cells in zip(*columns, strict=False)]
    is_clock = sample.kind(clock) == "clock" or _widths(sample, [*dates, clock])[-1][1] > 0
    return is_clock and kind_of_column(texts)[0] == "date and clock"


MIDNIGHT = r"[ T]00:00:00(\.0+)?$"


def _widths(sample: Sample, columns: list[int]) -> list[tuple[int, int]]:
    """Each column with the number of digits that it had before a spreadsheet took the zeros in front, or 0."""

    def width(column: int) -> int:
        longest = max(map(len, sample.cells[column]), default=0)
        if not all(cell.isascii() and cell.isdigit() for cell in sample.cells[column]) or not 3 <= longest <= 6:
            return 0
        return 6 if longest > 4 else 4

    return [(column, width(column)) for column in columns]


def time_text(table: Table, columns: list[int], sample: Sample) -> str:
    """SQL for the cells as one time. It is empty if any is."""
    if len(columns) < 2:
        return table.text(columns[0]) if columns else "''"
    cells = [table.text(column) for column in columns]
    padded = [
        f"repeat('0', {width} - length({cell})) || {cell}"
        for cell, (_, width) in zip(cells, _widths(sample, columns), strict=True)
    ]
    joined = " || ' ' || ".join([f"regexp_replace({padded[0]}, '{MIDNIGHT}', '')", *padded[1:]])
    return f"CASE WHEN '' IN ({', '.join(cells)}) THEN '' ELSE {joined} END"


def _with_state(table: Table, wanted: Wanted, chosen: Chosen, sample: Sample) -> Chosen:
    """A classifier of XES may hold the lifecycle too. Then the rest of it names the event."""
    named = matching(table.header, LIFECYCLE)
    classified = [column for column in chosen.event[1:] if wanted.event is None and column in named]
    columns = sorted(classified + chosen.unused(table.header), key=lambda column: column not in named)
    found = [column for column in columns if are_states(sample.cells[column], is_named=column in named)]
    # Of several, the one that varies: "active" in every row may be the state of something else.
    state = sorted(found, key=lambda column: (column not in named, len(set(sample.cells[column])) == 1))[:1]
    return chosen._replace(state=state, event=[column for column in chosen.event if column not in state])
