"""The rates model as a `LogModel`."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from jaxtyping import Bool

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.edges.evidence import Evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import AT_MARGIN, Threshold
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.clock import time_clock
from trace_jax.models.kernels.clock_findings import by_time
from trace_jax.models.kernels.fitting import mixture_beside
from trace_jax.models.kernels.prediction import type_losses
from trace_jax.models.kernels.terms import Kernels, Windows
from trace_jax.models.kernels.timeline import Timeline
from trace_jax.models.options import ModelKind, has_clock
from trace_jax.models.protocol import HeldOut
from trace_jax.models.rates.attribution import score_occurrences
from trace_jax.models.rates.format_2 import kernels_of_format_2
from trace_jax.models.task import Task
from trace_jax.storage.model_description import NEWEST_FORMAT

KERNELS = "kernels.npz"
FORMAT_2_RATES = "rates.npz"


@dataclasses.dataclass(frozen=True)
class RatesModel:
    """Kernels with no background, so that they apply to other logs of the same types.

    Attributes:
        is_called: for each piece, whether its edge held up in the log that it was fitted on.
        tick, max_delay: in that log's `time_unit`.
    """

    kind: ClassVar[ModelKind] = "rates"

    kernels: Kernels
    is_called: Bool[np.ndarray, " G"]
    held_out: HeldOut
    tick: float
    max_delay: float
    has_links: bool
    time_unit: str | None

    @classmethod
    def trial(cls, task: Task) -> HeldOut:
        return HeldOut.of(*task.once(by_time).trial)

    @classmethod
    def fit(cls, task: Task) -> Self:
        found, options = task.once(by_time), task.options
        kernels, tick = found.tested[0], found.clock.tick or 1.0
        about = tick, options.max_delay or found.clock.reach * tick, options.links is not None, task.log.time_unit
        return cls(kernels, found.promoted(kernels.pieces), cls.trial(task), *about)

    def measured_on(self, task: Task) -> Self:
        background, kernels, _ = self._placed(task)
        losses = type_losses(background, kernels, mixture_beside(background, kernels))
        return dataclasses.replace(self, held_out=HeldOut.of(*losses))

    def applies_to(self, task: Task) -> bool:
        same_clock = has_clock(task.log) and self.time_unit == task.log.time_unit
        same_delay = task.options.max_delay in (None, self.max_delay)
        return same_clock and same_delay and self.has_links == (task.options.links is not None)

    def score_pairs(self, task: Task) -> tuple[Threshold, ScoredPairs]:
        return AT_MARGIN, score_occurrences(*self._placed(task))

    def evidence(self, task: Task) -> Evidence:
        return task.once(by_time).tested[1]

    def details(self) -> dict[str, Any]:
        return {"max_delay": self.max_delay}

    def fingerprint(self) -> Any:
        return self.kernels, self.is_called, self.tick

    def save(self, folder: Path) -> dict[str, Any]:
        np.savez(
            folder / KERNELS, heights=self.kernels.heights, is_called=self.is_called, **self.kernels.pieces._asdict()
        )
        about = {"tick": self.tick, "max_delay": self.max_delay, "has_links": self.has_links}
        return {"format_version": NEWEST_FORMAT, "kernels": about, "fit": {"rates": self.held_out._asdict()}}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self | None:
        if not (fit := description["fit"])["rates"]:
            return None
        held_out, about = HeldOut(*(fit["rates"][name] for name in HeldOut._fields)), description.get("kernels")
        with np.load(folder / (KERNELS if about else FORMAT_2_RATES)) as stored:
            if about:
                kernels = Kernels(Windows(*(stored[name] for name in Windows._fields)), stored["heights"])
                return cls(kernels, stored["is_called"], held_out, **about, time_unit=fit["time_unit"])
            kernels, tick = kernels_of_format_2(stored)
            max_delay, has_links = float(stored["bin_ends"][-1]), bool(stored["groups"][:, 0].any())
        return cls(kernels, kernels.heights > 0, held_out, tick, max_delay, has_links, fit["time_unit"])

    def _placed(self, task: Task) -> tuple[Background, Kernels, Bool[np.ndarray, " G"]]:
        """The log on this model's clock, the kernels that the prior allows, and which of them either log calls."""
        found, pieces = task.once(by_time), self.kernels.pieces
        background = found.background
        if found.clock.tick != self.tick or found.clock.reach + 1 < pieces.stop.max(initial=0):
            clock = time_clock(task.log, self.max_delay, self.has_links, self.tick)
            background = Background(Timeline(task.log, clock, task.options))
        is_allowed = ~np.isin(pieces.codes, pair_codes(*task.options.prior.forbidden.T))
        kernels = self.kernels.select(is_allowed & (pieces.hops < len(background.timeline.sources)))
        kernels = kernels.in_ticks_of((background.timeline.clock.tick or 1.0) / self.tick)
        return (
            background,
            kernels,
            np.isin(kernels.pieces.codes, pieces.codes[self.is_called]) | found.promoted(kernels.pieces),
        )
