"""What a time looks like within a line of text."""

import re

from trace_jax.logs.times.spelling import ZONE_LETTERS

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAY = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_LETTERS = "|".join([*ZONE_LETTERS, "BST", "CST", "IST"])
_ZONE = rf"(?:Z\b|(?: ?(?:UTC|GMT))? ?[+-](?:0\d|1[0-4]):?[0134][05]\b|[+-]\d\d\b| (?:{_LETTERS})\b)?"
_CLOCK = rf"\d\d?:\d\d?(?::\d\d?(?:[.,:]\d+)?)?(?:[ \u202f][AP]M\b)?{_ZONE}"

WHOLE_DATES = (
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{8}})(?:[T_:-]|,? +)(?:{_CLOCK}|\d\d\.\d\d\.\d\d(?:\.\d+)?)",
    rf"\d\d?[-/.]\d\d?[-/.]\d{{2,4}}(?:[_:-]|,? +){_CLOCK}",
    rf"{_WEEKDAY}\d\d?[-/ ]{_MONTH}[-/ ]\d{{2,4}}[: ]{_CLOCK}",
    rf"{_WEEKDAY}{_MONTH} +\d\d?,? (?:\d{{4}},? )?{_CLOCK}(?: (?:19|20)\d\d\b)?",
)
# Klog writes the month and the day as four digits, right after the level's letter.
KLOG = r"(?<=\b[IWEF])\d{4} \d\d:\d\d:\d\d\.\d+"
# The earlier of two that start at one place is taken.
STAMPS = (
    *WHOLE_DATES,
    KLOG,
    rf"\d\d[-./]\d\d {_CLOCK}",
    r"(?:\d{6} |\d{8}[T_ -]?)[0-2]\d[0-5]\d[0-5]\d(?:[.,]\d+)?Z?\b",
    r"(?:1\d|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b",
    rf"(?=\d\d:\d\d:\d\d){_CLOCK}",
    r"(?<=[\[ ])\d+\.\d{6}(?=\])",
)
_CODES = {"Y": r"\d{4}", "j": r"\d{1,3}", "f": r"\d+", "z": r"(?:Z|[+-][\d:]+)", "%": "%"} | dict.fromkeys(
    "aAbBp", r"\w+"
)


def stamp_of_format(form: str) -> str:
    """A pattern for the times that these `strptime` codes describe."""
    return re.sub(r"%-?(.)|.", lambda part: _CODES.get(part[1], r" ?\d\d?") if part[1] else re.escape(part[0]), form)
