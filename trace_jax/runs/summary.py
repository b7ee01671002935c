"""The content of summary.json. At run time each of these is a plain dict."""

import math
from typing import NotRequired, TypedDict


class SettingsSummary(TypedDict):
    """With the log, all that decides a run. Tables and models stand as their digests."""

    max_lag: int | None
    max_delay: float | None
    links: str | None
    seed: int
    model_kind: NotRequired[str]
    intervention: str
    model: str | None
    prior: str | None
    false_discovery_rate: float


class LogSummary(TypedDict):
    columns: dict[str, str | None]
    num_events: int
    num_sequences: int
    num_event_types: int
    time_unit: str | None
    unknown_events: dict[str, int]


class FitSummary(TypedDict):
    """`history` has the step and held-out loss of each evaluation in training."""

    model: str
    why: str
    validation_loss: float
    frequency_loss: float
    learned: bool
    history: NotRequired[list[list[float]]]
    max_lag: NotRequired[int]
    max_delay: NotRequired[float]


class ThresholdSummary(TypedDict):
    """`noise_floor` is the stored name of `Threshold.shuffled_floor`. `default` is the value before a user's."""

    value: float
    noise_floor: float
    why: str
    default: NotRequired[float]


class Summary(TypedDict):
    """`fit` is None where the log has no pair to test. Formats 1 and 2 have no `device` or `precision`."""

    format_version: NotRequired[int]
    log_fingerprint: str
    settings: SettingsSummary
    device: NotRequired[str]
    precision: NotRequired[str]
    versions: dict[str, str]
    log: LogSummary
    fit: FitSummary | None
    seconds: dict[str, float]
    threshold: ThresholdSummary
    num_edges: int


def check_summary(summary: Summary) -> None:
    """Reads what the calls and the report depend on, so that damage shows now and not as a wrong result."""
    fit, threshold = summary["fit"], summary["threshold"]["value"]
    has_parts = isinstance(summary["settings"], dict) and isinstance(summary["log"], dict)
    has_fit = fit is None or (
        isinstance(fit["learned"], bool) and math.isfinite(fit["frequency_loss"] - fit["validation_loss"])
    )
    if not (has_parts and has_fit and 0 <= threshold < math.inf and summary["log_fingerprint"]):
        raise ValueError("its settings, fit or threshold make no sense")
