"""Raw logs in the layouts of common programs, written here."""

import datetime as dt

import numpy as np
import pytest

import trace_jax as tj
from trace_jax.logs import read_log
from trace_jax.terminal.errors import InputError

MESSAGES = ["Valve shut", "Valve open", "Lost {n} packets from 10.0.0.{n}", "Pump trip"]
TEMPLATES = ["Valve shut", "Valve open", "Lost <*> packets from <*>", "Pump trip"]
# Each with the columns that it should give, beside the time, the template and the file.
LAYOUTS = {
    "{t:%b %e %T} web{h} ctl[{n}]: {m}": ["host", "program", "process id"],
    "<34>{t:%b %e %T} web{h}.example.org kernel: {m}": ["prefix", "host", "program", "process id"],
    "{t:%FT%T.%f}+01:00 web{h} ctl: {m}": ["host", "program", "process id"],
    '<34>1 {t:%FT%T}Z web{h} ctl {n} - [x a="b"] {m}': ["host", "program", "process id"],
    "{t:%F %T},123 {l} [pool {n}] org.plant.Ctl: {m}": ["level", "thread", "program", "process id"],
    "{t:%F %T}.123 [main] {l:5} org.plant.Ctl - {m}": ["thread", "level", "program"],
    "{t:%F %T},123 - ctl - {l} - {m}": ["field 2", "level"],
    "{t:%F %T}.123  {l} {n} --- [   main] o.p.Ctl    : {m}": ["level", "process id", "thread", "program"],
    "[{t:%a %b %d %T.%f %Y}] [core:notice] [pid {n}] {m}": ["level", "thread"],
    "{t:%Y/%m/%d %T} [error] {n}#0: {m}": ["level", "process id"],
    "[{l}] {t:%d.%m.%Y %T} {m}": ["prefix"],
    "\x1b[32m{t:%m/%d/%Y %I:%M:%S %p}\x1b[0m {m}": [],
    "{t:%F %T} | {l:8} | ctl:run:{n} - {m}": ["level", "field 4"],
    "{t:%Y%m%d-%T}:606|Ctl|{n}|{m}": ["field 1", "field 2"],
    "{t:%m-%d %T}.811  {n}  {n} D Ctl: {m}": ["process id", "field 2", "level", "program"],
    "I{t:%m%d %T.%f}  {n} ctl.go:{n}] {m}": ["level", "process id", "program"],
    "[{s:12.6f}] {m}": [],
    "{t:%s}.5 {l} {m}": ["level"],
}


def lines_of(layout, count=24):
    start = dt.datetime(2024, 1, 14, 23, 55)
    for number in range(count):
        fields = {
            "t": start + dt.timedelta(seconds=30 * number),
            "s": 30 * number,
            "n": 100 + number,
            "h": number // 12,
        }
        yield layout.format(m=MESSAGES[number % 4].format(**fields), l=["INFO", "WARN"][number % 2], **fields) + "\n"


@pytest.mark.parametrize(("layout", "columns"), LAYOUTS.items())
def test_each_layout_gives_its_times_fields_and_templates(write, layout, columns):
    log = read_log(write("".join(lines_of(layout)), "log.txt"))
    assert [log.event_names[event] for event in log.events] == TEMPLATES * 6
    assert log.times.tolist() == list(range(0, 720, 30))
    assert log.sequence_names[0].startswith("web0") == ("host" in columns)
    assert {*log.unused_columns, log.columns.sequence} - {None, "file"} == set(columns)


def test_stack_traces_and_a_very_long_message_do_not_stop_the_file(write):
    lines = list(lines_of("{t:%F %T} {l} ctl: {m}"))
    lines[3] += "java.lang.Error: no\n" + "\tat org.plant.Ctl.run(Ctl.java:7)\n" * 200
    lines[4] = lines[4].rstrip() + " " + "x" * 5_000_000 + "\n"
    log = read_log(write("".join(lines), "app.log"), event_column=["level", "template"])
    assert (log.num_events, log.reading.num_continued_lines) == (24, 201)
    assert "WARN + Pump trip" in log.event_names


def test_an_access_log_has_the_request_and_its_status_as_the_event(read):
    line = '10.0.0.{} - - [14/Jan/2024:23:55:0{} +0000] "GET {} HTTP/1.1" {} 512 "-" "curl/8"\n'
    text = line.format(1, 1, "/users/17?x=1", 200) + line.format(2, 2, "/", 200) + line.format(1, 3, "/users/18", 404)
    assert read(text, "access.log") == {
        "10.0.0.1": ["GET /users/<*> 200", "GET /users/<*> 404"],
        "10.0.0.2": ["GET / 200"],
    }


def test_a_format_finds_times_of_any_spelling(write):
    path = write("".join(lines_of("{t:%Y~%j~%H~%M~%S} {m}")), "app.log")
    assert read_log(path, time_format="%Y~%j~%H~%M~%S").times[-1] == 690
    with pytest.raises(InputError):
        read_log(path)


def logins(users):
    start = dt.datetime(2024, 1, 14)
    pairs = ((start + dt.timedelta(seconds=int(60 * at + at**2 % 41)), user) for at, user in enumerate(users))
    return "".join(
        f"{t} a sshd: Invalid user {user}\n{t + dt.timedelta(seconds=1)} a sshd: Closed\n" for t, user in pairs
    )


def test_values_are_merged_and_names_are_not_and_a_model_keeps_its_templates(write, tmp_path):
    words = ["".join(letters) for letters in np.random.default_rng(0).choice(list("abcdefgh"), (90, 5))]
    assert len(read_log(write(logins(words[:10] * 9), "names.log")).event_names) == 11
    tj.fit(write(logins(words), "first.log"), tmp_path / "model", model_kind="rates")
    later = write(logins(words[:2] * 20), "later.log")
    assert len(read_log(later).event_names) == 3
    assert tj.discover(later, model=tmp_path / "model").log.event_names == ["Closed", "Invalid user <*>"]
