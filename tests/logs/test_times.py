import pytest

from trace_jax.logs import description_text, read_log
from trace_jax.terminal.errors import InputError

DAY = 86_400


@pytest.fixture
def read_times(write):
    def read_times(*times, **options):
        rows = "".join(f'{event},"{time}"\n' for event, time in zip("abc", times, strict=False))
        return read_log(write("event,time\n" + rows), **options)

    return read_times


@pytest.mark.parametrize(
    ("texts", "gaps", "origin"),
    [
        (("10", "9.5", "-1"), [10.5, 11], "-1"),
        (("1700000000000000003", "1700000000000000002", "1700000000000000000"), [2, 3], "1700000000000000000"),
        (("1.234,5", "2,5", "0"), [2.5, 1234.5], "0"),
        (("1,234.5", "1,000", "0.5"), [999.5, 1234], "0.5"),
        (("2024-01-01T10:00Z", "2024-01-01T11:00:00+02:00", "2024-01-01 11:00:00 +0530"), [12_600, 16_200], "05:30:00"),
        (("2024/10/01 00:00:00,5", "2024/10/01 00:00:00.250", "2024/9/30"), [DAY + 0.25, DAY + 0.5], "09-30T00:00:00"),
        (("01.03.2024 09:00", "02.02.2024 09:00", "01.02.2024 09:00"), [DAY, 29 * DAY], "2024-02-01T09:00:00"),
        (("01/02/2024", "14/01/2024", "13/01/2024"), [DAY, 19 * DAY], "2024-01-13T00:00:00"),
        (("1/13/2024 1:00 PM", "1/13/2024 12:00:00.5 AM", "1/12/2024 11:00 pm"), [3600.5, 50_400], "01-12T23:00:00"),
        (("1 Feb 2024", "31-Jan-2024 01:00", "January 31, 2024"), [3600, DAY], "2024-01-31T00:00:00"),
        (("20240202", "20240201T000001", "20240131000000"), [DAY + 1, 2 * DAY], "2024-01-31T00:00:00"),
    ],
)
def test_times_give_the_order_and_the_gaps(read_times, texts, gaps, origin):
    log = read_times(*texts)
    assert (log.events.tolist(), log.times.tolist()) == ([2, 1, 0], [0, *gaps])
    assert log.time_origin.endswith(origin)
    assert log.time_unit == ("s" if ":" in origin else None)


def test_equal_times_keep_file_order(read_times):
    assert read_times(2, 1, "1.0").events.tolist() == [1, 2, 0]


def test_a_unit_makes_digits_a_number(read_times):
    log = read_times("20240131", "20240201", time_unit="ms")
    assert (log.times.tolist(), log.time_unit) == ([0, 70], "ms")
    with pytest.raises(InputError, match="the times are dates"):
        read_times("2024-01-31", time_unit="ms")


def test_one_ambiguous_day_keeps_its_gaps_but_not_its_date(read_times):
    log = read_times("01/02/2024 10:01", "01/02/2024 10:00")
    assert (log.times.tolist(), log.time_unit, log.time_origin) == ([0, 60], "s", None)


def test_ambiguous_dates_in_one_order_keep_only_the_order(read_times):
    with pytest.warns(UserWarning, match="Line 2 has '01/09/2024'.* only the order"):
        log = read_times("01/09/2024", "01/03/2024", "01/02/2024")
    assert (log.events.tolist(), log.times.tolist(), log.time_origin) == ([2, 1, 0], [0, 1, 2], None)
    assert "only their order" in description_text(log)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (("01/02/2024", "02/01/2024"), "Line 2 .* day first or month first"),
        (("13/01/2024", "01/13/2024"), "Line 3 .* cannot be read as a time"),
        (("01/02/24", "02/01/24"), "Line 2 .* day first or month first"),
        (("2024-02-28", "2024-02-30"), "Line 3 .* cannot be read as a time"),
        (("1", "NaN"), "Line 3 .* cannot be read as a time"),
        (("5", "1,234"), "Line 3 .* decimal point or with a decimal comma"),
        (("2024-01-01 10:00:00Z", "2024-01-01 11:00:00"), "Line 3 .* no UTC offset"),
        (("2024-01-01 10:00:00 GMT", "2024-07-01 11:00:00 BST"), "Line 3 .* several zones"),
    ],
)
def test_doubtful_times_are_refused(read_times, texts, message):
    with pytest.raises(InputError, match=message):
        read_times(*texts)
