"""Every format gives the log that sorting its rows in Python gives, and damage never gives a traceback."""

import contextlib
import csv
import datetime as dt
import io
import json
import random
import subprocess
import sys
import zipfile
from xml.sax.saxutils import quoteattr

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from trace_jax.logs import read_log
from trace_jax.terminal.errors import InputError

NAMES = ["NA", "null", "007", "7", "0", "1e3", "#1", "it's", "警報", 'say "x", twice', "a\nb", "<&>", "=1", "\\", "[1]"]
HEADER = ["case:concept:name", "concept:name", "time:timestamp"]
START = dt.datetime(2024, 3, 31, tzinfo=dt.UTC)


def random_rows(seed, count=60):
    rng = random.Random(seed)
    zones = [dt.timezone(dt.timedelta(minutes=minutes)) for minutes in (0, 120, -210)]
    times = [(START + dt.timedelta(milliseconds=rng.randrange(10**8))) for _ in range(6)]
    return [
        (rng.choice(NAMES), rng.choice(NAMES), rng.choice(times).astimezone(rng.choice(zones))) for _ in range(count)
    ]


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([HEADER, *rows])
    return text.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in rows)


def as_objects(rows):
    return [dict(zip(HEADER, map(str, row), strict=True)) for row in rows]


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([str(cell) if getattr(cell, "tzinfo", None) else cell for cell in row])
        for cell in (cell for row in sheet.rows for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(content := io.BytesIO())
    return content.getvalue()


def attribute(key, value):
    return f"<string key={quoteattr(key)} value={quoteattr(str(value))}/>"


def event(name, inside=""):
    return f"<event>{attribute('concept:name', name)}{inside}</event>\n"


def as_xes(rows):
    traces = {}
    for case, name, time in rows:
        traces.setdefault(case, []).append(event(name, attribute("time:timestamp", time.isoformat())))
    body = "".join(f"<trace>{attribute('concept:name', case)}{''.join(each)}</trace>" for case, each in traces.items())
    return f'<?xml version="1.0"?>\n<log xmlns="http://www.xes-standard.org/">{body}</log>'


def as_arrow(rows):
    return pa.table(list(map(list, zip(*rows, strict=True))), names=HEADER)


def as_parquet(rows):
    pq.write_table(as_arrow(rows), file := io.BytesIO())
    return file.getvalue()


WRITERS = {
    "log.csv": as_csv,
    "log.TSV.gz": lambda rows: as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
    "log.jsonl.gz": as_json_lines,
    "log.xes.gz": as_xes,
    "array.json": lambda rows: json.dumps(as_objects(rows), indent=1),
    "document.json": lambda rows: json.dumps({"took": 3, "page": {"records": as_objects(rows)}}),
    "indented.json": lambda rows: "\n".join(json.dumps(each, indent=2) for each in as_objects(rows)),
    "no suffix": as_json_lines,
    "utf-16.csv": lambda rows: as_csv(rows).encode("utf-16"),
    "log.csv.zst": lambda rows: pytest.importorskip("compression.zstd").compress(as_csv(rows).encode()),
    "log.zip": lambda rows: zipped({"__MACOSX/x": "x", "2.csv": as_csv(rows[:9]), "10.csv": as_csv(rows[9:])}),
    "joined.csv": lambda rows: as_csv(rows[:9]) + "\ufeff" + as_csv(rows[9:]),
    "log.xlsx": lambda rows: workbook({"About": [["Exported"]], "Events": [["Title"], [], HEADER, *rows]}),
    "log\\[*].parquet": as_parquet,
}


@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_the_same_log(write, spell, seed):
    rows = random_rows(seed)
    ordered = sorted(rows, key=lambda row: row[2])
    frame = as_arrow(rows).to_pandas()
    sources = [write(writer(rows), name) for name, writer in WRITERS.items()]
    sources += [as_arrow(rows), frame.astype({HEADER[1]: "category"}), frame.set_index(HEADER[2])]
    logs = [read_log(source) for source in sources]
    assert len({(log.fingerprint(), log.time_origin) for log in logs}) == 1
    assert spell(logs[0]) == {case: [row[1] for row in ordered if row[0] == case] for case, _, _ in rows}
    by_case = sorted(ordered, key=lambda row: logs[0].sequence_names.index(row[0]))
    assert logs[0].times.tolist() == [(row[2] - ordered[0][2]).total_seconds() for row in by_case]


def test_one_sequence_a_line_is_the_same_log_as_its_table(write):
    lines, table = write("10 9\t10 \n007 NA\n", "log.txt.gz"), write("case,event\n1,10\n2,007\n1,9\n1,10\n2,NA\n")
    assert read_log(lines).fingerprint() == read_log(table).fingerprint()
    assert read_log(lines).event_names == ["007", "9", "10", "NA"]


def test_typed_values_read_as_their_text(write):
    frame = pd.DataFrame({"case": [2, 10, 2], "event": [7, "x", 7], "time": pd.to_timedelta([1.5, 0, 1], unit="s")})
    table = write("case,event,time\n2,7,1.5\n10,x,0\n2,7,1\n")
    assert read_log(frame).fingerprint() == read_log(table).fingerprint()


def test_a_workbooks_dates_and_numbers_read_as_their_text_and_sheets_that_are_alike_are_joined(write):
    rows = [["case", "event", "time"], [7, 1.5, dt.datetime(2024, 1, 31)], [7, 2, dt.datetime(2024, 1, 31, 0, 0, 1)]]
    table = write("case,event,time\n7,1.5,2024-01-31 00:00:00\n7,2,2024-01-31 00:00:01\n")
    book = write(workbook({"January": rows[:2], "February": rows[::2]}), "log.xlsx")
    assert read_log(book).fingerprint() == read_log(table).fingerprint()
    with pytest.raises(InputError, match="sheet 'a' or 'b'"):
        read_log(write(workbook({"a": [["event"], [1]], "b": [["activity"], [1]]}), "log.xlsx"))


def test_a_polars_frame_needs_no_pyarrow():
    code = """import sys; sys.modules["pyarrow"] = None
import polars, trace_jax as tj
print(tj.read_log(polars.DataFrame({"event": ["a", "b"], "at": ["2024-02-01 10:00", "2024-01-31 10:00"]})).events)"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[1 0]\n"


def test_nested_keys_have_dotted_names(read):
    lines = '{"a": {"b": {"c": "x"}, "d": 2}}\n{"a": {"b": {"c": "y"}, "d": 1}, "e": {}}'
    assert read(lines, "log.json", event_column="a.b.c", time_column="a.d") == {"": ["y", "x"]}


def test_a_classifier_names_the_events_unless_it_leaves_their_names_out(read):
    events = "".join(event("a", attribute("kind of", kind) + attribute("who", "me")) for kind in "xy")
    text = f"""<log><classifier keys="who"/><classifier keys="concept:name 'kind of'"/>{events}</log>"""
    assert read(text, "log.xes") == {"": ["a + x", "a + y"]}


def test_file_order_holds_across_threads_and_row_groups(write):
    events = random.Random(0).choices(range(10), k=300_000)
    pq.write_table(pa.table({"event": events}), path := write("", "log.parquet"), row_group_size=50_000)
    assert read_log(path).events.tolist() == events


def test_xes_traces_stay_apart_and_only_their_own_attributes_count(read):
    name, nested = (
        attribute("concept:name", "t"),
        f'<string key="note" value="">{attribute("concept:name", "no")}</string>',
    )
    text = f"""<log><global scope="event">{attribute("concept:name", "default")}</global>{name}
        <trace>{event("a", nested)}{name}</trace><trace/><trace>{name}{event("b")}</trace><trace>{event("c")}</trace>
    </log>"""
    assert read(text, "log.xes") == {"t": ["a"], "t (trace 3)": ["b"], "(trace 4)": ["c"]}


def test_xes_globals_fill_in_missing_values_but_no_times(read):
    def log(*events):
        defaults = attribute("lifecycle:transition", "complete") + '<date key="time:timestamp" value="1970-01-01"/>'
        return f"<log><global>{defaults}</global><trace>{attribute('concept:name', 't')}{''.join(events)}</trace></log>"

    started = event("a", attribute("lifecycle:transition", "start"))
    both = ["concept:name", "lifecycle:transition"]
    assert read(log(started, event("a")), "log.xes", event_column=both) == {"t": ["a + start", "a + complete"]}
    with pytest.raises(InputError, match="nothing in the time column"):
        read(log(event("a", attribute("time:timestamp", "2024-01-31T10:00:00")), started), "log.xes")


def test_xes_dates_take_every_form_of_the_schema(write):
    times = ["2024-01-31T24:00:00Z", "2024-01-31T23:00:00.123456789-01:00", "2024-02-01T14:00:02.5+14:00"]
    events = "".join(event("a", f'<date key="time:timestamp" value="{time}"/>') for time in times)
    np.testing.assert_allclose(read_log(write(f"<log>{events}</log>", "log.xes")).times, [0, 0.123456, 2.5], atol=2e-6)


def test_a_key_may_first_come_late(write):
    assert read_log(write('{"event": 1}\n' * 30_000 + '{"event": 1, "z": 2}', "log.jsonl")).unused_columns == ("z",)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.jsonl", '{"event": 1}\n\n{"event": 2\n{"event": 3}', "Line 3 is not a whole JSON object"),
        ("log.jsonl", '{"event": 1}\n{"event": 2}{"event": 3}', "Line 2 is not a whole JSON object"),
        ("log.jsonl", '{"event": 1}\n \n{}', "Line 3 has nothing in the event column"),
        ("log.jsonl", '{"event": [1, 2]}', "Line 1 has a list"),
        ("log.jsonl", '{"event": 1, "event": 2}', "two columns named 'event'"),
        ("log.json", '[{"event": 1}, 2]', "Object 2 .* not a whole JSON object"),
        ("log.xes", f"<log><trace>\n{event('a')}<event/></trace></log>", "event on line 3 has nothing"),
        ("log.xes", f"<log><trace>\n{event('a')}", "Line 3 .* cut short"),
        ("log.xes", f"<log>{event('a', attribute('concept:name', 'b'))}</log>", "two values"),
        ("log.xes", "<html/>", "not 'log'"),
        ("log.txt", "a,b,c\nd\ne,f\n", "only spaces or tabs"),
        ("log.txt", "a\nb\n", "one sequence a line"),
        ("log.parquet", "event\na\n", "not Parquet"),
        ("log.GZ", "event\na\n", "not gzip"),
        ("log.xlsx", "", "damaged"),
        ("log.zst", "event", "not zstd"),
        ("log.xls", "", "save the table as CSV"),
    ],
)
def test_bad_files_name_their_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"event": ["a", None]}), "Row 2 .* nothing in the event column"),
        (pa.table({"event": [1.0, float("nan")]}), "Row 2 .* nothing in the event column"),
        (pa.table({"event": [["a", "b"]]}), "Row 1 .* a list"),
        (pd.DataFrame({"event": [["a", "b"]]}), "Row 1 .* a list"),
        (pd.DataFrame([["a", "b"]], columns=["event", "event"]), "two columns"),
        ([7, 8], "a path or a data frame"),
    ],
)
def test_bad_frames_name_their_cause(source, message):
    with pytest.raises(InputError, match=message):
        read_log(source)


def damage(content, rng):
    """Spares the first line, because a broken CSV header may pass for a title."""
    pieces = [*(bytes([byte]) for byte in b'"\n\r,<>{}\\&\0\xff 9-'), b"", b"<event>", b"</trace>", content[:40]]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(content.index(b"\n") + 1, len(content) + 1)
        content = content[:at] + rng.choice(pieces) + content[at + rng.choice([0, 0, 1, 8]) :]
    return content


FUZZED = {
    "log.csv": as_csv,
    "log.jsonl": as_json_lines,
    "log.xes": as_xes,
    "log.txt": lambda rows: "a b 警報\n\nNA 007\tc\n",
}


@pytest.mark.parametrize("name", FUZZED)
def test_a_damaged_file_is_refused_or_read_with_no_event_lost(write, name):
    rng = random.Random(name)
    for _ in range(25):
        content = damage(FUZZED[name](random_rows(0, count=3)).encode(), rng)
        with contextlib.suppress(InputError):
            assert read_log(write(content, name)).num_events == count_events(content, name), content


def count_events(content, name):
    text = io.StringIO(content.decode(), newline=None)
    if name == "log.csv":
        return sum(any(cell.strip(" \0") for cell in row) for row in csv.reader(text, skipinitialspace=True)) - 1
    if name == "log.jsonl":
        return sum(not line.isspace() for line in text)
    return content.count(b"</event") if name == "log.xes" else len(text.read().split())
