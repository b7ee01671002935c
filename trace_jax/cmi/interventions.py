"""The counterfactual histories, and the log-odds that a model gives the observed effects under them.

Row `p` keeps `x[0..p-1]`, puts the draw `u[p]` in place of the cause, and goes on with draws (staircase) or
with the observed events (atomic). Its `k`-th token predicts the effect at lag `k`.
"""

from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.bernoulli import event_log_odds
from trace_jax.cmi.engine.chunks import chunk_shape, chunked_vmap, scoring_chunk
from trace_jax.cmi.protocol import Features, Params, Rerun, SharedPrefixModel

type Intervention = Literal["staircase", "atomic"]

# Rows that would run past the end are cut short in bands. Each band compiles the model once more.
BAND_ROWS = 12
MAX_BANDS = 4


def draw_particles(
    key: PRNGKeyArray,
    num_particles: int,
    length: int,
    vocab_size: int,
    noise: Float[Array, " V"] | None = None,
) -> Int[Array, "N L"]:
    """Draws the replacement events. A draw depends on the key, its particle and its position alone."""

    def uniform(particle: Array, position: Array) -> Array:
        cell_key = jax.random.fold_in(jax.random.fold_in(key, particle), position)
        return jax.random.uniform(cell_key, dtype=jnp.float32)

    quantiles = jax.vmap(jax.vmap(uniform, (None, 0)), (0, None))(jnp.arange(num_particles), jnp.arange(length))
    if noise is None:
        return (quantiles * vocab_size).astype(jnp.int32)
    # A parallel sum may step by rounding at a zero weight; the running maximum keeps such events out.
    cumulative = jax.lax.cummax(jnp.where(noise > 0, jnp.cumsum(noise), 0.0))
    return jnp.searchsorted(cumulative, quantiles * cumulative[-1], side="right").astype(jnp.int32)


def contrast_log_odds(
    model: SharedPrefixModel,
    params: Params,
    tokens: Int[Array, " L"],
    draws: Int[Array, "N L"],
    *,
    intervention: Intervention,
    context: int,
    depth: int,
    vocab_size: int,
) -> tuple[Float[Array, "#N P K"], Float[Array, "N P K"]]:
    """The effects' log-odds with the cause and without it, for causes `context..L-2` and lags `1..depth`.

    Cells whose effect lies past the end hold finite values with no meaning.
    """
    length = len(tokens)
    chunk_tokens = scoring_chunk(vocab_size)
    features, cache = model.prefill(params, tokens)

    def band_log_odds(causes: range, band_depth: int) -> Float[Array, "P N K"]:
        row_tokens = length if isinstance(model, Rerun) else band_depth
        causes_per_chunk, rows_per_chunk = chunk_shape(len(causes), len(draws), row_tokens, chunk_tokens)
        steps = jnp.arange(band_depth)
        redrawn = (steps == 0) | (intervention == "staircase")

        def cause_log_odds(cause: Array) -> Float[Array, "N K"]:
            rows = jnp.where(redrawn, _take(draws, cause + steps), _take(tokens, cause + steps))
            effects = _take(tokens, cause + steps + 1)

            def row_log_odds(row: Array) -> Array:
                return effect_log_odds(model, params, model.extend(params, cache, cause, row), effects, chunk_tokens)

            return chunked_vmap(row_log_odds, rows, rows_per_chunk)

        band = chunked_vmap(cause_log_odds, jnp.arange(causes.start, causes.stop), causes_per_chunk)
        return jnp.pad(band, ((0, 0), (0, 0), (0, depth - band_depth)))

    causes = range(context, length - 1)
    bands = [(causes, depth)] if isinstance(model, Rerun) else _bands(causes, depth)
    without_cause = jnp.concatenate([band_log_odds(*band) for band in bands]).swapaxes(0, 1)

    observed = effect_log_odds(model, params, features, jnp.roll(tokens, -1), chunk_tokens)
    with_cause = _take(observed, jnp.arange(context, length - 1)[:, None] + jnp.arange(depth))[None]
    if intervention == "staircase":
        # Beyond lag 1, the history that keeps cause p is the one that drops cause p + 1.
        next_row = jnp.roll(without_cause, (-1, 1), axis=(1, 2))
        with_cause = jnp.where(jnp.arange(depth) == 0, with_cause, next_row)
    return with_cause, without_cause


def effect_log_odds(
    model: SharedPrefixModel, params: Params, features: Features, effects: Int[Array, " T"], chunk_tokens: int
) -> Float[Array, " T"]:
    """Only the effect's log-odds leave the output layer, so no more than a chunk of logits is ever held."""
    return chunked_vmap(
        lambda row: event_log_odds(model.readout(params, row[0]), row[1]), (features, effects), chunk_tokens
    )


def _take(values: Array, positions: Array) -> Array:
    return jnp.take(values, positions, axis=-1, mode="clip")


def _bands(causes: range, depth: int) -> list[tuple[range, int]]:
    """Groups the causes by how many lags still fit before the end, so all lags cost about a triangle."""
    wasted_share = depth / (2 * len(causes))
    count = max(1, min(MAX_BANDS, depth // BAND_ROWS)) if wasted_share > 0.2 else 1
    starts = [causes.start, *(causes.stop - depth * band // count for band in range(count - 1, 0, -1))]
    stops = [*starts[1:], causes.stop]
    return [(range(start, stop), min(depth, causes.stop - start)) for start, stop in zip(starts, stops, strict=True)]
