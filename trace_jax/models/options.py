"""The arguments that `fit` and `discover` share."""

import dataclasses
import math
from typing import Any, Literal, get_args

import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray

from trace_jax.cmi.checks import check_choice, check_count
from trace_jax.cmi.interventions import Intervention
from trace_jax.edges.evidence import NO_PAIRS
from trace_jax.logs import EventLog, read_links, read_log
from trace_jax.logs.formats.files import Source
from trace_jax.logs.side_tables import Prior
from trace_jax.logs.times import ORDER_ONLY
from trace_jax.storage.digests import digest
from trace_jax.terminal.errors import InputError

type LogSource = EventLog | Source

type ModelKind = Literal["order", "rates"]

DEFAULT_MAX_LAG = 6
LONGEST_MAX_LAG = 32
# The scores of each part, and the same joined.
BYTES_PER_PAIR = 50


@dataclasses.dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves the choice to the model. `is_scored`: whether events are scored too."""

    max_lag: int | None
    max_delay: float | None
    links: Int[np.ndarray, "n 2"] | None
    seed: int
    progress: bool
    model_kind: ModelKind | None = None
    intervention: Intervention = "atomic"
    prior: Prior = Prior(NO_PAIRS, NO_PAIRS)  # noqa: RUF009
    is_scored: bool = False

    @property
    def num_lags(self) -> int:
        return self.max_lag or DEFAULT_MAX_LAG

    def key(self, purpose: bytes) -> PRNGKeyArray:
        return jax.random.fold_in(jax.random.key(self.seed), int.from_bytes(purpose))

    def settings(self) -> dict[str, Any]:
        links = None if self.links is None else digest(self.links)
        kind = {"model_kind": self.model_kind} if self.model_kind else {}
        return {"max_lag": self.max_lag, "max_delay": self.max_delay, "links": links, "seed": self.seed} | kind


def as_log(log: LogSource, columns: dict[str, Any]) -> EventLog:
    if isinstance(log, EventLog) and columns:
        raise InputError(f"{', '.join(columns)} cannot apply to a log that has already been read.")
    return log if isinstance(log, EventLog) else read_log(log, **columns)


def has_clock(log: EventLog) -> bool:
    return log.times is not None and log.time_unit != ORDER_ONLY


def checked_options(
    log: EventLog,
    max_lag: int | None,
    max_delay: float | None,
    links: Source | None,
    seed: int,
    progress: bool,
    model_kind: ModelKind | None,
    intervention: Intervention = "atomic",
) -> Options:
    check_choice("intervention", intervention, get_args(Intervention.__value__))
    if model_kind is not None:
        check_choice("model_kind", model_kind, get_args(ModelKind.__value__))
    by_order = "The staircase" if intervention == "staircase" else "The order model" * (model_kind == "order")
    if by_order and (links is not None or model_kind == "rates"):
        raise InputError(
            f"{by_order} reads the order of one sequence, so it cannot follow links or use rates. Leave one out."
        )
    check_count("seed", seed, 0)
    if max_lag is not None:
        check_count("max_lag", max_lag, 1)
        if max_lag > LONGEST_MAX_LAG:
            raise InputError(f"max_lag can be at most {LONGEST_MAX_LAG}, as far as the model sees, but is {max_lag}.")
    if max_delay is not None and not 0 < max_delay < math.inf:
        raise InputError(f"max_delay must be a number above 0, in the log's time unit, but is {max_delay}.")
    pairs = None if links is None else read_links(links, log)
    timed = {"links": links is not None, "max_delay": max_delay is not None, "The rates model": model_kind == "rates"}
    if any(timed.values()) and not has_clock(log):
        raise InputError(
            f"{max(timed, key=timed.__getitem__)} needs the time of each event, and this log gives only their order. "
            "Name a column of numbers or unambiguous dates with --time-column."
        )
    return Options(
        max_lag and int(max_lag), max_delay and float(max_delay), pairs, int(seed), progress, model_kind, intervention
    )


def check_memory(log: EventLog, options: Options) -> None:
    """Asks for the least that the scores will need, untouched, so that a log fails now and not after hours."""
    # A timed log may get the rates model, which keeps no more than the decoder does at its default.
    num_lags = min(options.num_lags, DEFAULT_MAX_LAG) if has_clock(log) else options.num_lags
    lengths = np.diff(log.starts)
    size = BYTES_PER_PAIR * sum(int(np.maximum(lengths - lag, 0).sum()) for lag in range(1, num_lags + 1))
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        raise InputError(
            f"The scores of {log.num_events:,} events need at least {size / 1e9:.1f} GB of memory, and there is less. "
            "Use a part of the log, or a smaller --max-lag."
        ) from None
