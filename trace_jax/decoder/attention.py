"""Windowed, grouped-query attention with rotary positions, over a sequence or from a shared prefix."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from trace_jax.cmi.engine.chunks import chunked_vmap

LONGEST_BLOCK = 256
SCORES_PER_CHUNK = 2**16


class KeysValues(NamedTuple):
    """One layer's keys and values for `T` tokens and `G` groups of heads."""

    keys: Float[Array, "T G d"]
    values: Float[Array, "T G d"]
    positions: Int[Array, " T"]


def rotate(x: Float[Array, "T H d"], angles: Float[Array, "T d/2"]) -> Float[Array, "T H d"]:
    """Rotary positions, pairing the two halves of each head as Llama does."""
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    # Only the small tables are joined: joining the halves of `x` itself is slow on a CPU.
    of_first, of_second = jnp.stack([cos, sin], axis=1)[:, None], jnp.stack([-sin, cos], axis=1)[:, None]
    halves = x.astype(jnp.float32).reshape(*x.shape[:-1], 2, 1, -1)
    return (halves[:, :, 0] * of_first + halves[:, :, 1] * of_second).reshape(x.shape).astype(x.dtype)


def attend_row(
    queries: Float[Array, "T H d"], own: KeysValues, cache: KeysValues | None, window: int
) -> Float[Array, "T H d"]:
    """Over a whole sequence or, with a cache, from a shared prefix."""
    return attend_sequence(queries, own, window) if cache is None else attend(queries, own, cache, window)


def attend(
    queries: Float[Array, "T H d"], own: KeysValues, cache: KeysValues | None, window: int
) -> Float[Array, "T H d"]:
    """Each query sees the last `window` tokens: its own row's, and the cache's from before that row starts.

    The queries are already scaled. The softmax is float32, and the products take the values' format.
    """
    length, _, head_width = queries.shape
    grouped = queries.reshape(length, own.keys.shape[1], -1, head_width).transpose(1, 2, 0, 3)

    def scores(source: KeysValues, allowed: Array | bool) -> Float[Array, "G R T S"]:
        distance = own.positions[:, None] - source.positions[None]
        visible = allowed & (distance >= 0) & (distance < window)
        return jnp.where(visible[None, None], _per_group(grouped, source.keys.transpose(1, 2, 0)), -jnp.inf)

    sources = [(scores(own, True), own.values)]
    if cache is not None:
        prefix = _last_window(cache, own.positions[0], window)
        sources.append((scores(prefix, prefix.positions[None] < own.positions[0]), prefix.values))

    # One softmax over both sources, without copying the shared prefix into every row.
    top = functools.reduce(jnp.maximum, [part.max(axis=-1, keepdims=True) for part, _ in sources])
    weights = [(jnp.exp(part - jax.lax.stop_gradient(top)), values) for part, values in sources]
    total = sum(part.sum(axis=-1, keepdims=True) for part, _ in weights)
    mixed = sum(_per_group(part, values.swapaxes(0, 1)) for part, values in weights)
    return jnp.moveaxis(mixed / total, 2, 0).reshape(queries.shape)


def attend_sequence(queries: Float[Array, "L H d"], own: KeysValues, window: int) -> Float[Array, "L H d"]:
    """Attention over a whole sequence, block by block so that its cost is linear in the length."""
    length, size = len(queries), min(window, LONGEST_BLOCK)
    if length <= 2 * size:
        return attend(queries, own, None, window)

    def block(positions: Int[Array, " size"]) -> Float[Array, "size H d"]:
        rows = jnp.minimum(positions, length - 1)
        return attend(queries[rows], KeysValues(own.keys[rows], own.values[rows], positions), own, window)

    blocks = jnp.arange(length + -length % size).reshape(-1, size)
    return chunked_vmap(block, blocks, SCORES_PER_CHUNK // (size * window)).reshape(-1, *queries.shape[1:])[:length]


def _per_group(left: Float[Array, "G R T A"], right: Float[Array, "G A B"]) -> Float[Array, "G R T B"]:
    # `einsum` may swap the two, and then transposes every token's result.
    axes = ((3,), (1,)), ((0,), (0,))
    return jax.lax.dot_general(left.astype(right.dtype), right, axes, preferred_element_type=jnp.float32)


def _last_window(cache: KeysValues, start: Int[Array, ""], window: int) -> KeysValues:
    # A short cache stays whole: rows with different starts then share one matrix product.
    if len(cache.keys) <= 2 * window:
        return cache
    first = jnp.maximum(start - window, 0)
    return jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, first, window), cache)
