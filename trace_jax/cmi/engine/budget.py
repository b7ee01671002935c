"""How much of a model's work a device takes at once."""

import functools
import math
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
from jaxtyping import Array

from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.chunks import scoring_chunk
from trace_jax.cmi.engine.parallel_calls import ACCELERATOR_LANES
from trace_jax.cmi.protocol import Features, Inputs, Params, Rerun, SharedPrefixModel, prefill

# An adaptive batch keeps its cache on the device until its last pair is decided.
CACHED_CHUNKS = 8
# Of a lane's memory. The cache may be there twice, and the rest allows for fragments.
CHUNK_SHARE, CACHE_SHARE = 0.4, 0.2


class Budget(NamedTuple):
    """How many tokens go through the model at once, and of how many a lane may hold the cache."""

    chunk_tokens: int
    cached_tokens: int

    def divided(self, divisor: int) -> "Budget":
        return Budget(*(max(tokens // divisor, 1) for tokens in self))


def budget_for(
    model: SharedPrefixModel, params: Params, inputs: Inputs, vocab_size: int, length: int, depth: int
) -> Budget:
    """What is fastest on this kind of device, or less if that would not fit. Only the arguments' shapes count."""
    fastest = Budget(scoring_chunk(vocab_size), CACHED_CHUNKS * scoring_chunk(vocab_size))
    lane_bytes = memory.free_bytes(params) / ACCELERATOR_LANES
    if lane_bytes == math.inf or depth == 0:
        return fastest
    rows = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((length, *leaf.shape[1:]), leaf.dtype), inputs)
    leaves, structure = jax.tree.flatten(jax.eval_shape(_as_shapes, params, rows))
    working, cached = _token_bytes(cast(Any, model), structure, tuple(leaves), length, depth)
    fitting = CHUNK_SHARE * lane_bytes / (working + cached), CACHE_SHARE * lane_bytes / cached
    return Budget(*(max(min(best, int(most)), 1) for best, most in zip(fastest, fitting, strict=True)))


def cache_bytes(model: SharedPrefixModel, params: Params, length: int) -> int:
    return memory.tree_bytes(jax.eval_shape(model.prefill, params, _ids(length))[1])


def _as_shapes(*trees: Any) -> Any:
    return trees


def _ids(*shape: int) -> Any:
    return jax.ShapeDtypeStruct(shape, jnp.int32)


@functools.lru_cache(maxsize=256)
def _token_bytes(
    model: SharedPrefixModel, structure: Any, leaves: tuple[Any, ...], length: int, depth: int
) -> tuple[float, float]:
    """What a token takes while it goes through the model, and afterwards in the cache."""
    params, inputs = jax.tree.unflatten(structure, leaves)

    def logits(params: Params, features: Features) -> Array:
        return jax.vmap(lambda row: model.readout(params, row))(features)

    def observe(params: Params, sequence: Any) -> Any:
        return prefill(model, params, *sequence)

    def extend(shared: Any, row: Any) -> Array:
        return logits(shared[0], model.extend(*shared, *row))

    sequence = _ids(length), inputs
    _, cache = jax.eval_shape(observe, params, sequence)
    row_tokens = length if isinstance(model, Rerun) else depth
    observing = memory.working_bytes(observe, params, sequence) / length
    extending = memory.working_bytes(extend, (params, cache), (_ids(), _ids(depth))) / row_tokens
    return max(observing, extending), max(memory.tree_bytes(cache) / length, 1)
