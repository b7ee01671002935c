"""How surely each kind of step differs between two logs, in its delay or in how often it is taken.

Both are compared as logarithms. A shift gets a score only if it is sure, and then its size, less its uncertainty. Steps
of one block, such as a burst or a trace, count as one observation.
"""

from typing import NamedTuple

import numpy as np
import scipy.stats
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.groups import group_quantiles
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.changes.steps import UNCAUSED, Steps
from trace_jax.changes.tails import far_delays
from trace_jax.logs import EventLog

# The chance that two logs of one steady system show any change.
FALSE_CHANGE_CHANCE = 0.05
LEAST_FACTOR = 1.5
# A step is new or missing if it became this many times as common, or as rare.
VANISHING_FACTOR = 20
NUM_BLOCKS = 40
# A kind with few delays is taken to vary as if it had this many more, of this spread in their logarithm.
PRIOR_BLOCKS, PRIOR_SPREAD = 4, 0.7


class Shifts(NamedTuple):
    """For each kind of step: its figure in each log, the logarithm of their ratio, and its score or 0."""

    values: Float[np.ndarray, "K 2"]
    shift: Float[np.ndarray, " K"]
    score: Float[np.ndarray, " K"]


class Taken(NamedTuple):
    """The steps of a pooled log by kind. `is_after` and `blocks` are of its events."""

    log: EventLog
    steps: Steps
    first: Int[np.ndarray, " K"]
    kind: Int[np.ndarray, " n"]
    is_after: Bool[np.ndarray, " E"]
    blocks: Int[np.ndarray, " E"]

    @classmethod
    def of(cls, log: EventLog, steps: Steps, num_before: int) -> "Taken":
        """A block is a sequence, or a stretch of one that is long beside its log."""
        is_after = np.arange(log.num_events) >= num_before
        size = np.where(is_after, log.num_events - num_before, num_before) / NUM_BLOCKS
        stretches = (np.arange(log.num_events) - log.starts[log.sequence_of]) // size.clip(1)
        blocks = np.unique(pair_codes(log.sequence_of, stretches.astype(int)), return_inverse=True)[1]
        return cls(log, steps, *steps.kinds(log), is_after, blocks)

    @property
    def cells(self) -> Int[np.ndarray, " n"]:
        """Each step's kind and log, as one index."""
        return 2 * self.kind + self.is_after[self.steps.effect]

    def totals(self, cells: np.ndarray, values: np.ndarray | None = None) -> Float[np.ndarray, "K 2"]:
        return np.bincount(cells, values, 2 * len(self.first)).reshape(-1, 2).astype(float)

    @property
    def floor(self) -> float:
        """Two ticks of the clock. They are added to each delay, so that 0 ticks against 1 is no change."""
        positive = self.steps.delay[self.steps.delay > 0]
        return 2 * float(positive.min() if len(positive) else 1)

    def log_delays(self) -> Float[np.ndarray, " n"]:
        return np.log(self.steps.delay + self.floor)


def delay_shifts(taken: Taken) -> Shifts:
    is_known = np.isfinite(taken.steps.delay)
    cells, logs = taken.cells[is_known], taken.log_delays()[is_known]
    codes, member = np.unique(pair_codes(cells, taken.blocks[taken.steps.effect[is_known]]), return_inverse=True)
    block_cells, of_blocks = split_codes(codes)[0], np.bincount(member, logs) / np.bincount(member)
    counts = taken.totals(block_cells)
    means = taken.totals(block_cells, of_blocks) / counts.clip(1)
    squares = taken.totals(block_cells, (of_blocks - means.ravel()[block_cells]) ** 2)
    freedom = (counts - 1).clip(0).sum(axis=1) + PRIOR_BLOCKS
    variance = (squares.sum(axis=1) + PRIOR_BLOCKS * PRIOR_SPREAD**2) / freedom
    error = np.where(counts.all(axis=1), np.sqrt(variance * (1 / counts.clip(1)).sum(axis=1)), np.inf)
    medians = group_quantiles(cells, taken.steps.delay[is_known], counts.size).reshape(-1, 2)
    shift, level = means[:, 1] - means[:, 0], FALSE_CHANGE_CHANCE / max(np.count_nonzero(counts.min(axis=1) > 0), 1)
    is_sure = np.abs(shift) - error * scipy.stats.t.isf(level / 8, freedom) > np.log(LEAST_FACTOR)
    # The far delays are the later log's if the step became slower, and else the earlier one's.
    for side in (1, 0):
        tails = far_delays(block_cells ^ (1 - side), of_blocks, len(counts))
        is_shown = is_sure & (medians[:, side] > LEAST_FACTOR * medians[:, 1 - side])
        is_far = ~is_shown & (tails.chance < level / 4) & ((shift > 0) == side)
        medians[is_far, side] = np.exp(tails.typical[is_far]) - taken.floor
        is_sure |= is_far
    return Shifts(medians, shift, np.where(is_sure, np.maximum(np.abs(shift) - error, np.abs(shift) / 2), 0.0))


def share_shifts(taken: Taken) -> Shifts:
    """Of the effects for each event of the cause's type; or, where there was no cause, for each event of any type."""
    log, steps, size = taken.log, taken.steps, len(taken.log.event_names)
    # The id after the last stands for any type.
    origin = np.where(steps.marks[taken.first] == UNCAUSED, size, log.events[steps.cause[taken.first]])
    types, events = np.append(log.events, np.full(log.num_events, size)), np.tile(np.arange(log.num_events), 2)
    exposed, chances = np.unique(
        pair_codes(2 * types + taken.is_after[events], taken.blocks[events]), return_counts=True
    )
    trials, squared_trials = (
        np.bincount(split_codes(exposed)[0], each, 2 * size + 2).reshape(-1, 2)[origin]
        for each in (chances, chances**2.0)
    )
    codes, hits = np.unique(pair_codes(taken.cells, taken.blocks[steps.cause]), return_counts=True)
    cells, blocks = split_codes(codes)
    own = chances[exposed.searchsorted(pair_codes(2 * origin[cells // 2] + cells % 2, blocks))]
    counts = taken.totals(cells, hits)
    shares = counts / trials.clip(1)

    # The blocks show how much more the counts vary than those of independent events.
    squares = taken.totals(cells, hits**2.0) - 2 * shares * taken.totals(cells, hits * own) + shares**2 * squared_trials
    dispersion = np.maximum((squares / counts.clip(1)).max(axis=1), 1)
    effective, num_trials = counts / dispersion[:, None], (trials / dispersion[:, None]).clip(1e-9)
    shift = np.diff(np.log((effective + 0.5) / (num_trials + 0.5)), axis=1)[:, 0]
    # Given both counts' sum, the later one is binomial.
    level, (early, late) = FALSE_CHANGE_CHANCE / (8 * len(counts)), effective.T
    toward, away = np.where(shift > 0, late, early), np.where(shift > 0, early, late)
    least = scipy.stats.beta.ppf(level, toward.clip(1e-3), away + 1).clip(1e-300)
    score = np.log(least / (1 - least)) - np.sign(shift) * np.diff(np.log(num_trials), axis=1)[:, 0]
    return Shifts(shares, shift, np.where(trials.all(axis=1) & (score > np.log(LEAST_FACTOR)), score, 0.0))
