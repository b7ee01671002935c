"""The events that are drawn in place of the observed ones."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from trace_jax.cmi.bernoulli import RULED_OUT
from trace_jax.cmi.checks import is_traced
from trace_jax.cmi.engine.chunks import chunked_vmap
from trace_jax.terminal.errors import InputError


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class FromModel:
    """`noise="model"`, in a form that passes through `jit`."""


type NoiseArgument = Float[ArrayLike, " V"] | Float[ArrayLike, "L V"] | Literal["model"] | None
type Noise = Float[Array, " V"] | Float[Array, "L V"] | FromModel | None


def as_noise(noise: Any, vocab_size: int, length: Any) -> Noise:
    """Checks the argument. Where it has a row for each position, those from `length` on may hold anything."""
    if noise is None or (isinstance(noise, str) and noise == "model"):
        return None if noise is None else FromModel()
    try:
        weights = jnp.asarray(noise, jnp.float32) if is_traced(noise) else np.asarray(noise, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"noise must be 'model' or an array of weights, but is {noise!r:.60}.") from error
    if weights.ndim not in (1, 2) or weights.shape[-1] != vocab_size:
        raise InputError(
            f"noise needs one weight per event type, shape ({vocab_size},) or (L, {vocab_size}), not {weights.shape}."
        )
    if not is_traced(noise, length) and not is_usable(weights, np.asarray(length)):
        raise InputError("noise must hold probabilities, not logits: finite, not negative and not all 0.")
    return jnp.asarray(weights)


def check_rows(noise: Noise, length: int) -> None:
    if isinstance(noise, jax.Array) and noise.ndim == 2 and len(noise) < length:
        raise InputError(f"noise needs a row for each of the {length} positions, but has {len(noise)}.")


def is_usable(noise: Any, length: Any) -> Bool[Array, ""] | bool:
    """On the host or the device."""
    if noise is None or isinstance(noise, FromModel):
        return True
    totals = noise.sum(axis=-1)
    usable = (noise >= 0).all(axis=-1) & (totals > 0) & (totals < np.inf)
    return usable if noise.ndim == 1 else (usable | (length <= np.arange(len(noise), dtype=np.int32))).all()


def differs_by_position(noise: Noise) -> bool:
    return isinstance(noise, FromModel) or (noise is not None and noise.ndim == 2)


def draw_particles(
    key: PRNGKeyArray, num_particles: int, length: int, vocab_size: int, noise: Float[Array, " V"] | None = None
) -> Int[Array, "N L"]:
    """Draws the replacement events. A draw depends on the key, its particle and its position alone."""
    quantiles = _quantiles(key, num_particles, length)
    return (quantiles * vocab_size).astype(jnp.int32) if noise is None else _events_at(quantiles, noise)


def draw_by_position(
    key: PRNGKeyArray, num_particles: int, length: int, weights_at: Callable[[Array], Array], chunk_size: int
) -> Int[Array, "N L"]:
    """`draw_particles` with other weights at each position, of which no more than a chunk is ever held."""
    columns = jnp.arange(length), _quantiles(key, num_particles, length).T
    return chunked_vmap(lambda column: _events_at(column[1], weights_at(column[0])), columns, chunk_size).T


def other_events(logits: Float[Array, " V"], event: Int[Array, ""]) -> Float[Array, " V"]:
    """A prediction's weights without the event that came. Where the model allows no other, that event stays."""
    is_event = jnp.arange(len(logits)) == event
    others = jnp.where(is_event, -jnp.inf, logits.astype(jnp.float32))
    return jnp.where(
        others.max() > logits.max().astype(jnp.float32) - RULED_OUT,
        jnp.exp(others - others.max()),
        is_event.astype(jnp.float32),
    )


def _quantiles(key: PRNGKeyArray, num_particles: int, length: int) -> Float[Array, "N L"]:
    def uniform(particle: Array, position: Array) -> Array:
        cell_key = jax.random.fold_in(jax.random.fold_in(key, particle), position)
        return jax.random.uniform(cell_key, dtype=jnp.float32)

    return jax.vmap(jax.vmap(uniform, (None, 0)), (0, None))(jnp.arange(num_particles), jnp.arange(length))


def _events_at(quantiles: Float[Array, "..."], weights: Float[Array, " V"]) -> Int[Array, "..."]:
    # A parallel sum may step by rounding at a zero weight; the running maximum keeps such events out.
    cumulative = jax.lax.cummax(jnp.where(weights > 0, jnp.cumsum(weights), 0.0))
    events = jnp.searchsorted(cumulative, quantiles * cumulative[-1], side="right")
    return jnp.minimum(events, len(weights) - 1).astype(jnp.int32)
