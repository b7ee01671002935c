"""Running any chosen counterfactual rows of a batch through programs of a few fixed shapes."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from trace_jax.cmi.engine.chunks import chunked_vmap
from trace_jax.cmi.interventions import effect_log_odds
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
    chunk_tokens: int
    cache: Cache
    observed: Float[np.ndarray, "S L"]

    @classmethod
    def of(
        cls, model: SharedPrefixModel, params: Params, chunk_tokens: int, tokens: Int[np.ndarray, "S L"]
    ) -> "Prefixes":
        observed, cache = _prefill(model, chunk_tokens, params, tokens)
        return cls(model, params, chunk_tokens, cache, np.asarray(observed))

    def log_odds(self, items: Items) -> Float[np.ndarray, "I ROWS_PER_ITEM R"]:
        length = self.observed.shape[1]
        row_tokens = length if isinstance(self.model, Rerun) else items.rows.shape[2]
        per_chunk = max(_small_chunk(self.chunk_tokens) // (ROWS_PER_ITEM * row_tokens), 1)
        per_group = min(max(length // POSITIONS_PER_ITEM, 1), per_chunk)
        shape = (CHUNKS_PER_CALL, per_chunk // per_group, per_group)
        slots = _slots(items.sequences, per_group)
        num_chunks = slots[-1] // (shape[1] * shape[2]) + 1

        filled = np.zeros((-(-num_chunks // CHUNKS_PER_CALL), *shape), np.intp)
        filled.reshape(-1)[slots] = np.arange(len(slots))
        calls = [
            _continue(self.model, self.chunk_tokens, self.params, self.cache, _select(items, chosen), count)
            for chosen, count in zip(filled, range(num_chunks, 0, -CHUNKS_PER_CALL), strict=True)
        ]
        return np.concatenate(jax.device_get(calls)).reshape(-1, ROWS_PER_ITEM, items.steps.shape[1])[slots]


def _small_chunk(chunk_tokens: int) -> int:
    """A late round may have little to fill a chunk with."""
    return max(min(chunk_tokens, SMALLEST_CHUNK), chunk_tokens // 4)


def _select(items: Items, chosen: np.ndarray) -> Items:
    return Items(*(field[chosen].astype(np.int32) for field in items))


def _slots(sequences: Int[np.ndarray, " I"], per_group: int) -> Int[np.ndarray, " I"]:
    """A place for each item, such that each sequence begins a new group."""
    padding = -np.bincount(sequences) % per_group
    return np.arange(len(sequences)) + (np.cumsum(padding) - padding)[sequences]


@jax.jit(static_argnums=(0, 1))
def _prefill(
    model: SharedPrefixModel, chunk_tokens: int, params: Params, tokens: Int[Array, "S L"]
) -> tuple[Float[Array, "S L"], Cache]:
    def one(sequence: Array) -> tuple[Array, Cache]:
        features, cache = model.prefill(params, sequence)
        return effect_log_odds(model, params, features, jnp.roll(sequence, -1), chunk_tokens), cache

    with true_float32():
        return chunked_vmap(one, tokens, _small_chunk(chunk_tokens) // tokens.shape[1])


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
        return jax.lax.fori_loop(0, jnp.minimum(num_chunks, len(results)), run_chunk, results)
