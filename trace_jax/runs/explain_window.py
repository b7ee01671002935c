"""Explaining all the alarms between two times, across devices and their links."""

import dataclasses

from trace_jax.runs.alarms.incidents import Incidents
from trace_jax.runs.alarms.named_roots import TimedRoot, named_root
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.clock_times import ClockTime, clock_time, parse_time, shown_time
from trace_jax.runs.run import Run
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.text import counted, section


@dataclasses.dataclass(frozen=True)
class WindowExplanation:
    """The few roots that explain most of the alarms from `start` to `end`, both included. The best is first."""

    start: ClockTime
    end: ClockTime
    num_events: int
    roots: list[TimedRoot]

    def __str__(self) -> str:
        title = f"{shown_time(self.start)} to {shown_time(self.end)}: {counted(self.num_events, 'alarm')}"
        rows = [root.cells(self.num_events) for root in self.roots]
        return "\n".join([title, *section("Roots", rows, "none, since no alarm here follows from another")])


def explain_window(run: Run, start: object, end: object) -> WindowExplanation:
    alarms = TimedAlarms(run, "Explaining a window of time")
    log, (earliest, latest) = alarms.log, alarms.sorted_times[[0, -1]]
    first, last = earliest if start is None else parse_time(log, start), latest if end is None else parse_time(log, end)
    if not (count := len(alarms.between(first, last))):
        covered = " to ".join(shown_time(clock_time(log, time)) for time in (earliest, latest))
        problem = (
            "The window ends before it starts"
            if first > last and None not in (start, end)
            else "The window has no event"
        )
        raise InputError(f"{problem}. The log runs from {covered}.")
    roots = Incidents(alarms).cascades.ranked_roots(first, last)
    ends = clock_time(log, first), clock_time(log, last)
    return WindowExplanation(*ends, count, [named_root(alarms, root) for root in roots])
