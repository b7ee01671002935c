"""How many events the log holds over time."""

from typing import Any

import numpy as np

from trace_jax.logs.event_log import EventLog
from trace_jax.report.page_values import listed, real_times, shown_times
from trace_jax.report.round_spans import rounded_up

MAX_BARS = 240


def activity(log: EventLog) -> dict[str, Any] | None:
    """Bars of one round `width` from the first event on, each with the time at which it starts."""
    if (times := real_times(log)) is None:
        return None
    first, last = times.min(), times.max()
    width = float(rounded_up((last - first) / MAX_BARS or 1, log.time_unit))
    counts = np.bincount(((times - first) / width).astype(int))
    return {
        "first": float(first),
        "width": width,
        "counts": listed(counts),
        "starts": shown_times(log, first + width * np.arange(len(counts))),
        "last": shown_times(log, np.array([last]))[0],
    }
