"""The likelihood of an additive rate and its maximisation, as pure functions.

    rate[i] = columns[i] · mixture[type[i]] + Σ_{terms of row i} value · height[cell]

Each effect type is a problem of its own, and all are solved side by side.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from trace_jax.cmi.engine.chunks import repeat_first

ROWS_PER_BLOCK = 16
NUM_PARTS = 16


class Problem(NamedTuple):
    """Rows stand in blocks of one type. Padding has the weight or the value 0, and the arrays may be on the host."""

    columns: Any  # [blocks, ROWS_PER_BLOCK, F]
    weights: Any  # [blocks, ROWS_PER_BLOCK]
    block_types: Any  # [blocks]
    type_exposure: Any  # [V]
    term_rows: Any  # [NUM_PARTS, P], into the flattened blocks
    term_cells: Any  # [NUM_PARTS, P]
    term_values: Any  # [NUM_PARTS, P]
    cell_exposure: Any  # [C]
    num_parts: Any  # those that hold terms: as kernels are pruned, one compiled program does less and less


class Weights(NamedTuple):
    mixture: Any  # [V, F]
    heights: Any  # [C]


def rates(problem: Problem, weights: Weights) -> tuple[Float[Array, "blocks rows"], Float[Array, "blocks rows"]]:
    """Each row's background, and what its causes add."""
    background = (problem.columns * weights.mixture[problem.block_types, None]).sum(axis=2)
    caused = _spread(problem, weights.heights, problem.term_cells, problem.term_rows, background.size)
    return background, caused.reshape(background.shape)


def _spread(problem: Problem, values: Array, sources: Array, targets: Array, size: int) -> Float[Array, " size"]:
    """Each term adds its value, times that at its source, to its target."""

    def add_part(part: Array, sums: Array) -> Array:
        added = problem.term_values[part] * values[sources[part]]
        return sums.at[targets[part]].add(added, mode="promise_in_bounds")

    return repeat_first(problem.num_parts, len(sources), add_part, jnp.zeros(size, values.dtype))


# A GPU would otherwise add each segment's terms in whatever order its threads arrive.
@jax.jit(compiler_options={"xla_gpu_deterministic_ops": True})
def maximise(problem: Problem, weights: Weights, num_steps: int, free_heights: bool) -> tuple[Weights, Array, Array]:
    """Steps of expectation-maximisation, none of which lowers the likelihood. Also returns the last `rates`."""

    def step(_: Array, weights: Weights) -> Weights:
        pull = problem.weights / jnp.maximum(jnp.add(*rates(problem, weights)), 1e-30)
        by_block = (problem.columns * pull[..., None]).sum(axis=1)
        by_type = jax.ops.segment_sum(by_block, problem.block_types, len(weights.mixture))
        by_cell = _spread(problem, pull.ravel(), problem.term_rows, problem.term_cells, len(weights.heights))
        # The floor keeps every rate above 0, and lets a column come back when a cause is taken out.
        mixture = jnp.maximum(weights.mixture * by_type / problem.type_exposure[:, None], 1e-4)
        return Weights(mixture, weights.heights * jnp.where(free_heights, by_cell / problem.cell_exposure, 1.0))

    weights = jax.lax.fori_loop(0, num_steps, step, weights)
    return weights, *rates(problem, weights)


def padded(array: np.ndarray, smallest: int, value: float = 0) -> np.ndarray:
    """To one of a few lengths, so that most logs share their compiled programs."""
    size = max(smallest, 2 ** (len(array) - 1).bit_length())
    widths = [(0, size - len(array))] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array.astype(np.float32 if array.dtype.kind == "f" else np.int32), widths, constant_values=value)
