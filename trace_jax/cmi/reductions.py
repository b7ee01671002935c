"""From each particle's log-odds to a pair's CMI, its sign and its standard error."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import log_sigmoid, logsumexp, sigmoid
from jaxtyping import Array, Float

from trace_jax.cmi.bernoulli import bernoulli_kl, is_ruled_out, mixed_log_odds, never_ruled_out
from trace_jax.terminal.errors import InputError

type NamedReduction = Literal["mean_kl", "kl_of_means", "weighted"]
type Reduction = NamedReduction | Callable[[Float[Array, "N ..."], Float[Array, "N ..."]], Array]


class Contrast(NamedTuple):
    """The log-odds of the effect with the cause and without it, and those that the model gave the cause itself."""

    with_cause: Float[Array, "#N ..."]
    without_cause: Float[Array, "N ..."]
    cause: Float[Array, "..."]


class Estimate(NamedTuple):
    value: Float[Array, "..."]
    sign: Float[Array, "..."]
    std_error: Float[Array, "..."]


class Weights(NamedTuple):
    """How much each particle counts, and how much of what it stands for was not drawn: 0 if it is exact."""

    mass: Float[Array, "N ..."]
    unseen: Float[Array, "N ..."]


def reduce_particles(
    contrast: Contrast, reduction: Reduction, vocab_size: int, weights: Weights | None = None
) -> Estimate:
    """Reduces over the leading axis. A function takes no `weights`."""
    a, b, cause = contrast
    if weights is None:
        weights = Weights(*jnp.ones((2, len(b)) + (1,) * (b.ndim - 1), jnp.float32))
    shares = weights.mass / weights.mass.sum(axis=0, keepdims=True)
    mean_a, pull_a = _mean_log_odds(a, weights.mass if len(a) > 1 else jnp.ones_like(a))
    mean_b, pull_b = _mean_log_odds(b, weights.mass)
    sign = jnp.sign(mean_a - mean_b)

    if reduction in ("kl_of_means", "weighted"):

        def of_means(one_in: int) -> tuple[Array, Array, Array]:
            b = never_ruled_out(mean_a, mean_b, one_in)
            return _kl(mean_a, b) if reduction == "kl_of_means" else _weighted(mean_a, b, cause)

        value, slope_a, slope_b = of_means(vocab_size)
        # The delta method: each particle's pull on the two means, times the slopes.
        std_error = _standard_error(slope_a[None] * pull_a + slope_b[None] * pull_b, shares, weights.unseen)
        # Draws that all rule the effect out agree, and so hide their error: the next one might act as the cause does.
        hidden = is_ruled_out(mean_b) & (weights.unseen > 0).any(axis=0)
        one_more = jax.lax.stop_gradient(jnp.abs(value - of_means(len(b) + 1)[0]))
        return Estimate(value, sign, jnp.where(hidden, jnp.maximum(std_error, one_more / 2), std_error))

    function = reduction if callable(reduction) else bernoulli_kl
    a = jnp.broadcast_to(a, b.shape)
    b = never_ruled_out(a, b, vocab_size)
    values = jnp.asarray(function(a, b), jnp.float32)
    if values.shape == b.shape[1:]:
        return Estimate(values, sign, _jackknife_error(function, a, b))
    if values.shape != b.shape:
        raise InputError(f"reduction must map two arrays {b.shape} to that shape or {b.shape[1:]}, not {values.shape}.")
    value = (shares * values).sum(axis=0)
    return Estimate(value, sign, _standard_error(shares * (values - value[None]), shares, weights.unseen))


def _kl(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """`KL(a ‖ b)`, and its slopes in the two log-odds."""
    return bernoulli_kl(a, b), sigmoid(a) * sigmoid(-a) * (a - b), sigmoid(b) - sigmoid(a)


def _weighted(a: Array, b: Array, cause: Array) -> tuple[Array, Array, Array]:
    """`π KL(a ‖ m) + (1 - π) KL(b ‖ m)` with `m = π a + (1 - π) b`, and its slopes, in which those of `m` cancel."""
    mixed = mixed_log_odds(a, b, cause)
    (kl_a, slope_a, _), (kl_b, slope_b, _) = _kl(a, mixed), _kl(b, mixed)
    came, did_not = sigmoid(cause), sigmoid(-cause)
    return came * kl_a + did_not * kl_b, came * slope_a, did_not * slope_b


def _mean_log_odds(
    log_odds: Float[Array, "N ..."], mass: Float[Array, "N ..."]
) -> tuple[Float[Array, "..."], Float[Array, "N ..."]]:
    """The log-odds of the mean probability, and each particle's first-order pull on them."""
    happens, does_not = log_sigmoid(log_odds) + jnp.log(mass), log_sigmoid(-log_odds) + jnp.log(mass)
    pull = jax.nn.softmax(happens, axis=0) - jax.nn.softmax(does_not, axis=0)
    return logsumexp(happens, axis=0) - logsumexp(does_not, axis=0), pull


def _standard_error(
    pull: Float[Array, "N ..."], shares: Float[Array, "N ..."], unseen: Float[Array, "N ..."]
) -> Float[Array, "..."]:
    """Hájek's formula. For equal, independent particles it is the usual standard error of a mean."""
    pull, count = jax.lax.stop_gradient(pull), (unseen > 0).sum(axis=0, dtype=jnp.float32)
    centre = (unseen * pull).sum(axis=0) / jnp.where(count > 0, (unseen * shares).sum(axis=0), 1.0)
    variance = (unseen * jnp.square(pull - shares * centre[None])).sum(axis=0) * count / jnp.maximum(count - 1, 1)
    return jnp.where(count == 1, jnp.inf, jnp.sqrt(variance))


def _jackknife_error(function: Callable[[Array, Array], Array], a: Array, b: Array) -> Float[Array, "..."]:
    """From the spread of the values that leave out one particle each."""
    if len(b) == 1:
        return jnp.full(b.shape[1:], jnp.inf, jnp.float32)
    sides = jax.lax.stop_gradient((a, b))
    values = jax.lax.map(lambda i: function(*(jnp.roll(side, -i, axis=0)[1:] for side in sides)), jnp.arange(len(b)))
    return jnp.sqrt((len(b) - 1) * jnp.asarray(values, jnp.float32).var(axis=0))
