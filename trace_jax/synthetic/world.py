"""The paper's synthetic world, and the generator: its exact conditionals as a causal model.

logits(x_t) = b + s · Σ_{k=1..h} exp(-r (k-1)) · W[x_{t-k}] + ReLU([E x_{t-h}, …, E x_{t-1}] W1) W2
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.checks import check_count, is_traced
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import observed_logits
from trace_jax.terminal.errors import InputError

EMBEDDING_WIDTH = 16
HIDDEN_WIDTH = 64
BEFORE_START = -1


class World(NamedTuple):
    """The generator's parameters: `W`, `E`, `W1`, `W2`, `b`, `s` and `r` in the equation above."""

    table: Float[Array, "V V"]
    embedding: Float[Array, "V 16"]
    hidden_weights: Float[Array, "16*h 64"]
    output_weights: Float[Array, "64 V"]
    bias: Float[Array, " V"]
    scale: Float[Array, ""]
    decay: Float[Array, ""]

    @property
    def vocab_size(self) -> int:
        return len(self.bias)

    @property
    def horizon(self) -> int:
        return len(self.hidden_weights) // EMBEDDING_WIDTH


def make_world(
    key: PRNGKeyArray,
    vocab_size: int = 1000,
    *,
    horizon: int = 6,
    sparsity: float = 0.9,
    decay: float = 1.0,
    scale: float = 3.2,
) -> World:
    """Draws a world. `sparsity` is the share of zeros in the table; `match_redundancy` tunes `scale`."""
    check_count("vocab_size", vocab_size, 2)
    check_count("horizon", horizon, 1)
    if not is_traced(sparsity) and not 0 <= sparsity <= 1:
        raise InputError(f"sparsity is a share and must lie between 0 and 1, but is {sparsity}.")
    return _draw_world(key, vocab_size, horizon, sparsity, decay, scale)


@jax.jit(static_argnums=(1, 2))
def _draw_world(key: PRNGKeyArray, vocab_size: int, horizon: int, sparsity: float, decay: float, scale: float) -> World:
    table_key, embedding_key, hidden_key, output_key, bias_key = jax.random.split(key, 5)

    def normal(key: PRNGKeyArray, *shape: int) -> Array:
        return jax.random.normal(key, shape, jnp.float32)

    def table_row(row_key: PRNGKeyArray) -> Float[Array, " V"]:
        value_key, keep_key = jax.random.split(row_key)
        return jnp.where(jax.random.uniform(keep_key, (vocab_size,)) >= sparsity, normal(value_key, vocab_size), 0.0)

    window_width = EMBEDDING_WIDTH * horizon
    return World(
        # Row by row, so that a large table is the only V × V array in memory.
        table=jax.lax.map(table_row, jax.random.split(table_key, vocab_size)),
        embedding=normal(embedding_key, vocab_size, EMBEDDING_WIDTH),
        hidden_weights=normal(hidden_key, window_width, HIDDEN_WIDTH) * window_width**-0.5,
        output_weights=normal(output_key, HIDDEN_WIDTH, vocab_size) * HIDDEN_WIDTH**-0.5,
        bias=normal(bias_key, vocab_size),
        scale=jnp.asarray(scale, jnp.float32),
        decay=jnp.asarray(decay, jnp.float32),
    )


@dataclasses.dataclass(frozen=True)
class Generator:
    """A `SharedPrefixModel` whose params are a `World`. A token's features are the last `h` events."""

    def __call__(self, world: World, tokens: Int[Array, " L"]) -> Float[Array, "L V"]:
        return observed_logits(self, world, jnp.asarray(tokens))

    def prefill(self, world: World, tokens: Int[Array, " L"]) -> tuple[Int[Array, "L h"], Int[Array, " L+h-1"]]:
        history = jnp.pad(jnp.asarray(tokens, jnp.int32), (world.horizon - 1, 0), constant_values=BEFORE_START)
        return _windows(history, world.horizon), history

    def extend(
        self, world: World, cache: Int[Array, " L+h-1"], start: Int[Array, ""], tokens: Int[Array, " K"]
    ) -> Int[Array, "K h"]:
        recent = jax.lax.dynamic_slice_in_dim(cache, start, world.horizon - 1)
        return _windows(jnp.concatenate([recent, tokens]), world.horizon)

    def readout(self, world: World, features: Int[Array, " h"]) -> Float[Array, " V"]:
        happened = features != BEFORE_START
        events = jnp.maximum(features, 0)
        embedded = jnp.where(happened[:, None], world.embedding[events], 0.0)
        with true_float32():
            mixed = jax.nn.relu(embedded.ravel() @ world.hidden_weights) @ world.output_weights
        steps_back = jnp.arange(world.horizon, dtype=jnp.float32)[::-1]
        weights = jnp.where(happened, world.scale * jnp.exp(-world.decay * steps_back), 0.0)
        return world.bias + mixed + sum(weights[i] * world.table[events[i]] for i in range(world.horizon))


generator = Generator()


def _windows(history: Int[Array, " T"], horizon: int) -> Int[Array, "T-h+1 h"]:
    return history[jnp.arange(len(history) - horizon + 1)[:, None] + jnp.arange(horizon)[None]]
