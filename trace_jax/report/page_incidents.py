"""The floods and the suppression rules, as the page shows them."""

from typing import NamedTuple

from trace_jax.runs.alarms.incidents import Incidents
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.clock_times import has_clock
from trace_jax.runs.floods import Flood, Floods, named_floods
from trace_jax.runs.run import Run
from trace_jax.runs.suppression import Rule, Suppression, rules_for

MAX_ROWS = 10
MAX_MARKS = 500
# A larger run leaves both to their commands, which need memory of their own.
MAX_EVENTS = 2_000_000


class PageIncidents(NamedTuple):
    """`marks` has the start and the end of the largest floods, in the log's own count of time."""

    floods: Floods
    largest: list[Flood]
    marks: list[tuple[float, float]]
    suppression: Suppression
    rules: list[Rule]


def page_incidents(run: Run) -> PageIncidents | None:
    if not has_clock(run.log) or run.log.num_events > MAX_EVENTS:
        return None
    incidents = Incidents(TimedAlarms(run, "The report"))
    floods, suppression = named_floods(incidents), rules_for(incidents)
    by_size = sorted(range(len(floods.floods)), key=lambda index: -floods.floods[index].num_events)
    marks = [(float(incidents.floods[index][0]), float(incidents.floods[index][1])) for index in by_size[:MAX_MARKS]]
    largest = [floods.floods[index] for index in by_size[:MAX_ROWS]]
    return PageIncidents(floods, largest, marks, suppression, suppression.rules[:MAX_ROWS])
