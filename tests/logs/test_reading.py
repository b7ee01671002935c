import pytest

import trace_jax as tj

CLEAN = "case,event,time\nb,stop,3\na,start,1\nb,start,2\na,work,2\na,stop,10\n"
ORDERED = {"a": ["start", "work", "stop"], "b": ["start", "stop"]}


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.csv", encoding="utf-8", **columns):
        (tmp_path / name).write_bytes(text.encode(encoding))
        log = tj.read_log(tmp_path / name, **columns)
        sequences = zip(log.sequence_names, log.sequences, strict=True)
        return {name: [log.event_names[token] for token in tokens] for name, tokens in sequences}

    return read


def with_times(*times):
    return "event,time\n" + "".join(f'{event},"{time}"\n' for event, time in zip("abc", times, strict=False))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\na,work", "\n\n,,\na,work"),
        CLEAN.replace("case,event,time", "Case ID,Activity,Timestamp"),
        "\ufeff" + CLEAN,
        "Export of today\n" + CLEAN,
        "Export of today,,\n,,\n" + CLEAN,
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\n   \n", 2),
    ],
)
def test_forms_of_one_log(read, text):
    assert read(text) == ORDERED


def test_names_stay_text(read):
    names = ["NA", "null", "007", "7", "0", "#1", "it's", "警報", 'say "x", twice']
    rows = "".join(
        f'NA,"{name}"\n' if "," in name else f"NA,{name}\n" for name in (n.replace('"', '""') for n in names)
    )
    assert read("case,event\n" + rows) == {"NA": names}


def test_paths_and_column_names_stay_text(read):
    read(CLEAN.replace("work", "other"), "log1.csv")
    assert read(CLEAN.replace("event", "a'); --"), "log[1].csv", event_column="a'); --") == ORDERED


def test_names_that_look_the_same_are_one(read):
    assert read("event\ncaf\u00e9 a\ncafe\u0301\u00a0a\nevent\n") == {"": ["café a", "café a", "event"]}


def test_equal_times_keep_file_order(read):
    assert read(with_times(2, 1, 1)) == {"": ["b", "c", "a"]}


@pytest.mark.parametrize(
    "times",
    [
        ("10", "9.5", "-1"),
        ("1700000000000000003", "1700000000000000002", "1700000000000000001"),
        ("2024-01-01T10:00:00Z", "2024-01-01T11:00:00+02:00", "2024-01-01 11:00:00 +0530"),
        ("2024/10/02 09:00:00.500", "2024/10/02 09:00:00.250", "2024/9/30 09:00:00"),
        ("01.03.2024 09:00", "02.02.2024 09:00", "03.01.2024 09:00"),
        ("01/03/2024", "02/02/2024", "13/01/2024"),
        ("1/13/2024 1:00 PM", "1/13/2024 11:00 AM", "1/2/2024 11:00 PM"),
        ("01/04/2024", "01/03/2024", "01/02/2024"),
        ("1 Apr 2024", "2 Feb 2024 10:00", "3 Jan 2024"),
    ],
)
def test_times_order_the_events(read, times):
    assert read(with_times(*times)) == {"": ["c", "b", "a"]}


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (CLEAN, {"event_column": "Alarm"}, "no column 'Alarm' .* 'case', 'event', 'time'"),
        (CLEAN.replace("event", "what"), {}, "--event-column"),
        (CLEAN.replace("case", "activity"), {}, "could be 'activity' or 'event'"),
        (CLEAN.replace("case", "event"), {}, "two columns named 'event'"),
        (CLEAN, {"sequence_column": "event"}, "cannot serve as two"),
        (CLEAN.replace("work", ""), {}, "Row 4 .* nothing in the event column"),
        (CLEAN.replace("work,2", "work,soon"), {}, "Row 4 .* 'soon'"),
        (with_times("01/02/2024", "02/01/2024"), {}, "day first or month first"),
        (with_times("01/02/24", "02/01/24"), {}, "cannot be read as a time"),
        (with_times("2024-01-01 10:00:00Z", "2024-01-01 11:00:00"), {}, "Row 2 .* no UTC offset"),
        ("case,event,time\n", {}, "no events"),
        ("", {}, "empty"),
        ('event,note\na,"open\nb,\nc,\n', {}, "quotes"),
        (CLEAN.replace("work", "work, late"), {}, "does not fit its header.*Line: 5"),
        (CLEAN.replace("work", '"work'), {}, "quotes"),
        (CLEAN.replace("work", "café"), {"encoding": "latin-1"}, "UTF-8"),
        pytest.param("event\n" + "\n".join(map(str, range(50_001))), {}, "50,001 different values", id="ids"),
    ],
)
def test_bad_logs_name_their_cause(read, text, columns, message):
    with pytest.raises(ValueError, match=message):
        read(text, **columns)


@pytest.mark.parametrize(
    ("name", "columns", "counts"),
    [
        ("sepsis", {}, (15_214, 1_050, 16)),
        ("alarms_simulated", {"sequence_column": "device_id", "event_column": "alarm_id"}, (30_691, 45, 59)),
    ],
)
def test_public_logs_have_their_published_counts(public_logs, name, columns, counts):
    log = tj.read_log(public_logs / name / "events.csv", **columns)
    assert (log.num_events, len(log.sequences), len(log.event_names)) == counts
