"""Laying a sample out for `additive`, and reading its answers."""

import functools
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from trace_jax.arrays.ranges import joined_ranges
from trace_jax.models.kernels.additive import NUM_PARTS, ROWS_PER_BLOCK, Problem, Weights, maximise, padded
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.terms import Terms
from trace_jax.models.kernels.timeline import Sample

SMALLEST_SIZE = 2**13
LONE_STEPS = 40
REVIVED_SHARE = 0.3


class Solution(NamedTuple):
    """The weights, and each row's rate with the part of it that is background."""

    mixture: Float[np.ndarray, "V F"]
    heights: Float[np.ndarray, " C"]
    background: Float[np.ndarray, " R"]
    rate: Float[np.ndarray, " R"]


class Solver:
    """One sample's rows, on the device."""

    def __init__(self, background: Background, sample: Sample) -> None:
        self.timeline, self.sample = background.timeline, sample
        self.types, self.weights = self.timeline.types[sample.events], self.timeline.weights[sample.events]
        self.type_exposure = (background.of_type * sample.shares).clip(1e-9)
        counts, columns = np.diff(sample.starts), background.at_events(sample.events)
        num_blocks = -(-counts // ROWS_PER_BLOCK)
        self._places = joined_ranges(ROWS_PER_BLOCK * (np.cumsum(num_blocks) - num_blocks), counts)

        def blocked(values: np.ndarray) -> np.ndarray:
            spread = np.zeros((num_blocks.sum() * ROWS_PER_BLOCK, *values.shape[1:]), np.float32)
            spread[self._places] = values
            return padded(spread.reshape(-1, ROWS_PER_BLOCK, *values.shape[1:]), 256)

        block_types = padded(np.repeat(np.arange(len(counts)), num_blocks), 256)
        self._rows = jax.device_put((blocked(columns), blocked(self.weights), block_types))
        self._mixture_shape = len(counts), columns.shape[1]
        self._num_terms = self._num_cells = SMALLEST_SIZE

    @functools.cached_property
    def lone_mixture(self) -> Float[np.ndarray, "V F"]:
        """The background with no causes."""
        alone = self.problem(Terms(*np.zeros((4, 0), int)), np.zeros(0))
        even = np.full(self._mixture_shape, 1 / self._mixture_shape[1])
        return self.solve(alone, even, np.zeros(0), LONE_STEPS).mixture

    def revived(self, mixture: Float[np.ndarray, "V F"]) -> Float[np.ndarray, "V F"]:
        """A weight near 0 grows back slowly. So the columns that serve when there are no causes get a start."""
        return np.maximum(mixture, REVIVED_SHARE * self.lone_mixture)

    def problem(self, terms: Terms, exposure: Float[np.ndarray, " C"]) -> Problem:
        """`terms.window` is each term's cell, and `exposure` that of the cells over the sample."""
        of_terms = self._places[terms.row], terms.window, self.timeline.weights[terms.cause]
        rows, cells, values = (padded(part, self._num_terms).reshape(NUM_PARTS, -1) for part in of_terms)
        exposure = padded(exposure.clip(1e-9), self._num_cells, 1)
        # The sizes never shrink, since each new one is compiled.
        self._num_terms, self._num_cells = rows.size, len(exposure)
        arrays = padded(self.type_exposure, 64, 1), rows, cells, values, exposure, -(-len(terms.row) // rows.shape[1])
        return Problem(*self._rows, *jax.device_put(arrays))

    def solve(
        self, problem: Problem, mixture: np.ndarray, heights: np.ndarray, num_steps: int, free_heights: bool = True
    ) -> Solution:
        start = Weights(padded(mixture, 64), padded(heights, len(problem.cell_exposure)))
        found, *parts = jax.device_get(maximise(problem, start, num_steps, free_heights))
        background, caused = (part.ravel()[self._places].astype(float) for part in parts)
        mixture, heights = found.mixture[: len(mixture)].astype(float), found.heights[: len(heights)].astype(float)
        return Solution(mixture, heights, background, background + caused)
