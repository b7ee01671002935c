"""Adaptive particles: every pair starts with a few, and their number doubles while the pair is undecided."""

import dataclasses
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.buckets import Batch
from trace_jax.cmi.engine.continuations import ROWS_PER_ITEM, Items, Prefixes
from trace_jax.cmi.error_bars import is_undecided
from trace_jax.cmi.estimators import Settings
from trace_jax.cmi.interventions import cause_log_odds
from trace_jax.cmi.reductions import Contrast, Estimate, Reduction, reduce_particles
from trace_jax.cmi.strata import NUM_LISTS, Strata, reduce_stratified, stratified_weights

PAIRS_AT_ONCE = 2**17
CPU_VALUES_PER_REDUCTION, ACCELERATOR_VALUES_PER_REDUCTION = 2**14, 2**18


class Cells(NamedTuple):
    """Rows of a batch, by the position in the flattened batch at which they start, and a step of each."""

    starts: Int[np.ndarray, " P"]
    steps: Int[np.ndarray, " P"]

    def select(self, chosen: Any) -> "Cells":
        return Cells(self.starts[chosen], self.steps[chosen])


@dataclasses.dataclass(frozen=True)
class AdaptiveBatch:
    """Scores one batch. A pair's draws and its stopping depend on its own sequence and position alone.

    Attributes:
        draws: the lists of replacement events.
        strata: their weights, or None where the draws are independent.
        lists: which list each position draws from.
        single_depths: the row lengths at which a single pair can be run. Each compiles a program.
    """

    settings: Settings
    vocab_size: int
    threshold: float
    batch: Batch
    prefixes: Prefixes
    draws: Int[np.ndarray, "lists N"]
    strata: Strata | None
    lists: Int[np.ndarray, " S*L"]
    single_depths: tuple[int, ...]

    def score(self) -> Float[np.ndarray, "3 S L K"]:
        """The CMI, sign and standard error of every tested pair."""
        size, length = self.batch.tokens.shape
        tested = self.settings.tested(np.arange(length), self.batch.lengths[:, None], length).reshape(size * length, -1)
        scores = np.zeros((3, *tested.shape), np.float32)
        step = max(PAIRS_AT_ONCE // tested.shape[1], 1)
        for first in range(0, len(tested), step):
            starts, steps = np.nonzero(tested[first : first + step])
            self._refine(Cells(starts + first, steps), scores)
        return scores.reshape(3, size, length, -1)

    def _refine(self, pairs: Cells, scores: Float[np.ndarray, "3 S*L K"]) -> None:
        most = self.draws.shape[1]
        log_odds = np.zeros((2, 0, len(pairs.starts)), np.float32)
        while len(pairs.starts) and (done := log_odds.shape[1]) < most:
            more = self._contrast(pairs, range(done, min(2 * done or first_particles(self.strata), most)))
            log_odds = np.concatenate([log_odds, more], axis=1)
            cmi, _, std_error = scores[:, pairs.starts, pairs.steps] = self._estimate(pairs, log_odds)
            undecided = is_undecided(cmi, std_error, self.threshold)
            pairs, log_odds = pairs.select(undecided), log_odds[..., undecided]

    def _contrast(self, pairs: Cells, particles: range) -> Float[np.ndarray, "2 N P"]:
        """The effects' log-odds with the cause and without it."""
        observed = self.prefixes.observed.reshape(-1)[pairs.starts + pairs.steps]
        contrast = np.broadcast_to(observed, (2, len(particles), len(observed))).copy()
        # In the staircase beyond lag 1, the history that keeps cause p is the one that drops cause p + 1.
        deep = np.flatnonzero(pairs.steps if self.settings.redraws_mediators else [])
        cells = Cells(np.append(pairs.starts, pairs.starts[deep] + 1), np.append(pairs.steps, pairs.steps[deep] - 1))
        contrast[1], contrast[0][:, deep] = np.split(self._log_odds(cells, particles), [len(observed)], axis=1)
        return contrast

    def _log_odds(self, cells: Cells, particles: range) -> Float[np.ndarray, "N P"]:
        """Runs a whole row where many of its steps are wanted, and otherwise only as far as each step."""
        depth = self.settings.depth(self.batch.tokens.shape[1])
        depths = np.array([*self.single_depths, depth + 1])
        choices = np.searchsorted(depths, cells.steps + 1)
        whole = np.bincount(cells.starts, depths[choices])[cells.starts] > depth

        log_odds = np.empty((len(particles), len(whole)), np.float32)
        if whole.any():
            starts, rows = np.unique(cells.starts[whole], return_inverse=True)
            steps = np.broadcast_to(np.arange(depth), (len(starts), depth))
            log_odds[:, whole] = self._run(starts, steps, depth, particles)[:, rows, cells.steps[whole]]
        for choice in np.unique(choices[~whole]):
            chosen = np.flatnonzero(~whole & (choices == choice))
            chosen = chosen[np.argsort(cells.starts[chosen])]
            starts, steps = cells.select(chosen)
            log_odds[:, chosen] = self._run(starts, steps[:, None], depths[choice], particles)[..., 0]
        return log_odds

    def _run(
        self, starts: Int[np.ndarray, " C"], steps: Int[np.ndarray, "C R"], depth: int, particles: range
    ) -> Float[np.ndarray, "N C R"]:
        tokens = self.batch.tokens.reshape(-1)
        blocks = -(-len(particles) // ROWS_PER_ITEM)
        columns = np.minimum(particles.start + np.arange(blocks * ROWS_PER_ITEM), particles.stop - 1)
        positions = np.minimum(starts[:, None, None] + np.arange(depth), len(tokens) - 1)
        rows = np.repeat(tokens[positions], len(columns), axis=1)
        redrawn = slice(depth if self.settings.redraws_mediators else 1)
        rows[..., redrawn] = self.draws[self.lists[positions[..., redrawn]], columns[:, None]]

        effects = tokens.take(starts[:, None] + steps + 1, mode="clip")
        sequences, offsets = np.divmod(np.repeat(starts, blocks), self.batch.tokens.shape[1])
        steps, effects = np.repeat(steps, blocks, axis=0), np.repeat(effects, blocks, axis=0)
        log_odds = self.prefixes.log_odds(
            Items(sequences, offsets, rows.reshape(-1, ROWS_PER_ITEM, depth), steps, effects)
        )
        return log_odds.reshape(len(starts), len(columns), -1)[:, : len(particles)].swapaxes(0, 1)

    def _estimate(self, pairs: Cells, log_odds: Float[np.ndarray, "2 N P"]) -> Float[np.ndarray, "3 P"]:
        _, count, total = log_odds.shape
        size = max((CPU_VALUES_PER_REDUCTION if memory.on_cpu() else ACCELERATOR_VALUES_PER_REDUCTION) // count, 1)
        before = self.prefixes.observed.reshape(-1)[pairs.starts - 1]
        of_causes = cause_log_odds(before, pairs.starts % self.batch.tokens.shape[1], self.vocab_size)
        parts = []
        for chosen in np.minimum(np.arange(total + -total % size), total - 1).reshape(-1, size):
            lists, causes = self.lists[pairs.starts[chosen]], self.batch.tokens.reshape(-1)[pairs.starts[chosen]]
            contrast = Contrast(log_odds[0][:, chosen], log_odds[1][:, chosen], of_causes[chosen])
            drawn = lists, self.draws[lists, :count].T, causes
            parts.append(_reduce(self.settings.reduction, self.vocab_size, self.strata, contrast, drawn))
        return np.concatenate(jax.device_get(parts), axis=1)[:, :total]


def first_particles(strata: Strata | None) -> int:
    """With few types, each missed one weighs more, so the start is larger. Up to 16 are summed at once."""
    if strata is None:
        return 8
    num_types = np.count_nonzero(np.asarray(strata.noise))
    return 16 if num_types <= 16 else 8 if num_types <= 64 else 4


def position_lists(offsets: Int[np.ndarray, " S"], length: int) -> Int[np.ndarray, " S*L"]:
    return ((offsets[:, None] + np.arange(length)) % NUM_LISTS).astype(np.int32).reshape(-1)


@jax.jit(static_argnums=(0, 1))
def _reduce(
    reduction: Reduction, vocab_size: int, strata: Strata | None, contrast: Contrast, drawn: tuple[Array, Array, Array]
) -> Estimate:
    if strata is None:
        return reduce_particles(contrast, reduction, vocab_size)
    return reduce_stratified(contrast, reduction, vocab_size, stratified_weights(strata, *drawn))
