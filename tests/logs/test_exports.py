"""Tables as real tools export them: none may be misread in silence."""

import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from trace_jax import cli
from trace_jax.logs import describe, read_log
from trace_jax.terminal.errors import InputError, MissingFileError


def column(texts, header="event,when"):
    return "\n".join([header, *(f'e{number},"{text}"' for number, text in enumerate(texts))])


@pytest.mark.parametrize(
    ("texts", "gap", "options"),
    [
        (["202401312359", "202402010001"], 120, {}),
        (["31/Jan/2024:23:59:00 +0100", "31/Jan/2024:23:01:00 +0000"], 120, {}),
        (["Dec 31 23:59:00", "Jan  1 00:01:00"], 120, {}),
        (["17/06/30 23:59:00", "17/07/01 00:01:00"], 120, {}),
        (["31/Jan/24 11:59 PM", "01/Feb/24 12:01 AM"], 120, {}),
        (["2024-01-31 10:00:00 UTC+05:30", "2024-01-31 04:32:00 UTC"], 120, {}),
        (["2024-03-31 01:59:00 CET", "2024-03-31 03:01:00 CEST"], 120, {}),
        (["2024-01-31T10:00:00.000000000Z", "2024-01-31T10:00:00.250000999Z"], 0.25, {}),
        (["2024-10-27 02:59:00", "2024-10-27 02:01:00"], 120, {"time_zone": "Europe/Berlin"}),
        (["2024-07-01 10:00 BST", "2024-07-01 09:02 UTC"], 120, {"time_zone": "Europe/London"}),
        (["2024|031|23h59", "2024|032|00h01"], 120, {"time_format": "%Y|%j|%Hh%M"}),
        (["1706745540", "1706745660"], 120, {}),
    ],
)
def test_times_under_any_name_are_found_and_read(write, texts, gap, options):
    log = read_log(write(column(texts)), **options)
    assert (log.columns.time, log.events.tolist(), log.times.tolist()) == ("when", [0, 1], [0, gap])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "event,made,seen\na,2024-01-31 10:00,2024-01-31 10:05\nb,2024-01-31 11:00,2024-01-31 11:05",
            "'made' or 'seen'",
        ),
        (column(f"2024-10-27 02:{minute}:00" for minute in (40, 55, 10, 20)), "Line 4 .* --time-zone"),
        (column(["2024-07-01 10:00 BST"] * 2), "several zones"),
    ],
)
def test_a_doubt_about_the_times_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_date_and_a_clock_in_two_columns_are_one_time(write):
    path = write("day,event,clock\n2024-02-01,b,00:01:00\n2024-01-31,a,23:59:00\n")
    for options in ({}, {"time_column": ["day", "clock"]}):
        assert read_log(path, **options).times.tolist() == [0, 120]


def test_ties_in_a_newest_first_file_are_read_from_the_bottom_up(read):
    assert read("event,time\ne,4\nd,3\nc,2\nb,2\na,1\n") == {"": list("abcde")}
    assert read("event,time\na,1\nb,2\nc,2\nd,3\ne,4\n") == {"": list("abcde")}


@pytest.mark.parametrize("states", [("start", "complete"), ("RAISED", "cleared")])
def test_a_start_and_its_end_are_one_event(write, states):
    rows = [("a", 0, 0), ("b", 0, 1), ("a", 1, 5), ("a", 0, 6), ("b", 1, 9)]
    path = write("event,state,time\n" + "".join(f"{name},{states[end]},{time}\n" for name, end, time in rows))
    log = read_log(path)
    assert (log.events.tolist(), log.times.tolist(), log.reading.num_joined_rows) == ([0, 1, 0], [0, 1, 6], 2)
    np.testing.assert_array_equal(log.durations, [5, 8, np.nan])
    assert read_log(path, end_column="").num_events == 5


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log.csv", "case,event,time\n1,a,1\n,x,2\n1,x,soon\n1,x,3,4,5\n1,b,4\n"),
        ("log.jsonl", '{"event":"a","time":1}\n{"event":\n{"time":2}\n{"event":"x"}\n{"event":"b","time":4}'),
    ],
)
def test_bad_rows_stop_unless_they_are_skipped_and_counted(write, name, text):
    with pytest.raises(InputError, match=r"Line \d .*--skip-bad-rows"):
        read_log(write(text, name))
    log = read_log(write(text, name), skip_bad_rows=True)
    assert (log.event_names, log.reading.num_skipped_rows) == (["a", "b"], 3)


def test_an_unnamed_column_is_last_or_first_but_never_half_a_number(read):
    assert read('case,event\n1,a,"long\ntext"\n1,b,more\n') == {"1": ["a", "b"]}
    assert read('"case","event"\n"1","x","a"\n"2","x","b"\n') == {"x": ["a", "b"]}
    with pytest.raises(InputError, match="more cells"):
        read("event,time\na,1,5\nb,1,25\n")


def test_another_encoding_is_named(read):
    with pytest.raises(InputError, match=r"Line 3 .* --encoding"):
        read("event\na\nÜber\n".encode("cp1252"))
    assert read("event\na\nÜber\n".encode("cp1252"), encoding="cp1252") == {"": ["a", "Über"]}
    with pytest.raises(InputError, match="--encoding 'base64' is unknown"):
        read("event\na\n", encoding="base64")


@pytest.mark.parametrize(
    "text",
    ["Station\tMessage\n" + "P1\tValve shut\nP1\tFlow low\n" * 3, "who what\n" + "a x\nb y\n" * 9, "x: up\ny: down"],
)
def test_a_table_or_a_raw_log_is_never_taken_for_sequences_of_words(read, text):
    with pytest.raises(InputError, match=r"--event-column|--time-format"):
        read(text, "log.txt")


def test_several_files_and_a_folder_are_one_log(write, spell, tmp_path):
    paths = [write("case,event,time\n1,b,2\n", "a.csv"), write('{"time": 1, "activity": "a", "case": 1}', "b.jsonl")]
    write("", "empty.csv"), write("not a log", ".hidden")
    assert spell(read_log(paths)) == spell(read_log(tmp_path)) == {"1": ["a", "b"]}
    with pytest.raises(InputError, match="named twice"):
        read_log([paths[0], tmp_path])
    with pytest.raises(InputError, match=r"Line 2 of '.*c\.csv'"):
        read_log([*paths, write("case,event,time\n1,,2\n1,a,3", "c.csv")])
    with pytest.raises(MissingFileError):
        read_log([paths[0], tmp_path / "missing.csv"])


def test_the_command_reads_standard_input_and_counts_what_is_odd():
    text = "event,time\nwild,1970-01-01 00:00\n" + "".join(f"a,2024-01-31 10:{at // 2:02}\n" for at in range(40))
    command = [sys.executable, "-c", "from trace_jax.cli import app; app()", "inspect", "-", "--json"]
    facts = json.loads(subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout)
    assert (facts["num_events"], facts["num_duplicates"], facts["num_wild_times"]) == (41, 20, 1)


def test_an_option_given_twice_is_never_dropped(write):
    path = str(write("a,b,event\n1,x,e\n1,y,e\n"))
    result = CliRunner().invoke(cli.app, ["inspect", path, "--encoding", "ascii", "--encoding", "utf-8"])
    assert result.exit_code == 2 and "given twice" in result.output
    result = CliRunner().invoke(
        cli.app, ["inspect", path, "--json", "--sequence-column", "a", "--sequence-column", "b"]
    )
    assert json.loads(result.output) == describe(read_log(path, sequence_column=["a", "b"]))
    assert json.loads(result.output)["num_sequences"] == 2
