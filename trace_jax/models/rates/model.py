"""The rates model as a `LogModel`."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Self

import jax
import numpy as np

from trace_jax.edges.threshold import threshold_above_shuffled
from trace_jax.logs.event_log import EventLog
from trace_jax.models.options import ModelKind, has_clock
from trace_jax.models.protocol import Findings, HeldOut
from trace_jax.models.rates.evidence import attribute, rate_evidence, score_occurrences
from trace_jax.models.rates.maximisation import RatesFit, fit_rates
from trace_jax.models.rates.terms import Rates
from trace_jax.models.rates.ties import tie_evidence
from trace_jax.models.rates.timeline import Timeline
from trace_jax.models.task import Task
from trace_jax.storage.checkpoints import kept_arrays
from trace_jax.storage.model_description import NEWEST_FORMAT

RATES = "rates.npz"


@dataclasses.dataclass(frozen=True)
class RatesModel:
    """`time_unit` is that of the log that it was fitted on."""

    kind: ClassVar[ModelKind] = "rates"

    fitted: RatesFit
    time_unit: str | None

    @classmethod
    def fit(cls, task: Task) -> Self:
        def compute() -> list[Any]:
            return jax.tree.leaves(fit_rates(task.once(_own_timeline), task.options.seed))

        leaves, count = kept_arrays(task.checkpoint("rates"), compute), len(Rates._fields)
        measures = (np.asarray(measure).item() for measure in leaves[count:])
        return cls(RatesFit(Rates(*leaves[:count]), *measures), task.log.time_unit)

    @property
    def held_out(self) -> HeldOut:
        return HeldOut(*self.fitted[1:4])

    def applies_to(self, task: Task) -> bool:
        rates, options = self.fitted.rates, task.options
        same_clock = has_clock(task.log) and self.time_unit == task.log.time_unit
        same_delay = options.max_delay in (None, rates.bin_ends[-1])
        return same_clock and same_delay and bool(rates.groups[:, 0].any()) == (options.links is not None)

    def score(self, task: Task) -> Findings:
        rates = self.fitted.rates

        def timeline(log: EventLog) -> Timeline:
            return Timeline(log, task.options.links, max_lag=task.options.max_lag, bin_ends=rates.bin_ends)

        shuffled = score_occurrences(attribute(timeline(_at_random_times(task.log, task.options.seed)), rates))
        real = attribute(timeline(task.log), rates)
        pairs = score_occurrences(real)
        threshold = threshold_above_shuffled(pairs, shuffled, task.log.num_events)
        return Findings(threshold, pairs, rate_evidence(real), tie_evidence(real.timeline))

    def details(self) -> dict[str, Any]:
        return {"max_delay": float(self.fitted.rates.bin_ends[-1])}

    def fingerprint(self) -> Any:
        return self.fitted

    def save(self, folder: Path) -> dict[str, Any]:
        np.savez(folder / RATES, **self.fitted.rates._asdict())
        measures = dict(zip(RatesFit._fields[1:], self.fitted[1:], strict=True))
        return {"format_version": NEWEST_FORMAT, "fit": {"rates": measures}}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self | None:
        if not (about := description["fit"])["rates"]:
            return None
        with np.load(folder / RATES) as stored:
            return cls(RatesFit(Rates(**stored), **about["rates"]), about["time_unit"])


def _own_timeline(task: Task) -> Timeline:
    return Timeline(task.log, task.options.links, task.options.max_delay, task.options.max_lag)


def _at_random_times(log: EventLog, seed: int) -> EventLog:
    """The same events, each at any time between its sequence's first and last."""
    assert log.times is not None
    first, last = log.times[log.starts[:-1]], log.times[log.starts[1:] - 1]
    times = np.random.default_rng(seed).uniform(first[log.sequence_of], last[log.sequence_of])
    order = np.lexsort((times, log.sequence_of))
    return dataclasses.replace(log, events=log.events[order], times=times[order])
