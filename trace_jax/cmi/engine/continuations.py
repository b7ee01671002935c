"""Running any chosen counterfactual rows of a batch through programs of a few fixed shapes."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.buckets import Batch
from trace_jax.cmi.engine.budget import Budget
from trace_jax.cmi.engine.chunks import chunked_vmap, repeat_first
from trace_jax.cmi.interventions import draw_replacements, effect_log_odds, observe
from trace_jax.cmi.noise import Noise
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import Cache, Params, Rerun, SharedPrefixModel

ROWS_PER_ITEM = 4
CHUNKS_PER_CALL = 16
SMALLEST_CHUNK = 768
# A group of items copies its sequence's cache. It has one item for this many positions, so the copy stays cheap.
POSITIONS_PER_ITEM = 64


class Items(NamedTuple):
    """Each item is a few rows that follow one prefix, and the steps of those rows at which an effect is read."""

    sequences: Int[np.ndarray, " I"]  # in rising order
    starts: Int[np.ndarray, " I"]
    rows: Int[np.ndarray, "I ROWS_PER_ITEM K"]
    steps: Int[np.ndarray, "I R"]
    effects: Int[np.ndarray, "I R"]


@dataclasses.dataclass(frozen=True)
class Prefixes:
    """A batch of observed sequences that has been through the model. The cache stays on the device of `params`."""

    model: SharedPrefixModel
    params: Params
    budget: Budget
    cache: Cache
    observed: Float[np.ndarray, "S L"]

    def log_odds(self, items: Items) -> Float[np.ndarray, "I ROWS_PER_ITEM R"]:
        shape = call_shape(self.model, self.budget, self.observed.shape[1], items.rows.shape[2])
        slots = _slots(items.sequences, shape[2])
        num_chunks = slots[-1] // (shape[1] * shape[2]) + 1

        filled = np.zeros((-(-num_chunks // shape[0]), *shape), np.intp)
        filled.reshape(-1)[slots] = np.arange(len(slots))
        calls = [
            _continue(self.model, self.budget.chunk_tokens, self.params, self.cache, _select(items, chosen), count)
            for chosen, count in zip(filled, range(num_chunks, 0, -shape[0]), strict=True)
        ]
        return np.concatenate(jax.device_get(calls)).reshape(-1, ROWS_PER_ITEM, items.steps.shape[1])[slots]


def call_shape(model: SharedPrefixModel, budget: Budget, length: int, depth: int) -> tuple[int, int, int]:
    """How many chunks a call has, how many groups a chunk, and how many items a group."""
    row_tokens = length if isinstance(model, Rerun) else depth
    per_chunk = max(_small_chunk(budget.chunk_tokens) // (ROWS_PER_ITEM * row_tokens), 1)
    per_group = min(max(length // POSITIONS_PER_ITEM, 1), per_chunk)
    num_groups = max(min(per_chunk // per_group, budget.cached_tokens // length), 1)
    return CHUNKS_PER_CALL if memory.on_cpu() else 1, num_groups, per_group


def _small_chunk(chunk_tokens: int) -> int:
    """A late round may have little to fill a chunk with."""
    return max(min(chunk_tokens, SMALLEST_CHUNK), chunk_tokens // 4)


def _select(items: Items, chosen: np.ndarray) -> Items:
    return Items(*(field[chosen].astype(np.int32) for field in items))


def _slots(sequences: Int[np.ndarray, " I"], per_group: int) -> Int[np.ndarray, " I"]:
    """A place for each item, such that each sequence begins a new group."""
    padding = -np.bincount(sequences) % per_group
    return np.arange(len(sequences)) + (np.cumsum(padding) - padding)[sequences]


@jax.jit(static_argnums=(0, 1, 2, 3))
def observe_batch(
    model: SharedPrefixModel,
    vocab_size: int,
    num_particles: int,
    chunk_tokens: int,
    params: Params,
    batch: Batch,
    drawing: tuple[PRNGKeyArray, Noise] | None,
) -> tuple[Float[Array, "S L"], Cache, Int[Array, "S L N"] | None]:
    """The observed log-odds and the cache. With a key and a noise, also the draws that the fixed estimators make."""

    def one(sequence: Any) -> tuple[Array, Cache, Array | None]:
        observed = observe(model, params, sequence.tokens, sequence.inputs, chunk_tokens)
        if drawing is None:
            return observed.log_odds, observed.cache, None
        key, sizes = jax.random.fold_in(drawing[0], sequence.numbers), (num_particles, vocab_size, chunk_tokens)
        return observed.log_odds, observed.cache, draw_replacements(model, params, key, observed, drawing[1], *sizes).T

    with true_float32():
        return chunked_vmap(one, batch, _small_chunk(chunk_tokens) // batch.tokens.shape[1])


@jax.jit(static_argnums=(0, 1))
def _continue(
    model: SharedPrefixModel, chunk_tokens: int, params: Params, caches: Cache, items: Items, num_chunks: int
) -> Float[Array, "chunks groups items ROWS_PER_ITEM R"]:
    """Runs the first `num_chunks` chunks. One call reuses its buffers, which a CPU needs."""

    def item_log_odds(cache: Cache, item: Any) -> Array:
        def row_log_odds(row: Array) -> Array:
            features = model.extend(params, cache, item.starts, row)
            if len(item.steps) < len(row):
                features = jax.tree.map(lambda leaf: leaf[item.steps], features)
            return effect_log_odds(model, params, features, item.effects, chunk_tokens)

        return jax.vmap(row_log_odds)(item.rows)

    def group_log_odds(group: Items) -> Array:
        cache = jax.tree.map(lambda leaf: leaf[group.sequences[0] if len(leaf) > 1 else 0], caches)
        return jax.vmap(item_log_odds, (None, 0))(cache, group)

    def run_chunk(index: Array, results: Array) -> Array:
        return results.at[index].set(jax.vmap(group_log_odds)(jax.tree.map(lambda field: field[index], items)))

    results = jnp.zeros((*items.rows.shape[:-1], items.steps.shape[-1]), jnp.float32)
    with true_float32():
        return repeat_first(num_chunks, len(results), run_chunk, results)
