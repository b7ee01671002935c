"""Lengths of time that read well on an axis."""

import numpy as np
from jaxtyping import Float

_DECIMAL = np.array([float(f"{digit}e{power}") for power in range(-12, 22) for digit in (1, 2, 5)])
_CLOCK = np.concatenate(
    [
        _DECIMAL[_DECIMAL <= 10],
        [30],
        60 * np.array([1, 2, 5, 10, 30]),
        3600 * np.array([1, 2, 6, 12]),
        86_400 * _DECIMAL[_DECIMAL >= 1],
    ]
)


def round_spans(unit: str | None) -> Float[np.ndarray, " n"]:
    """In rising order. Seconds give way to minutes, hours and days."""
    return _CLOCK if unit == "s" else _DECIMAL


def rounded_up(spans: np.ndarray | float, unit: str | None) -> Float[np.ndarray, "..."]:
    """The shortest round span that is at least as long as each.

    >>> rounded_up(np.array([0.3, 60, 61]), "s").tolist(), rounded_up(np.array([61]), "ms").tolist()
    ([0.5, 60.0, 120.0], [100.0])
    """
    return round_spans(unit)[np.searchsorted(round_spans(unit)[:-1], spans)]
