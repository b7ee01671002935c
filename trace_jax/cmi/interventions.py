"""The counterfactual histories, and the log-odds that a model gives the observed effects under them.

Row `p` keeps `x[0..p-1]`, puts the draw `u[p]` in place of the cause, and goes on with draws (staircase) or
with the observed events (atomic). Its `k`-th token predicts the effect at lag `k`.
"""

import math
from typing import Any, Literal, NamedTuple, cast

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.bernoulli import event_log_odds
from trace_jax.cmi.engine.chunks import chunk_shape, chunked_vmap
from trace_jax.cmi.noise import FromModel, Noise, differs_by_position, draw_by_position, draw_particles, other_events
from trace_jax.cmi.protocol import Cache, Features, Inputs, Params, Rerun, SharedPrefixModel, prefill, rows_at

type Intervention = Literal["staircase", "atomic"]

# Rows that would run past the end are cut short in bands. Each band compiles the model once more.
BAND_ROWS = 12
MAX_BANDS = 4


class Observed(NamedTuple):
    """A sequence that has been through the model. `log_odds[t]` are those of the event that came after `t`."""

    tokens: Int[Array, " L"]
    features: Features
    cache: Cache
    log_odds: Float[Array, " L"]


def observe(
    model: SharedPrefixModel, params: Params, tokens: Int[Array, " L"], inputs: Inputs, chunk_tokens: int
) -> Observed:
    features, cache = prefill(model, params, tokens, inputs)
    return Observed(
        tokens, features, cache, effect_log_odds(model, params, features, jnp.roll(tokens, -1), chunk_tokens)
    )


def cause_log_odds(observed: Any, positions: Any, vocab_size: int) -> Any:
    """From `Observed.log_odds` one position before, on the host or the device. The first event is taken as uniform."""
    return observed.__array_namespace__().where(positions > 0, observed, -math.log(max(vocab_size - 1, 1)))


def draw_replacements(
    model: SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    observed: Observed,
    noise: Noise,
    num_particles: int,
    vocab_size: int,
    chunk_tokens: int,
) -> Int[Array, "N L"]:
    def weights_at(position: Array) -> Float[Array, " V"]:
        if not isinstance(noise, FromModel):
            return rows_at(noise, position)
        logits = model.readout(params, rows_at(observed.features, position - 1))
        return other_events(jnp.where(position > 0, logits, 0.0), observed.tokens[position])

    if differs_by_position(noise):
        return draw_by_position(key, num_particles, len(observed.tokens), weights_at, chunk_tokens)
    return draw_particles(key, num_particles, len(observed.tokens), vocab_size, cast(Array | None, noise))


def contrast_log_odds(
    model: SharedPrefixModel,
    params: Params,
    observed: Observed,
    draws: Int[Array, "N L"],
    *,
    intervention: Intervention,
    context: int,
    depth: int,
    chunk_tokens: int,
) -> tuple[Float[Array, "#N P K"], Float[Array, "N P K"]]:
    """The effects' log-odds with the cause and without it, for causes `context..L-2` and lags `1..depth`.

    Cells whose effect lies past the end hold finite values with no meaning.
    """
    tokens, cache, length = observed.tokens, observed.cache, len(observed.tokens)

    def band_log_odds(causes: range, band_depth: int) -> Float[Array, "P N K"]:
        row_tokens = length if isinstance(model, Rerun) else band_depth
        causes_per_chunk, rows_per_chunk = chunk_shape(len(causes), len(draws), row_tokens, chunk_tokens)
        steps = jnp.arange(band_depth)
        redrawn = (steps == 0) | (intervention == "staircase")

        def rows_log_odds(cause: Array) -> Float[Array, "N K"]:
            rows = jnp.where(redrawn[None], _take(draws, cause + steps), _take(tokens, cause + steps)[None])
            effects = _take(tokens, cause + steps + 1)

            def row_log_odds(row: Array) -> Array:
                return effect_log_odds(model, params, model.extend(params, cache, cause, row), effects, chunk_tokens)

            return chunked_vmap(row_log_odds, rows, rows_per_chunk)

        band = chunked_vmap(rows_log_odds, jnp.arange(causes.start, causes.stop), causes_per_chunk)
        return jnp.pad(band, ((0, 0), (0, 0), (0, depth - band_depth)))

    causes = range(context, length - 1)
    bands = [(causes, depth)] if isinstance(model, Rerun) else _bands(causes, depth)
    without_cause = jnp.concatenate([band_log_odds(*band) for band in bands]).swapaxes(0, 1)

    with_cause = _take(observed.log_odds, jnp.arange(context, length - 1)[:, None] + jnp.arange(depth)[None])[None]
    if intervention == "staircase":
        # Beyond lag 1, the history that keeps cause p is the one that drops cause p + 1.
        next_row = jnp.roll(without_cause, (-1, 1), axis=(1, 2))
        with_cause = jnp.where(jnp.arange(depth)[None, None] == 0, with_cause, next_row)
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
