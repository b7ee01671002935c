"""The sequences of the later log that the earlier one makes least likely."""

from typing import NamedTuple

import numpy as np

from trace_jax.arrays.groups import group_quantiles, rank_in_group
from trace_jax.changes.shifts import PRIOR_BLOCKS, PRIOR_SPREAD, Taken
from trace_jax.changes.steps import UNCAUSED

NUM_LISTED = 10
# In nats. Ordinary steps add nothing, so that a sequence is not surprising for its length alone.
USUAL_SURPRISE = 5.0


class Surprise(NamedTuple):
    """A sequence, how surprising its steps are together in nats, and the most surprising of them."""

    sequence: str
    surprise: float
    cause: str
    effect: str
    delay: float
    usual_delay: float


def surprising_sequences(taken: Taken, names: list[str]) -> list[Surprise]:
    """`names` are those of the later log's sequences."""
    log, steps, kind = taken.log, taken.steps, taken.kind
    is_before, is_uncaused, logs = ~taken.is_after[steps.effect], steps.marks == UNCAUSED, taken.log_delays()
    earlier_types = np.bincount(log.events[~taken.is_after], minlength=len(log.event_names))
    trials = np.where(is_uncaused, earlier_types.sum(), earlier_types[log.events[steps.cause]])
    rarity = np.log((trials + 1) / (taken.totals(taken.cells)[kind, 0] + 0.5))

    is_known = is_before & np.isfinite(logs)
    count = np.bincount(kind[is_known], minlength=len(taken.first))
    centre, usual = (group_quantiles(kind[is_known], each[is_known], len(count)) for each in (logs, steps.delay))
    gaps = np.nan_to_num(logs - centre[kind])
    variance = (np.bincount(kind, is_known * gaps**2) + PRIOR_BLOCKS * PRIOR_SPREAD**2) / (count + PRIOR_BLOCKS)
    # Student's t, since delays have heavy tails.
    lateness = (PRIOR_BLOCKS + 1) / 2 * np.log1p(gaps**2 / variance[kind] / PRIOR_BLOCKS)

    excess, sequences = (rarity.clip(0) + lateness - USUAL_SURPRISE).clip(0) * ~is_before, log.sequence_of[steps.effect]
    totals = np.bincount(sequences, excess)
    (worst,) = np.nonzero((rank_in_group(sequences, excess) == 0) & (excess > 0))
    return [
        Surprise(
            names[sequences[step] - len(log.sequence_names)],
            float(totals[sequences[step]]),
            "" if is_uncaused[step] else log.event_names[log.events[steps.cause[step]]],
            log.event_names[log.events[steps.effect[step]]],
            float(steps.delay[step]),
            float(usual[kind[step]]),
        )
        for step in worst[np.argsort(-totals[sequences[worst]], kind="stable")[:NUM_LISTED]]
    ]
