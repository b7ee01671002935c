"""How many of each effect a model expects after each cause: as observed, and with the cause replaced.

The estimators only ask about the event that came. A graph of types must also know about those that did not.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.devices import device_mesh
from trace_jax.cmi.engine.chunks import chunked_vmap, tokens_per_chunk
from trace_jax.cmi.engine.parallel_calls import in_lanes, lanes_per_device
from trace_jax.cmi.protocol import Params, SharedPrefixModel
from trace_jax.terminal.progress import progress_bar

# The median of three draws, so that one which happens to be another cause of the effect does not count.
NUM_DRAWS = 3
CHUNKS_PER_CALL = 32


def expected_counts(
    model: SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[np.ndarray, "R T+1"],
    weights: Float[np.ndarray, "R T"],
    watched: Int[np.ndarray, "V M"],
    max_lag: int,
    first_row: int = 0,
    progress: bool = True,
) -> Float[np.ndarray, "2 V K M"]:
    """Entry `[0, c, k - 1, m]` sums the probability of type `watched[c, m]` over the targets `k` after a `c`.

    Entry `[1, ...]` is the same with each `c` replaced by another type. Tokens from `V` up are never causes.
    Each target counts by its weight, and a row's draws depend on its number, counted from `first_row`.
    """
    mesh = device_mesh()
    per_chunk = max(tokens_per_chunk(len(watched)) // (weights.shape[1] * NUM_DRAWS * max_lag), 1)
    shape = (mesh.size * CHUNKS_PER_CALL, per_chunk)

    def sum_rows(first: int) -> np.ndarray:
        numbers = first + np.arange(shape[0] * shape[1]).reshape(shape)
        rows = numbers % len(tokens)
        chunks = first_row + numbers, tokens[rows], weights[rows] * (numbers < len(tokens))[..., None]
        return np.asarray(_sum_chunks(model, max_lag, mesh, (params, key, watched), chunks))

    calls = (functools.partial(sum_rows, first) for first in range(0, len(tokens), shape[0] * shape[1]))
    sums = np.zeros((2, len(watched), max_lag, watched.shape[1]))
    with progress_bar("Testing pairs of types", len(tokens), show=progress) as advance:
        # Devices that sum together must all take the calls in one order.
        for part in in_lanes(calls, lanes_per_device(params) if mesh.size == 1 else 1):
            sums += part
            advance(shape[0] * shape[1])
    return sums


@jax.jit(static_argnums=(0, 1, 2))
def _sum_chunks(model: SharedPrefixModel, max_lag: int, mesh: Mesh, shared: Any, chunks: Any) -> Array:
    def on_device(shared: Any, chunks: Any) -> Array:
        params, key, watched = shared

        def row_values(number: Array, tokens: Array, weights: Array) -> Float[Array, "T 2 K M"]:
            return _row_values(model, params, jax.random.fold_in(key, number), tokens, weights, watched, max_lag)

        def add_chunk(index: Array, sums: Array) -> Array:
            numbers, tokens, weights = (part[index] for part in chunks)
            return sums.at[tokens[:, :-1]].add(jax.vmap(row_values)(numbers, tokens, weights), mode="drop")

        num_real = jnp.where(chunks[2].any(axis=(1, 2)), jnp.arange(CHUNKS_PER_CALL) + 1, 0).max()
        zeros = jnp.zeros((len(watched), 2, max_lag, watched.shape[1]), jnp.float32)
        return jax.lax.psum(jax.lax.fori_loop(0, num_real, add_chunk, zeros), mesh.axis_names).swapaxes(0, 1)

    specs: dict[str, Any] = {
        "in_specs": (PartitionSpec(), PartitionSpec(mesh.axis_names)),
        "out_specs": PartitionSpec(),
    }
    return jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(shared, chunks)


def _row_values(
    model: SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[Array, " T+1"],
    weights: Float[Array, " T"],
    watched: Int[Array, "V M"],
    max_lag: int,
) -> Float[Array, "T 2 K M"]:
    tokens, num_types = tokens[:-1], len(watched)
    features, cache = model.prefill(params, tokens)
    probabilities = jax.vmap(lambda row: jax.nn.softmax(model.readout(params, row)))
    observed = probabilities(features)
    draws = (tokens[:, None] + jax.random.randint(key, (len(tokens), NUM_DRAWS), 1, max(num_types, 2))) % num_types

    def cause_values(cause: Array) -> Float[Array, "2 K M"]:
        positions, effects = cause + jnp.arange(max_lag), watched.at[tokens[cause]].get(mode="clip")
        row = tokens.at[positions].get(mode="clip")

        def replaced(draw: Array) -> Float[Array, "K M"]:
            return probabilities(model.extend(params, cache, cause, row.at[0].set(draw)))[:, effects]

        a, b, c = jax.vmap(replaced)(draws[cause])
        median = jnp.maximum(jnp.minimum(a, b), jnp.minimum(jnp.maximum(a, b), c))
        values = jnp.stack([observed.at[positions[:, None], effects].get(mode="clip"), median])
        weight = weights.at[positions].get(mode="fill", fill_value=0)[:, None]
        return jnp.where(weight > 0, weight * values, 0.0)

    return chunked_vmap(cause_values, jnp.arange(len(tokens)), tokens_per_chunk(num_types) // (NUM_DRAWS * max_lag))
