"""Names and numbers as a person reads them, and names kept as text in spreadsheets."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

from trace_jax.terminal.printable import printable

FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")

MAX_ROWS_SHOWN = 15
MAX_PADDING = 48
_SECONDS_IN = {"d": 86400, "h": 3600, "min": 60}


def formula_safe(name: str) -> str:
    """Puts `'` before a name that a spreadsheet would run.

    >>> formula_safe("=1+1"), formula_safe("a=1")
    ("'=1+1", 'a=1')
    """
    return f"'{name}" if FORMULA.match(name) else name


def amount(value: float) -> str:
    """Three digits, or a large number whole.

    >>> amount(0.123456), amount(12345.6)
    ('0.123', '12,346')
    """
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(value: float, unit: str | None) -> str:
    """A delay with its unit. Many seconds become a longer unit.

    >>> duration(90, "s"), duration(9000, "s"), duration(9000, "ms"), duration(2.5, None)
    ('90 s', '2.5 h', '9,000 ms', '2.5')
    """
    for longer, seconds in _SECONDS_IN.items():
        if unit == "s" and value >= 2 * seconds:
            return f"{amount(value / seconds)} {longer}"
    return amount(value) + (f" {printable(unit)}" if unit else "")


def section(title: str, rows: Sequence[Sequence[str]], if_empty: str = "", keep_end: bool = False) -> list[str]:
    """The lines of a short table for the terminal. A long one loses its end, or with `keep_end` its middle."""
    if not rows:
        return ["", f"{title}: {if_empty}"] if if_empty else []
    num_hidden = max(len(rows) - MAX_ROWS_SHOWN, 0)
    cut = MAX_ROWS_SHOWN // 2 if keep_end else MAX_ROWS_SHOWN
    shown = [*rows[:cut], *rows[cut + num_hidden :]]
    widths = [min(max(map(cell_len, column)), MAX_PADDING) for column in zip(*shown, strict=True)]
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in shown)
    lines = ["  " + "  ".join(row).rstrip() for row in padded]
    if num_hidden:
        lines.insert(cut, f"  ... {num_hidden:,} more")
    return ["", f"{title}:", *lines]
