"""When alarms flooded, and what started each flood."""

import dataclasses
import math
from typing import Any, NamedTuple

from trace_jax.runs.alarms.flood_windows import Limit
from trace_jax.runs.alarms.incidents import Incidents
from trace_jax.runs.alarms.named_roots import TimedRoot, named_root
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.clock_times import ClockTime, clock_time, is_known, readable, shown_time
from trace_jax.runs.folder import RunSource, as_run
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.text import amount, counted, section

MAX_FLOODS_SHOWN = 50


class Flood(NamedTuple):
    """All the alarms from `start` to `end`, both included. The root that explains most is first."""

    start: ClockTime
    end: ClockTime
    num_events: int
    roots: list[TimedRoot]


@dataclasses.dataclass(frozen=True)
class Floods:
    """A log's floods in time order, and the limit that they passed."""

    floods: list[Flood]
    limit: Limit
    num_events: int
    time_unit: str | None

    def to_dict(self) -> dict[str, Any]:
        floods = [flood._asdict() | {"roots": [root._asdict() for root in flood.roots]} for flood in self.floods]
        return {"floods": floods, "limit": self.limit._asdict(), "num_events": self.num_events}

    def __str__(self) -> str:
        flooding = sum(flood.num_events for flood in self.floods)
        lines = [
            f"{counted(len(self.floods), 'flood')}, with {flooding:,} of {counted(self.num_events, 'alarm')}. A flood "
            f"has over {amount(self.limit.num_events)} in {readable(self.limit.window, self.time_unit or 's')}, and "
            "repeats count less."
        ]
        if not is_known(self.time_unit):
            lines.append("The times were taken for seconds. If they are not, give --window.")
        largest = sorted(range(len(self.floods)), key=lambda index: -self.floods[index].num_events)[:MAX_FLOODS_SHOWN]
        if len(largest) < len(self.floods):
            lines.append(f"These are the {len(largest)} largest. --json has them all.")
        for start, end, count, roots in (self.floods[index] for index in sorted(largest)):
            title = f"{shown_time(start)} to {shown_time(end)}, {counted(count, 'alarm')}"
            lines += section(title, [root.cells(count) for root in roots], "no root explains any of them")
        return "\n".join(lines)


def find_floods(run_or_folder: RunSource, *, window: float | None = None, limit: float | None = None) -> Floods:
    """Finds the windows with far more alarms than is normal, and ranks the roots of each.

    Args:
        window, limit: a flood has over `limit` alarms within `window`, which is in the log's time unit. By default
            they are ISA-18.2's 10 in 10 minutes, scaled to the log's normal rate.
    """
    for name, value in (("window", window), ("limit", limit)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"The {name} must be a number above 0, but is {value}.")
    return named_floods(Incidents(TimedAlarms(as_run(run_or_folder), "Finding floods"), window, limit))


def named_floods(incidents: Incidents) -> Floods:
    alarms, log = incidents.alarms, incidents.alarms.log
    floods = [
        Flood(
            clock_time(log, start),
            clock_time(log, end),
            len(alarms.between(start, end)),
            [named_root(alarms, root) for root in roots],
        )
        for start, end, roots in incidents.floods
    ]
    return Floods(floods, incidents.limit, log.num_events, alarms.unit)
