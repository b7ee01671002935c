"""What a few cells of a column say about all of it."""

import datetime as dt
import re
from typing import Literal, NamedTuple

from trace_jax.logs.times.spelling import CLOCK, IN_PLACE_OF_CLOCK, parse_stamp

type Kind = Literal["date and clock", "date", "clock", "number", "other"]

NUMBER = re.compile(r"[+-]?(?:\d+(?:[., '\xa0\u202f\u2019]\d{3})*)?(?:[.,]\d*)?(?<=[\d.])(?:[eE][+-]?\d+)?", re.ASCII)
# A counter has the odd value that spells a date, and a column of dates the odd slip.
MIN_SHARE_OF_DATES = 0.9


class DigitsForm(NamedTuple):
    """How to put colons into a clock that is all digits. DuckDB reads both parts as Python does."""

    pattern: str
    replacement: str


_DATE = r"(?:19|20)\d{6}"
DIGITS_FORMS = (
    None,
    DigitsForm(rf"^({_DATE}[T_ -]?|\d{{6}} |\d+[/.-]\w+[/.-]\d+[T_ ])(\d\d)(\d\d)(Z?)$", r"\1 \2:\3\4"),
    DigitsForm(rf"^([^:]+[T_ -]|{_DATE}|\d{{6}})(\d\d)(\d\d)(\d\d)((?:[.,]\d+)?(?:\D.*)?)$", r"\1 \2:\3:\4\5"),
    DigitsForm(rf"^({_DATE})[T_ -]?(\d\d)(\d\d)(\d\d)(\d{{3}}|\d{{6}}|\d{{9}})$", r"\1 \2:\3:\4.\5"),
    DigitsForm(rf"^({_DATE})(\d\d)$", r"\1 \2:00"),
)


def kind_of_column(cells: list[str]) -> tuple[Kind, DigitsForm | None]:
    """What most of the filled cells are, and the form of their digits under which most are times."""
    cells = [cell[:200] for cell in dict.fromkeys(cells) if cell]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    best: tuple[list[Kind], DigitsForm | None] = [], None
    for form in DIGITS_FORMS:
        if form and not any(re.match(form.pattern, cell) for cell in cells):
            continue
        texts = [re.sub(*form, cell) for cell in cells] if form else cells
        if len(kinds := [kind for text in texts if (kind := _kind_of_time(text))]) > len(best[0]):
            best = kinds, form
    kinds, form = best
    if kinds and len(kinds) >= max(len(cells) / 2, MIN_SHARE_OF_DATES * numbers):
        return max(sorted(set(kinds)), key=kinds.count), form
    return ("number" if numbers and numbers >= len(cells) / 2 else "other"), form


def _kind_of_time(text: str) -> Kind | None:
    clock = re.search(CLOCK, text)
    if clock:
        hour, *rest = map(int, re.findall(r"\d+", clock[0])[:3])
        if hour > 24 or max(rest) > 60:
            return None
    if not (stamp := parse_stamp(text.replace(clock[0], IN_PLACE_OF_CLOCK) if clock else text)):
        return None
    return "clock" if stamp.year_digits is None else "date and clock" if clock else "date"


def is_epoch(cell: str) -> bool:
    """Whether it is a time from 2001 to 2039, as seconds since 1970 or a thousandth, millionth or billionth of them."""
    return bool(re.fullmatch(r"(1\d|2[01])\d{8}(\d{3}){0,3}([.,]\d+)?", cell))


def fits_format(cell: str, form: str) -> bool:
    try:
        # A year in front, since Python refuses a day without one.
        has_year = re.search("%[Yy]", form)
        dt.datetime.strptime(cell if has_year else f"2000 {cell}", form if has_year else f"%Y {form}")
    except (ValueError, re.error):
        return False
    return True
