"""Splitting mapped work into pieces that suit the device."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def tokens_per_chunk(vocab_size: int) -> int:
    """How many tokens go through the model at once.

    A CPU is fastest while a chunk's logits stay in its cache. An accelerator wants all that fits in memory.
    """
    if jax.default_backend() == "cpu":
        return min(4096, max(256, 2**22 // vocab_size))
    return min(2**17, max(128, 2**28 // vocab_size))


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
