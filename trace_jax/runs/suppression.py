"""Rules that would make a log quieter, by hiding the alarms that only follow from others."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from trace_jax.runs.alarms.incidents import Incidents
from trace_jax.runs.alarms.rule_choice import choose_windows
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.alarms.triggers import find_triggers
from trace_jax.runs.clock_times import ClockTime, clock_time, readable, shown_time
from trace_jax.runs.folder import RunSource, as_run
from trace_jax.terminal.printable import printable
from trace_jax.terminal.text import MAX_ROWS_SHOWN, counted, section

SHARE_TO_CHOOSE_ON = 2 / 3


class Rule(NamedTuple):
    """Hide `effect` if `cause` came at most `within` before it, hidden or not. A rule for chatter has one type twice.

    Attributes:
        within: in the log's time unit.
        num_hidden: how many alarms of the later part of the log this rule hides. Another may hide some of them too.
        num_independent: how many of those had another root than their `cause`, or no cause. It is at least as many as
            chance would put there.
        linked: whether `cause` comes on a linked sequence, and not on the effect's own.
    """

    cause: str
    effect: str
    within: float
    num_hidden: int
    num_independent: int
    linked: bool


@dataclasses.dataclass(frozen=True)
class Suppression:
    """Rules chosen on a log up to `measured_after`, and what they do to the rest. The one that hides most is first.

    Attributes:
        num_events, num_hidden, num_independent: of that rest, for all the rules together.
    """

    rules: list[Rule]
    measured_after: ClockTime
    num_events: int
    num_hidden: int
    num_independent: int
    time_unit: str | None

    @property
    def share_hidden(self) -> float:
        return self.num_hidden / max(self.num_events, 1)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"rules": [rule._asdict() for rule in self.rules], "share_hidden": self.share_hidden}

    def __str__(self) -> str:
        if not self.rules:
            return "No rule is safe: no alarm repeats itself or follows another often enough, and clearly enough."
        lines = [
            f"{counted(len(self.rules), 'rule')}, chosen on the log up to {shown_time(self.measured_after)}.",
            f"After that the log would be {self.share_hidden:.0%} quieter: {self.num_hidden:,} of "
            f"{counted(self.num_events, 'alarm')} hidden, of which {self.num_independent:,} had another cause or none.",
        ]
        lines += section("Rules", [self._row(rule) for rule in self.rules])
        return "\n".join(lines + ["--json has them all."] * (len(self.rules) > MAX_ROWS_SHOWN))

    def _row(self, rule: Rule) -> tuple[str, ...]:
        cause = "its last repeat" if rule.cause == rule.effect and not rule.linked else printable(rule.cause)
        return (
            f"hide {printable(rule.effect)}",
            f"within {readable(rule.within, self.time_unit)}",
            f"of {cause}" + " on a linked device" * rule.linked,
            f"hides {rule.num_hidden:,}",
            f"{rule.num_independent:,} had another cause",
        )


def suppression_rules(run_or_folder: RunSource) -> Suppression:
    """Chooses rules on the first two thirds of a log's alarms, and measures them on the rest.

    The rules hide no root of any of the log's floods, and form no loop. So a chain of hidden alarms always starts with
    one that is shown.
    """
    return rules_for(Incidents(TimedAlarms(as_run(run_or_folder), "Choosing rules")))


def rules_for(incidents: Incidents) -> Suppression:
    alarms, cascades, log = incidents.alarms, incidents.cascades, incidents.alarms.log
    split = alarms.sorted_times[int(SHARE_TO_CHOOSE_ON * (log.num_events - 1))]
    is_later, is_protected = alarms.times > split, np.zeros(log.num_events, bool)
    is_protected[[root.event for _, _, roots in incidents.floods for root in roots]] = True
    triggers = list(find_triggers(cascades, is_later, is_protected))

    rules, by_chance, (is_hidden, is_dependent) = [], 0.0, np.zeros((2, log.num_events), bool)
    for number, step in choose_windows(triggers, is_later, cascades.parents == np.arange(log.num_events)).items():
        trigger = triggers[number]
        is_measured = (trigger.steps <= step) & is_later[trigger.events]
        events, is_independent = trigger.events[is_measured], trigger.is_independent[is_measured]
        counts = _counts(len(events), is_independent.sum(), trigger.by_chance[1, step])
        names = log.event_names[trigger.cause], log.event_names[trigger.effect]
        rules.append(Rule(*names, float(trigger.windows[step]), *counts, trigger.linked))
        is_hidden[events] = is_dependent[events[~is_independent]] = True
        by_chance += trigger.by_chance[1, step]
    rules.sort(key=lambda rule: -rule.num_hidden)
    totals = _counts(is_hidden.sum(), (is_hidden & ~is_dependent).sum(), by_chance)
    return Suppression(rules, clock_time(log, split), int(is_later.sum()), *totals, alarms.unit)


def _counts(num_hidden: Any, num_independent: Any, by_chance: float) -> tuple[int, int]:
    return int(num_hidden), int(min(max(num_independent, round(by_chance)), num_hidden))
