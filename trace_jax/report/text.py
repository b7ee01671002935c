"""Keeping names as text in spreadsheets, terminals and XML."""

import re
import unicodedata

FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")

# Controls, surrogates, unassigned code points, and line and paragraph separators.
_UNPRINTABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def formula_safe(name: str) -> str:
    """Puts `'` before a name that a spreadsheet would run.

    >>> formula_safe("=1+1"), formula_safe("a=1")
    ("'=1+1", 'a=1')
    """
    return f"'{name}" if FORMULA.match(name) else name


def printable(name: str) -> str:
    r"""Spells out the characters that would steer a terminal, or that XML forbids. Any script stays as it is.

    >>> print(printable("Störung\x1b[2J\n"))
    Störung\x1b[2J\n
    """
    return name if name.isprintable() else "".join(map(_printable_character, name))


def _printable_character(character: str) -> str:
    steers = unicodedata.category(character) in _UNPRINTABLE or unicodedata.bidirectional(character) in _REORDERING
    return ascii(character)[1:-1] if steers else character
