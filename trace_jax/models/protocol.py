"""What `fit` and `discover` ask of a model of a log."""

from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from trace_jax.edges.evidence import Evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import Threshold
from trace_jax.models.options import ModelKind
from trace_jax.models.task import Task


class HeldOut(NamedTuple):
    """The held-out loss in nats an event, that of the event frequencies, and whether the first is lower."""

    validation_loss: float
    frequency_loss: float
    learned: bool

    @classmethod
    def of(cls, validation_loss: float, frequency_loss: float) -> Self:
        return cls(validation_loss, frequency_loss, validation_loss < frequency_loss)


class LogModel(Protocol):
    """A fitted model. Its ids are the types of the log that it was fitted on."""

    kind: ClassVar[ModelKind]

    @classmethod
    def trial(cls, task: Task) -> HeldOut:
        """A quick fit to a bounded sample, scored on the likelihood that every kind of model shares."""
        ...

    @classmethod
    def fit(cls, task: Task) -> Self: ...

    def measured_on(self, task: Task) -> Self:
        """The same model, with its loss on another log."""
        ...

    @property
    def held_out(self) -> HeldOut: ...

    def applies_to(self, task: Task) -> bool:
        """Whether it can score this log with these options."""
        ...

    def score_pairs(self, task: Task) -> tuple[Threshold, ScoredPairs]: ...

    def evidence(self, task: Task) -> Evidence:
        """It rests on the task's log alone, also where the model came from another."""
        ...

    def details(self) -> dict[str, Any]:
        """What summary.json says of this kind of model alone."""
        ...

    def fingerprint(self) -> Any:
        """A tree of the arrays that decide its scores."""
        ...

    def save(self, folder: Path) -> dict[str, Any]:
        """Writes its files, and returns its part of model.json."""
        ...

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self | None:
        """None if the folder holds no model of this kind."""
        ...
