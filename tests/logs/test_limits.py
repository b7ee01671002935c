"""Input past a limit is refused by a process that could not hold it."""

import gzip
import json
import re
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from trace_jax.logs import read_log
from trace_jax.logs.formats import sequence_lines, text, typed
from trace_jax.logs.limits import MAX_EVENT_TYPES
from trace_jax.terminal.errors import InputError

READ_UNDER_A_CAP = """
import json, resource, sys
from trace_jax.terminal.errors import InputError
from trace_jax.logs import read_log
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        print(json.dumps(read_log(path).num_events))
    except InputError as error:
        print(json.dumps(str(error)))
"""
LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))


def bomb(start, piece):
    """A gzip file that unpacks to 2 GB: one packed megabyte, many times over."""
    return gzip.compress(start) + gzip.compress(piece * (2**20 // len(piece))) * 2048


def long_names():
    """A small Parquet file that holds 2 GB of text."""
    names = pa.DictionaryArray.from_arrays(pa.array([0] * 2048, pa.int32()), ["x" * 2**20])
    pq.write_table(pa.table({"event": names}), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_limits_hold_under_a_memory_cap(tmp_path):
    files = {
        "rows.csv.gz": (bomb(b"event\n", b"a" * 63 + b"\n"), "200 times its size"),
        "spaces.xes.gz": (bomb(b"<log>", b" "), "200 times its size"),
        "line.csv.gz": (bomb(b"event\n", b"a"), "Line 2 is longer than the limit"),
        "word.txt.gz": (bomb(b"a ", b"a"), "Line 1 is longer than the limit"),
        "line.jsonl.gz": (bomb(b"", b"["), "Line 1 is longer than the limit"),
        "tag.xes.gz": (bomb(b'<log key="', b"a"), "A tag is longer than the limit"),
        "deep.xes.gz": (bomb(b"<log>", b"<a>"), "deeper than the limit"),
        "laughs.xes": (f'<!DOCTYPE log [<!ENTITY e0 "ha">{LAUGHS}]><log a="&e10;"/>'.encode(), "no DOCTYPE"),
        "quote.csv": (b'event\n"' + b"a\n" * 2_000_000 + b'"\n', "Line 2 .* quotes"),
        "deep.jsonl": (b'{"event":' + b"[" * 500_000 + b"]" * 500_000 + b"}", "a list"),
        "wide.jsonl": (json.dumps(dict.fromkeys(range(100_000), 0)).encode(), "more columns than the limit"),
        "wide.csv": (b"event" + b",a" * 20_000, "more columns than the limit"),
        "long.parquet": (long_names(), "Row 1 .* 10,000 bytes"),
        "ids.csv": ("\n".join(map(str, ["event", *range(MAX_EVENT_TYPES + 1)])).encode(), "100,000 .* unique ids"),
        "types.csv": ("\n".join(map(str, ["event", *2 * [*range(MAX_EVENT_TYPES)]])).encode(), "^200000$"),
        "stream.txt": (b"a b " * 1_000_000, "^2000000$"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, *(tmp_path / name for name in files)]
    answers = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    for (name, (_, message)), answer in zip(files.items(), answers, strict=True):
        assert re.search(message, answer), (name, answer)


@pytest.mark.parametrize(("name", "content"), [("log.csv", "event\n" + "a\n" * 99), ("log.txt", "a " * 99)])
def test_text_is_counted_before_it_is_loaded(write, monkeypatch, name, content):
    for module in (text, sequence_lines):
        monkeypatch.setattr(module, "MAX_EVENTS", 50)
    with pytest.raises(InputError, match="than the limit of 50"):
        read_log(write(content, name))


def test_parquet_rows_are_counted_before_they_are_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(typed, "MAX_EVENTS", 2)
    pq.write_table(pa.table({"event": [1, 1, 1]}), tmp_path / "log.parquet")
    with pytest.raises(InputError, match="3 rows, and the limit is 2"):
        read_log(tmp_path / "log.parquet")
