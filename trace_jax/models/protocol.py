"""What `fit` and `discover` ask of a model of a log."""

from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from jaxtyping import Float

from trace_jax.edges.evidence import NO_PAIRS, Evidence, blank_evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import AT_MARGIN, Threshold
from trace_jax.models.options import ModelKind
from trace_jax.models.task import Task


class HeldOut(NamedTuple):
    """The held-out loss in nats an event, that of the event frequencies, and whether the first is clearly lower."""

    validation_loss: float
    frequency_loss: float
    learned: bool


class Findings(NamedTuple):
    """The scores of pairs of events with their threshold, and the evidence on pairs of types."""

    threshold: Threshold
    pairs: ScoredPairs
    evidence: Evidence
    ties: Evidence


NOTHING = Findings(
    AT_MARGIN,
    ScoredPairs(*(np.zeros(0, dtype) for dtype in (np.int64, np.int64, np.float32, np.int8, np.float32))),
    blank_evidence(*NO_PAIRS.T),
    blank_evidence(*NO_PAIRS.T),
)


class LogModel(Protocol):
    """A fitted model. Its ids are the types of the log that it was fitted on."""

    kind: ClassVar[ModelKind]

    @classmethod
    def fit(cls, task: Task) -> Self: ...

    @property
    def held_out(self) -> HeldOut: ...

    def applies_to(self, task: Task) -> bool:
        """Whether it can score this log with these options."""
        ...

    def score(self, task: Task) -> Findings: ...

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


def is_clear_gain(gains: Float[np.ndarray, " n"]) -> bool:
    """Whether the mean of held-out gains in log-likelihood is more than three standard errors above 0."""
    return bool(len(gains) > 1 and gains.mean() > max(3 * gains.std(ddof=1) / np.sqrt(len(gains)), 1e-4))
