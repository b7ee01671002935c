"""The arguments that `fit` and `discover` share."""

import dataclasses
import math
from typing import Any, TypeAlias

import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray

from trace_jax.cmi.checks import check_count
from trace_jax.digests import digest
from trace_jax.errors import InputError
from trace_jax.logs import EventLog, read_links, read_log
from trace_jax.logs.formats import Source
from trace_jax.logs.times import ORDER_ONLY

LogSource: TypeAlias = EventLog | Source

DEFAULT_MAX_LAG = 6
LONGEST_MAX_LAG = 32


@dataclasses.dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves the choice to the model."""

    max_lag: int | None
    max_delay: float | None
    links: Int[np.ndarray, "n 2"] | None
    seed: int
    progress: bool

    @property
    def num_lags(self) -> int:
        return self.max_lag or DEFAULT_MAX_LAG

    def key(self, purpose: bytes) -> PRNGKeyArray:
        return jax.random.fold_in(jax.random.key(self.seed), int.from_bytes(purpose))

    def settings(self) -> dict[str, Any]:
        links = None if self.links is None else digest(self.links)
        return {"max_lag": self.max_lag, "max_delay": self.max_delay, "links": links, "seed": self.seed}


def as_log(log: LogSource, columns: dict[str, Any]) -> EventLog:
    if isinstance(log, EventLog) and columns:
        raise InputError(f"{', '.join(columns)} cannot apply to a log that has already been read.")
    return log if isinstance(log, EventLog) else read_log(log, **columns)


def has_clock(log: EventLog) -> bool:
    return log.times is not None and log.time_unit != ORDER_ONLY


def checked_options(
    log: EventLog, max_lag: int | None, max_delay: float | None, links: Source | None, seed: int, progress: bool
) -> Options:
    check_count("seed", seed, 0)
    if max_lag is not None:
        check_count("max_lag", max_lag, 1)
        if max_lag > LONGEST_MAX_LAG:
            raise InputError(f"max_lag can be at most {LONGEST_MAX_LAG}, as far as the model sees, but is {max_lag}.")
    if max_delay is not None and not 0 < max_delay < math.inf:
        raise InputError(f"max_delay must be a number above 0, in the log's time unit, but is {max_delay}.")
    pairs = None if links is None else read_links(links, log)
    if (max_delay is not None or links is not None) and not has_clock(log):
        raise InputError(
            f"{'max_delay' if links is None else 'links'} needs the time of each event, and this log gives only their "
            "order. Name a column of numbers or unambiguous dates with --time-column."
        )
    return Options(max_lag and int(max_lag), max_delay and float(max_delay), pairs, int(seed), progress)
