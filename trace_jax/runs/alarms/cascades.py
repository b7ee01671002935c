"""Each alarm's one cause, and the roots of the alarms in a window of time."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.alarms.timing import with_causes_by_timing
from trace_jax.runs.chains import roots_of, strongest_causes

MAX_ROOTS = 5


class RankedRoot(NamedTuple):
    event: int
    num_explained: int
    num_by_timing: int


class Cascades:
    """An alarm's parent is the alarm that it repeats, else its strongest called cause, else its cause by timing.

    Attributes:
        parents: a root is its own.
    """

    def __init__(self, alarms: TimedAlarms, floods: Float[np.ndarray, "F 2"]) -> None:
        known, strongest = alarms.previous.copy(), strongest_causes(alarms.run)
        is_called = alarms.is_onset & (strongest >= 0)
        known[is_called] = alarms.run.called.cause[strongest[is_called]]
        members = [alarms.between(*window) for window in floods]
        self.alarms = alarms
        self.parents = with_causes_by_timing(alarms, members, known) if members and alarms.run.learned else known
        self.is_by_timing = self.parents != known

    @functools.cached_property
    def roots(self) -> Int[np.ndarray, " E"]:
        return roots_of(self.parents)

    def ranked_roots(self, start: float, end: float) -> list[RankedRoot]:
        """The few that explain most of a window's alarms. Those of one stream count as the first of them.

        A chain is followed back for ten minutes before the window, and one step more. Going further would credit a
        flood to the distant past.
        """
        alarms, members = self.alarms, self.alarms.between(start, end)
        if not len(members):
            return []
        followed = alarms.between(start - alarms.ten_minutes, end)
        places = alarms.place_in_time[self.parents[followed]] - alarms.place_in_time[followed[0]]
        is_inside = places >= 0
        parents = np.where(is_inside, places, np.arange(len(followed)))
        tops = roots_of(parents)
        ends = np.where(is_inside, followed, self.parents[followed])[tops][-len(members) :]
        is_by_timing = _passes(parents, self.is_by_timing[followed])[-len(members) :]

        ends, is_by_timing = ends[ends != members], is_by_timing[ends != members]
        order = np.argsort(ends)
        _, first, stream, counts = np.unique_all(alarms.streams[ends[order]])
        events, by_timing = ends[order][first], np.bincount(stream, is_by_timing[order]).astype(int)
        best = np.lexsort((alarms.times[events], -counts))[:MAX_ROOTS]
        return list(map(RankedRoot, events[best].tolist(), counts[best].tolist(), by_timing[best].tolist()))


def _passes(parents: Int[np.ndarray, " n"], is_marked: Bool[np.ndarray, " n"]) -> Bool[np.ndarray, " n"]:
    """Whether each chain holds a marked event."""
    return is_marked[roots_of(np.where(is_marked, np.arange(len(parents)), parents))]
