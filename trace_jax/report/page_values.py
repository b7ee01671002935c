"""Names, numbers and times as the page holds them."""

import collections
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from trace_jax.logs.event_log import EventLog
from trace_jax.runs.clock_times import clock_times, has_clock, shown_time
from trace_jax.terminal.printable import printable

MAX_NAME_LENGTH = 120


def shown_name(name: Any) -> str:
    text, half = str(name), MAX_NAME_LENGTH // 2
    return printable(text if len(text) <= MAX_NAME_LENGTH else f"{text[:half]}…{text[1 - half :]}")


def distinct_names(names: Iterable[str]) -> list[str]:
    """The address knows a type by its shown name, so those that look alike once cut short are numbered."""
    seen: collections.Counter[str] = collections.Counter()
    distinct = []
    for name in map(shown_name, names):
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return distinct


def listed(column: np.ndarray, digits: int = 6) -> list:
    """For JSON: None in place of NaN, and by default the digits of graph.csv.

    >>> listed(np.array([[1 / 3, np.nan], [2, 1e-9]]), digits=2)
    [[0.33, None], [2, 1e-09]]
    """
    if column.dtype.kind != "f":
        return column.tolist()
    if column.ndim > 1:
        return [listed(row, digits) for row in column]
    rounded = (float(f"{value:.{digits}g}") for value in column.tolist())
    return [int(value) if value.is_integer() else value if math.isfinite(value) else None for value in rounded]


def real_times(log: EventLog) -> np.ndarray | None:
    """None also where the times give only the order of the events."""
    return log.times if has_clock(log) else None


def shown_times(log: EventLog, times: np.ndarray) -> list[str]:
    return list(map(shown_time, clock_times(log, times)))


def shown_files(log: EventLog) -> str:
    names = log.file_names
    return ", ".join(map(shown_name, names[:2])) + f" and {len(names) - 2:,} more" * (len(names) > 2)
