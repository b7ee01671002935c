"""How dates are spelled. Without its clock a column has few different texts, so they are parsed here in Python."""

import datetime as dt
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

# These patterns are also run by DuckDB. A clock takes the mark before it, so that it never starts inside a number.
CLOCK_MARKS = " \xa0\u202fTt:_-"
CLOCK = rf"(?:^|[{CLOCK_MARKS}])\d\d?:\d\d?(?::\d\d?(?:[.,:]\d+)?)?|[ T_-]\d\d?\.\d\d\.\d\d\b(?:[.,]\d+)?"
IN_PLACE_OF_CLOCK = "\x01"

YEAR_FIRST, DAY_FIRST, MONTH_FIRST = ORDERS = "year first", "day first", "month first"
_MONTHS = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_FILLER = re.compile(
    r"(?<![a-z])(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of|t|st|nd|rd|th)(?![a-z])"
    r"|[-/.,_@年月日]"
)
_AFTER_CLOCK = re.compile(
    r"""(?:(?P<half>[ap])\.?\ ?m\b\.?)? \ *(?P<year>\d{4}\b)? \ *
    (?: (?:UTC|GMT|Z)?\ ?(?P<sign>[+\-−])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d)(?::00)?)?
        \ ?(?:\[.*\]|\(.*\)|[a-z]{3,5})?
      | (?P<zone>Z|UT|[a-z]{3,5}|[a-z]+/[\w/+-]+)
    )? \ *(?P<late_year>(?<=\ )\d{4})?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Letters that stand for one offset, in hours. BST, CST, IST and the like do not.
ZONE_LETTERS = {
    **dict.fromkeys(["Z", "UT", "UTC", "GMT", "WET"], 0),
    **{"WEST": 1, "CET": 1, "MEZ": 1, "WAT": 1, "CEST": 2, "MESZ": 2, "EET": 2, "SAST": 2, "CAT": 2, "EEST": 3},
    **{"MSK": 3, "EAT": 3, "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5},
    **{"AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5, "CDT": -5},
    **{"MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10},
}
# A leap year, so that every date without a year of its own exists.
ANY_YEAR = 1904


class Stamp(NamedTuple):
    """All of a time but its clock.

    Attributes:
        dates: the date by each order in which it can be read.
        year_digits: 4 or 2; 0 without a year, and None without a date.
        half: "a" or "p" on a clock of twelve hours.
        zone: seconds ahead of UTC, or a name that stands for no one offset.
    """

    dates: dict[str, dt.date]
    year_digits: int | None
    half: str | None
    zone: int | str | None


def parse_stamp(text: str) -> Stamp | None:
    """Parses a time whose clock, if it had one, is replaced by `IN_PLACE_OF_CLOCK`."""
    date, clock, rest = unicodedata.normalize("NFKC", text).partition(IN_PLACE_OF_CLOCK)
    if len(text) > 100 or not (after := _AFTER_CLOCK.fullmatch(rest.strip())):
        return None
    half, zone = after["half"] and after["half"].lower(), _zone(after)
    words = re.findall(r"[0-9]+|[^\s0-9]+", _FILLER.sub(" ", date.lower()))
    words += filter(None, (after["year"], after["late_year"]))
    if clock and not words:
        return Stamp(dict.fromkeys(ORDERS, dt.date(ANY_YEAR, 1, 1)), None, half, zone)
    dates, year_digits = {}, 0
    for order, (year, month, day) in _readings(words, has_clock=bool(clock), is_dotted="." in date).items():
        with suppress(ValueError):
            if len(year) in (0, 2, 4) and len(month) < 3 and len(day) < 3:
                dates[order], year_digits = dt.date(_year(year), int(month), int(day)), len(year)
    return Stamp(dates, year_digits, half, zone) if dates else None


def _readings(words: list[str], *, has_clock: bool, is_dotted: bool) -> dict[str, tuple[str, str, str]]:
    """The year, month and day by each order. A date that leaves no doubt is the same by all."""
    match [word for word in words if word not in MONTHS], [str(MONTHS[word]) for word in words if word in MONTHS]:
        case [day], [month]:
            return dict.fromkeys(ORDERS, ("", month, day))
        case [day, year], [month] if len(year) == 4 or words[0] in MONTHS:
            return dict.fromkeys(ORDERS, (year, month, day))
        case [a, b], [month]:
            orders = dict.fromkeys(ORDERS, (a, month, b) if len(a) == 4 else (b, month, a))
            return orders | {YEAR_FIRST: (a, month, b)}
        case [digits], [] if re.fullmatch(r"(19|20)\d\d(0\d|1[0-2])\d\d", digits):
            return dict.fromkeys(ORDERS, (digits[:4], digits[4:6], digits[6:]))
        case [digits], [] if has_clock and len(digits) in (6, 8):
            return _readings([digits[:2], digits[2:4], digits[4:]], has_clock=True, is_dotted=False)
        case [a, b], [] if has_clock:
            return {DAY_FIRST: ("", b, a), MONTH_FIRST: ("", a, b)}
        case [a, b, c], [] if len(a) == 4:
            return dict.fromkeys(ORDERS, (a, b, c))
        case [a, b, c], []:
            return {YEAR_FIRST: (a, b, c), DAY_FIRST: (c, b, a)} | ({} if is_dotted else {MONTH_FIRST: (c, a, b)})
    return {}


def _year(text: str) -> int:
    """Two digits are a year from 1969 to 2068, as in POSIX."""
    return 1969 + (int(text) - 69) % 100 if len(text) == 2 else int(text or ANY_YEAR)


def _zone(after: re.Match[str]) -> int | str | None:
    if after["sign"]:
        return (3600 * int(after["hours"]) + 60 * int(after["minutes"] or 0)) * (1 if after["sign"] == "+" else -1)
    name = after["zone"]
    return int(3600 * ZONE_LETTERS[name.upper()]) if name and name.upper() in ZONE_LETTERS else name
