"""Roots in the log's own names and times."""

from typing import NamedTuple

from trace_jax.runs.alarms.cascades import RankedRoot
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.clock_times import ClockTime, clock_time, shown_time
from trace_jax.terminal.printable import printable


class TimedRoot(NamedTuple):
    """An alarm at which chains of causes end.

    Attributes:
        position: its place in its sequence, from 0.
        num_explained: how many other alarms of the window repeat it or follow from it.
        num_by_timing: how many of those have a step in their chain that rests on timing, and on no called edge.
    """

    sequence: str
    event: str
    time: ClockTime
    num_explained: int
    num_by_timing: int
    position: int

    def cells(self, num_events: int) -> tuple[str, ...]:
        """Its row in the terminal, as the root of a window of so many alarms."""
        share = f"explains {self.num_explained:,} ({self.num_explained / num_events:.0%})"
        doubt = f", {self.num_by_timing:,} by timing" if self.num_by_timing else ""
        return printable(self.event), f"on {printable(self.sequence)}", f"at {shown_time(self.time)}", share + doubt


def named_root(alarms: TimedAlarms, root: RankedRoot) -> TimedRoot:
    log, sequence = alarms.log, alarms.sequences[root.event]
    names = log.sequence_names[sequence], log.event_names[log.events[root.event]]
    position = root.event - int(log.starts[sequence])
    return TimedRoot(
        *names, clock_time(log, alarms.times[root.event]), root.num_explained, root.num_by_timing, position
    )
