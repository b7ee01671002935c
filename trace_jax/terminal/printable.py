"""Keeping names and paths as text in terminals and XML."""

import unicodedata

# Controls, surrogates, unassigned code points, and line and paragraph separators.
_UNPRINTABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(name: str) -> str:
    r"""Spells out the characters that would steer a terminal, or that XML forbids. Any script stays as it is.

    >>> print(printable("Störung\x1b[2J\n"))
    Störung\x1b[2J\n
    """
    return name if name.isprintable() else "".join(map(_printable_character, name))


def _printable_character(character: str) -> str:
    steers = unicodedata.category(character) in _UNPRINTABLE or unicodedata.bidirectional(character) in _REORDERING
    return ascii(character)[1:-1] if steers else character
