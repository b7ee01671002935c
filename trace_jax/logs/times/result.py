"""What the user may say about a column of times, and what reading it gives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# The unit of times that give each sequence's order and ties, and nothing more.
ORDER_ONLY = "distinct times"
# Dates and clocks are counted in microseconds.
SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
UNREADABLE = (
    "which cannot be read as a time. Write every time in one form, such as 2024-01-31 13:45:00, or give their form "
    "with --time-format"
)


class TimeOptions(NamedTuple):
    unit: str | None = None
    format: str | None = None
    zone: str | None = None
    year: int | None = None


class Times(NamedTuple):
    """Each array has a value for every loaded row.

    Attributes:
        keys: they sort as the times do.
        since: given a row, how long after it each row came, and its own time as text.
        form: how the text was read, for the user to check.
    """

    keys: np.ndarray
    since: Callable[[int], tuple[np.ndarray, str | None]]
    unit: str | None
    form: str
    durations: np.ndarray | None = None
