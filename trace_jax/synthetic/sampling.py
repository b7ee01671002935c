"""Sampling sequences from a world."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.checks import check_count
from trace_jax.cmi.engine.chunks import chunked_vmap, tokens_per_chunk, written_out
from trace_jax.synthetic.world import BEFORE_START, World, generator


@jax.jit(static_argnames=("num_sequences", "length"))
def sample_sequences(world: World, key: PRNGKeyArray, num_sequences: int, length: int = 64) -> Int[Array, "S L"]:
    """Samples from the world's conditionals. Asking for more sequences leaves the first ones as they were."""
    check_count("num_sequences", num_sequences, 1)
    check_count("length", length, 1)

    def step(window: Int[Array, " h"], quantiles: Float[Array, " 2"]) -> tuple[Array, Array]:
        event = _inverse_cdf(written_out(generator.readout(world, window)), quantiles)
        return jnp.append(window[1:], event), event

    def sample(index: Int[Array, ""]) -> Int[Array, " L"]:
        quantiles = jax.random.uniform(jax.random.fold_in(key, index), (length, 2), jnp.float32)
        return jax.lax.scan(step, jnp.full(world.horizon, BEFORE_START, jnp.int32), quantiles)[1]

    # Each step gathers several table rows per token, so a smaller chunk than a decoder's fits the cache.
    return chunked_vmap(sample, jnp.arange(num_sequences), tokens_per_chunk(world.vocab_size) // 16)


def _inverse_cdf(logits: Float[Array, " V"], quantiles: Float[Array, " 2"]) -> Int[Array, ""]:
    """Picks a block of about √V events, then an event in it: no random number or running sum per event."""
    block_size = math.isqrt(len(logits) - 1) + 1
    weights = jnp.pad(jnp.exp(logits - logits.max()), (0, -len(logits) % block_size)).reshape(-1, block_size)

    def pick(weights: Array, quantile: Array) -> Array:
        cumulative = jnp.cumsum(weights)
        return jnp.argmax((cumulative > quantile * cumulative[-1]) & (weights > 0)).astype(jnp.int32)

    block = pick(weights.sum(axis=1), quantiles[0])
    return block * block_size + pick(weights[block], quantiles[1])
