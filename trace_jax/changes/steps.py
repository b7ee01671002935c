"""The steps of a log: which event led to which, and how long that took."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.logs import EventLog
from trace_jax.runs.chains import graph_parents
from trace_jax.runs.clock_times import has_clock
from trace_jax.runs.run import Run

# What a step's delay runs between. The last is no step: its effect had no cause.
MARKS = ("start to start", "start to end", "end to start", "end to end", "")
START_TO_END, END_TO_START, UNCAUSED = 1, 2, 4
# A delay counts from the cause's end if nearly all of the step's effects start after that.
MIN_SHARE_AFTER_END = 0.9


class Steps(NamedTuple):
    """Each time that a step was taken. `cause` and `effect` are events, and `delay` is NaN where none is known."""

    cause: Int[np.ndarray, " n"]
    effect: Int[np.ndarray, " n"]
    marks: Int[np.ndarray, " n"]
    delay: Float[np.ndarray, " n"]

    def kinds(self, log: EventLog) -> tuple[Int[np.ndarray, " K"], Int[np.ndarray, " n"]]:
        """The first step of each kind, and each step's kind. Those of a kind share their types and their marks."""
        codes = pair_codes(log.events[self.cause], len(MARKS) * log.events[self.effect] + self.marks)
        return np.unique(codes, return_index=True, return_inverse=True)[1:]


def is_traced(log: EventLog) -> bool:
    """Whether the events are the spans of calls: most lie within their sequence's first, and have an end."""
    if log.times is None or log.durations is None or len(log.sequence_names) < 4:
        return False
    ends = log.times + log.durations
    is_inside: Bool[np.ndarray, " E"] = log.times <= ends[log.starts[log.sequence_of]]
    return bool(2 * np.delete(is_inside & np.isfinite(ends), log.starts[:-1]).sum() > log.num_events)


def trace_steps(log: EventLog) -> Steps:
    """From each start or end to the next in its trace. The wait for a slow call then falls on that call alone."""
    assert log.times is not None and log.durations is not None
    (ended,) = np.nonzero(np.isfinite(log.durations))
    # Reversed, so that of two spans that end together the inner ends first.
    events = np.append(np.arange(log.num_events), ended[::-1])
    times, is_end = (
        np.append(log.times, (log.times + log.durations)[ended[::-1]]),
        np.arange(len(events)) >= log.num_events,
    )
    order = np.lexsort((times, log.sequence_of[events]))
    first, then = order[:-1], order[1:]
    first, then = (side[log.sequence_of[events[first]] == log.sequence_of[events[then]]] for side in (first, then))
    return Steps(events[first], events[then], 2 * is_end[first] + is_end[then], times[then] - times[first])


def edge_steps(run: Run) -> Steps:
    """From each event's strongest called cause to the event, and from its start to its end."""
    log, causes, effects = run.log, graph_parents(run), np.arange(run.log.num_events)
    is_caused = causes != effects
    times = log.times if log.times is not None and has_clock(log) else np.full(log.num_events, np.nan)
    steps = Steps(causes, effects, np.where(is_caused, 0, UNCAUSED), np.where(is_caused, times - times[causes], np.nan))
    if log.durations is None:
        return steps
    waits, kind = steps.delay - log.durations[causes], steps.kinds(log)[1]
    is_from_end = (np.bincount(kind, waits >= 0) / np.bincount(kind))[kind] >= MIN_SHARE_AFTER_END
    steps = steps._replace(
        marks=np.where(is_from_end, END_TO_START, steps.marks), delay=np.where(is_from_end, waits.clip(0), steps.delay)
    )
    lasting = Steps(effects, effects, np.full(len(effects), START_TO_END), log.durations)
    return Steps(*map(np.append, steps, (field[np.isfinite(log.durations)] for field in lasting)))
