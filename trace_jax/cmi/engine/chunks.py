"""Splitting mapped work into pieces that suit the device."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.cores import num_cores

TOKENS_PER_CORE = 1024
# Starting a chunk costs about as much as this many tokens.
CHUNK_OVERHEAD = 64


def tokens_per_chunk(vocab_size: int) -> int:
    """How many tokens go through the model at once.

    A CPU is fastest while a chunk's logits stay in its cache. An accelerator wants all that fits in memory.
    """
    if memory.on_cpu():
        return min(4096, max(256, 2**22 // vocab_size))
    logit_bytes = min(2**30, memory.device_bytes() / (4 * memory.LIVE_ARRAYS))
    return min(2**17, max(128, int(logit_bytes) // (4 * vocab_size)))


def scoring_chunk(vocab_size: int) -> int:
    """Scoring keeps nothing for a gradient, so a CPU gains from chunks that fit each core's own cache."""
    if memory.on_cpu():
        return min(tokens_per_chunk(vocab_size), TOKENS_PER_CORE * num_cores())
    return tokens_per_chunk(vocab_size)


def chunk_shape(num_causes: int, num_particles: int, row_tokens: int, chunk_tokens: int) -> tuple[int, int]:
    """How many causes and particles share a chunk, so that the last chunks hold little padding."""
    most_rows = max(chunk_tokens // row_tokens, 1)
    most_particles = min(num_particles, most_rows)

    def cost(shape: tuple[int, int]) -> int:
        causes, particles = shape
        num_chunks = -(-num_causes // causes) * -(-num_particles // particles)
        return num_chunks * (causes * particles * row_tokens + CHUNK_OVERHEAD)

    # A cause's particles share one slice of the cache, so they are split at most a few times further.
    splits = {-(-num_particles // parts) for parts in range(1, 4 * -(-num_particles // most_particles) + 1)}
    return min(((causes, n) for n in splits for causes in range(1, min(most_rows // n, num_causes) + 1)), key=cost)


def chunked_vmap(function: Callable[[Any], Any], xs: Any, chunk_size: int) -> Any:
    """`vmap(function)(xs)`, on at most `chunk_size` rows at a time.

    Unlike `lax.map(batch_size=...)` it pads to equal chunks, so `function` is compiled once, not twice.
    """
    total = len(jax.tree.leaves(xs)[0])
    num_chunks = -(-total // max(chunk_size, 1))
    if num_chunks <= 1:
        return jax.vmap(function)(xs)
    size = -(-total // num_chunks)
    rows = jnp.minimum(jnp.arange(num_chunks * size), total - 1).reshape(num_chunks, size)
    ys = jax.lax.map(jax.vmap(function), jax.tree.map(lambda x: x[rows], xs))
    return jax.tree.map(lambda y: y.reshape(num_chunks * size, *y.shape[2:])[:total], ys)


def written_out(values: Any) -> Any:
    """The same values. A CPU would otherwise fuse their making into the next sum, which is slower and hoards memory."""
    return jax.lax.optimization_barrier(values) if memory.on_cpu() else values


def repeat_first(count: Any, most: int, step: Callable[[Any, Any], Any], carry: Any) -> Any:
    """`fori_loop(0, min(count, most), step, carry)`, compiled once for every `count`.

    An accelerator would ask the host after each step whether to go on. So it takes all `most`, and drops the last.
    """
    if memory.on_cpu():
        return jax.lax.fori_loop(0, jnp.minimum(count, most), step, carry)

    def step_or_keep(index: Any, carry: Any) -> Any:
        return jax.tree.map(lambda new, old: jnp.where(index < count, new, old), step(index, carry), carry)

    return jax.lax.fori_loop(0, most, step_or_keep, carry)
