"""What `diff` returns."""

import dataclasses
import math
from typing import Literal, NamedTuple

from trace_jax.changes.surprises import Surprise
from trace_jax.runs.clock_times import readable
from trace_jax.terminal.printable import printable
from trace_jax.terminal.text import amount, counted, section

type ChangeKind = Literal["slower", "faster", "new", "missing", "stronger", "weaker"]

NO_CHANGE = "No step changed by more than chance explains."


class Change(NamedTuple):
    """A row of changes.csv.

    Attributes:
        cause: "" for the effects that had no cause.
        before, after: median delays in the log's time unit, if the step became slower or faster. Otherwise the effects
            for each cause, or for each event of the log where there is no cause.
        score: the logarithm of the factor by which it changed, less its uncertainty.
        measured: what the delay runs between, such as "end to start".
    """

    cause: str
    effect: str
    change: ChangeKind
    before: float
    after: float
    score: float
    measured: str


@dataclasses.dataclass(frozen=True)
class Changes:
    """The most telling change first, and the later log's most surprising sequences."""

    changes: list[Change]
    surprising: list[Surprise]
    num_steps: int
    time_unit: str | None

    def change_rows(self) -> list[tuple[str, ...]]:
        return [
            (each.change, _step(each.cause, each.effect, each.measured), self._figures(each)) for each in self.changes
        ]

    def surprise_rows(self) -> list[tuple[str, ...]]:
        return [
            (
                printable(each.sequence),
                f"{amount(each.surprise)} nats",
                _step(each.cause, each.effect),
                self._lateness(each),
            )
            for each in self.surprising
        ]

    def __str__(self) -> str:
        lines = [f"Compared {counted(self.num_steps, 'step')}." + f" {NO_CHANGE}" * (not self.changes)]
        lines += section("Changes", self.change_rows())
        return "\n".join(
            lines + section("The most surprising sequences", self.surprise_rows()[: 5 * bool(self.changes)])
        )

    def _figures(self, change: Change) -> str:
        if change.change in ("slower", "faster"):
            return f"{readable(change.before, self.time_unit)} → {readable(change.after, self.time_unit)}"
        return f"{amount(change.before)} → {amount(change.after)} for each {'cause' if change.cause else 'event'}"

    def _lateness(self, surprise: Surprise) -> str:
        if math.isnan(surprise.delay + surprise.usual_delay):
            return "rare or unseen before"
        return f"{readable(surprise.delay, self.time_unit)}, usually {readable(surprise.usual_delay, self.time_unit)}"


def _step(cause: str, effect: str, measured: str = "") -> str:
    if not cause:
        return f"{printable(effect)}, with no cause"
    if cause == effect and measured == "start to end":
        return f"{printable(effect)}, from start to end"
    return f"{printable(cause)} → {printable(effect)}" + f" ({measured})" * ("end" in measured)
