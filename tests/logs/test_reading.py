import subprocess
import sys
import tempfile

import pytest

from trace_jax.logs import describe, description_text, read_log
from trace_jax.logs.database import open_database
from trace_jax.logs.formats import text as text_format
from trace_jax.terminal.errors import InputError, MissingFileError

CLEAN = "case,event,time\nb,stop,3\na,start,1\nb,start,2\na,work,2\na,stop,10\n"
ORDERED = {"a": ["start", "work", "stop"], "b": ["start", "stop"]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("work", "work\0\0"),
        CLEAN.replace("\na,work", "\n\n,,\n,\n   \na,work"),
        CLEAN.replace("case,event,time", "Case ID,Activity,Timestamp"),
        CLEAN.replace("case,event,time", "device_id,alarm_id,start_timestamp"),
        "\ufeffExport of today\n" + CLEAN.replace("\n", "\r\n", 2),
        "Export of today,,\n,,\n" + CLEAN,
    ],
)
def test_forms_of_one_log(read, text):
    assert read(text) == ORDERED


@pytest.mark.parametrize("size", [1, 2, 7])
def test_blocks_may_end_anywhere(read, monkeypatch, size):
    monkeypatch.setattr(text_format, "BLOCK_BYTES", size)
    assert read(("\ufeffTitle é\n\n" + CLEAN + " \n").replace("\n", "\r\n")) == ORDERED
    assert read("été b  c\r\n\r\nd été", "log.txt") == {"1": ["été", "b", "c"], "3": ["d", "été"]}


def test_paths_and_column_names_stay_text(read, tmp_path):
    read(CLEAN.replace("work", "other"), "log1'.csv")
    assert read(CLEAN.replace("event", "a'); --"), "log[1]'.csv", event_column="a'); --") == ORDERED
    keys = '{"a\'); --": "x", "/~0.*": "y"}'
    assert read(keys, "log.jsonl", event_column=["a'); --", "/~0.*"]) == {"": ["x + y"]}
    with pytest.raises(MissingFileError):
        read_log(tmp_path / "*.csv")


def test_the_database_opens_no_file_outside_its_folder(write):
    path = write(CLEAN)
    with pytest.raises(InputError, match="Permission"), open_database(path) as database:
        database.rows("FROM read_csv(?)", str(path))


def test_the_temporary_folder_may_have_any_name_and_is_left_empty(read, tmp_path, monkeypatch):
    (folder := tmp_path / "c0=[1]'").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert read(CLEAN) == ORDERED
    assert not list(folder.iterdir())


def test_names_that_look_the_same_are_one(read):
    assert read("event\ncaf\u00e9 a\ncafe\u0301\u00a0a\nevent\n") == {"": ["café a", "café a", "event"]}


def test_several_columns_make_one_type(write):
    log = read_log(write("alarm,code,note\nfan,1,\nfan,,x\n"), event_column=["alarm", "code"])
    assert (log.event_names, log.columns.event, log.unused_columns) == (["fan +", "fan + 1"], "alarm + code", ("note",))


def test_which_standard_name_is_taken(write):
    path = write("device_id,case,Activity,concept:name,alarm_id,time\n1,2,3,4,5,6\n")
    assert read_log(path).columns == ("case", "concept:name", "time")
    assert read_log(path, sequence_column="", time_column="").columns == (None, "concept:name", None)
    assert read_log(path, event_column="case").columns == ("device_id", "case", "time")


def test_a_txt_file_is_a_table_if_it_has_a_header(read):
    assert read(CLEAN.replace(",", "\t"), "log.txt") == ORDERED
    assert read("what\nx y\n", "log.txt", event_column="what") == {"": ["x y"]}
    assert read("event\tb\tc\nd\tevent\n", "log.txt") == {"1": ["event", "b", "c"], "2": ["d", "event"]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, {"event_column": "Alarm"}, "no column 'Alarm' .* 'case', 'event', 'time'"),
        (CLEAN.replace("event", "what"), {}, "--event-column.*'what'"),
        (CLEAN.replace("case", "activity"), {}, "could be 'activity' or 'event'"),
        (CLEAN.replace("case", "event"), {}, "two columns named 'event'"),
        (CLEAN, {"sequence_column": "event", "event_column": "event"}, "cannot serve as two"),
        ("case,event\n1,a\nevent,case\nb,1\n", {}, "Line 3 is a header with its columns in another order"),
        ("event\na\n", {"time_unit": "ms"}, "no time column"),
        ("case,event,time", {}, "no events"),
        ("", {}, "empty"),
        (CLEAN.encode("utf-16-le"), {}, "Line 1 .* UTF-8"),
        pytest.param("event\n" + "\n".join(map(str, range(500))), {}, "500 different values .* unique ids", id="ids"),
    ],
)
def test_bad_logs_name_their_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"a,,1,", "nothing in the event column"),
        (b",,,note", "nothing in the event column"),
        (b",x,1,", "nothing in the sequence column"),
        (b"a,x,soon,", "'soon'"),
        (b"a,x,1", "fewer cells"),
        (b"a,x,1,one,two", "more cells"),
        (b'a,x,1,"open', "quotes"),
        (b"a,caf\xe9,1,", "UTF-8"),
    ],
)
def test_messages_count_titles_blank_lines_and_cells_that_span_lines(read, row, message):
    above = b'Title\n\ncase,event,time,note\na,x,1,"two\n\nlines"\n\n,,,\n"",,,\na,x,1,5" disk\n'
    with pytest.raises(InputError, match=f"^Line 11 .*{message}"):
        read(above + row + b"\na,x,1,\n")


def test_lines_are_counted_in_a_table_of_one_column(read):
    with pytest.raises(InputError, match=r"^Line 6 .* 10,000 bytes"):
        read("\nevent\na\n\nb\n" + "x" * 10_001)


def test_description(write):
    log = read_log(write("case,event,time,\x1b[2J\na,x,5,\na,\x9bm\u202e,5,\na,x,6,\nb,x,6,\n"), time_unit="ms")
    expected = {
        "num_events": 4,
        "num_sequences": 2,
        "num_event_types": 2,
        "columns": {"sequence": "case", "event": "event", "time": "time"},
        "unused_columns": ["\x1b[2J"],
        "sequence_lengths": {"min": 1, "median": 2, "max": 3},
        "time_unit": "ms",
        "time_origin": "5",
        "time_span": 1,
        "tied_share": 0.5,
        "event_counts": {"x": 3, "\x9bm\u202e": 1},
    }
    assert {name: describe(log)[name] for name in expected} == expected
    text = description_text(log)
    assert text.replace("\n", "").isprintable()
    assert all(shown in text for shown in (r"\x1b[2J", r"\x9bm\u202e", "1 ms, from 5"))


def test_importing_the_readers_loads_neither_jax_nor_duckdb():
    script = "import sys, trace_jax.logs; sys.exit(' '.join({'jax', 'duckdb', 'pandas'} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("sepsis/events.csv", (15_214, 1_050, 16)),
        ("hdfs/sequences.txt", (95_125, 4_855, 14)),
        ("alarms_18v/events.csv", (34_838, 55, 18)),
        ("alarms_24v/events.csv", (64_598, 439, 24)),
        ("alarms_simulated/events.csv", (30_691, 45, 59)),
    ],
)
def test_public_logs_have_their_published_counts(public_logs, name, counts):
    facts = describe(read_log(public_logs / name))
    assert (facts["num_events"], facts["num_sequences"], facts["num_event_types"]) == counts
