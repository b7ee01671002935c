"""Windowed, grouped-query attention with rotary positions, over a sequence or from a shared prefix."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from trace_jax.cmi.chunks import chunked_vmap

BLOCKS_PER_CHUNK = 16


class KeysValues(NamedTuple):
    """One layer's keys and values for `T` tokens and `G` groups of heads."""

    keys: Float[Array, "T G d"]
    values: Float[Array, "T G d"]
    positions: Int[Array, " T"]


def rotate(x: Float[Array, "T H d"], positions: Int[Array, " T"], base: float) -> Float[Array, "T H d"]:
    """Rotary positions, pairing the two halves of each head as Llama does."""
    half = x.shape[-1] // 2
    frequencies = base ** (-jnp.arange(half, dtype=jnp.float32) / half)
    angles = positions.astype(jnp.float32)[:, None, None] * frequencies
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    first, second = x[..., :half], x[..., half:]
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)


def attend(
    queries: Float[Array, "T H d"], own: KeysValues, cache: KeysValues | None, window: int
) -> Float[Array, "T H d"]:
    """Each query sees the last `window` tokens: its own row's, and the cache's from before that row starts."""
    length, num_heads, head_width = queries.shape
    grouped = queries.reshape(length, own.keys.shape[1], -1, head_width) * head_width**-0.5

    def scores(source: KeysValues, allowed: Array | bool) -> Float[Array, "G R T S"]:
        distance = own.positions[:, None] - source.positions
        visible = allowed & (distance >= 0) & (distance < window)
        return jnp.where(visible, jnp.einsum("tgrd,sgd->grts", grouped, source.keys), -jnp.inf)

    sources = [(scores(own, True), own.values)]
    if cache is not None:
        prefix = _last_window(cache, own.positions[0], window)
        sources.append((scores(prefix, prefix.positions < own.positions[0]), prefix.values))

    # One softmax over both sources, without copying the shared prefix into every row.
    top = jax.lax.stop_gradient(jnp.stack([part.max(axis=-1) for part, _ in sources]).max(axis=0))
    weights = [(jnp.exp(part - top[..., None]), values) for part, values in sources]
    total = sum(part.sum(axis=-1, keepdims=True) for part, _ in weights)
    mixed = sum(jnp.einsum("grts,sgd->grtd", part, values) for part, values in weights)
    return jnp.moveaxis(mixed / total, 2, 0).reshape(length, num_heads, head_width)


def attend_sequence(queries: Float[Array, "L H d"], own: KeysValues, window: int) -> Float[Array, "L H d"]:
    """Attention over a whole sequence, block by block so that its cost is linear in the length."""
    length = len(queries)
    if length <= 2 * window:
        return attend(queries, own, None, window)

    def block(positions: Int[Array, " window"]) -> Float[Array, "window H d"]:
        rows = jnp.minimum(positions, length - 1)
        return attend(queries[rows], KeysValues(own.keys[rows], own.values[rows], positions), own, window)

    blocks = jnp.arange(length + -length % window).reshape(-1, window)
    return chunked_vmap(block, blocks, BLOCKS_PER_CHUNK).reshape(-1, *queries.shape[1:])[:length]


def _last_window(cache: KeysValues, start: Int[Array, ""], window: int) -> KeysValues:
    # A short cache stays whole: rows with different starts then share one matrix product.
    if len(cache.keys) <= 2 * window:
        return cache
    first = jnp.maximum(start - window, 0)
    return jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, first, window), cache)
