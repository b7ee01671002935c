"""The one statistic: a Bernoulli KL at the observed effect, and its two reductions over particles.

A probability `a` travels as its log-odds `ln a - ln(1 - a)`, from which both logarithms come back
exactly, however close `a` is to 0 or 1.
"""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import log_sigmoid, logsumexp
from jaxtyping import Array, Float, Int

type Reduction = Literal["mean_kl", "kl_of_means"]

# Far beyond any trained model, but keeps the KL finite where a model masks an event with -inf.
MAX_LOG_ODDS = 1e4


class Estimate(NamedTuple):
    value: Float[Array, "..."]
    sign: Float[Array, "..."]
    std_error: Float[Array, "..."]


class Weights(NamedTuple):
    """How much each particle counts, and how much of what it stands for was not drawn: 0 if it is exact."""

    mass: Float[Array, "N ..."]
    unseen: Float[Array, "N ..."]


def event_log_odds(logits: Float[Array, " V"], event: Int[Array, ""]) -> Float[Array, ""]:
    logits = logits.astype(jnp.float32)
    others = jnp.where(jnp.arange(len(logits)) == event, jnp.finfo(jnp.float32).min, logits)
    return jnp.clip(logits[event] - logsumexp(others), -MAX_LOG_ODDS, MAX_LOG_ODDS)


def bernoulli_kl(a: Float[Array, "..."], b: Float[Array, "..."]) -> Float[Array, "..."]:
    """`KL(a ‖ b) = a ln(a/b) + (1-a) ln((1-a)/(1-b))`, with `a` and `b` given as log-odds.

    >>> round(float(bernoulli_kl(jnp.log(9.0), jnp.log(1.0))), 4)  # 0.9 against 0.5
    0.3681
    """
    happens = jax.nn.sigmoid(a) * (log_sigmoid(a) - log_sigmoid(b))
    does_not = jax.nn.sigmoid(-a) * (log_sigmoid(-a) - log_sigmoid(-b))
    return jnp.maximum(happens + does_not, 0.0)


def reduce_particles(
    a: Float[Array, "#N ..."], b: Float[Array, "N ..."], reduction: Reduction, weights: Weights | None = None
) -> Estimate:
    """Reduces the log-odds with the cause (`a`) and without it (`b`) over the leading axis."""
    if weights is None:
        weights = Weights(*jnp.ones((2, len(b)) + (1,) * (b.ndim - 1), jnp.float32))
    shares = weights.mass / weights.mass.sum(axis=0)
    mean_a, pull_a = _mean_log_odds(a, weights.mass if len(a) > 1 else jnp.ones_like(a))
    mean_b, pull_b = _mean_log_odds(b, weights.mass)
    if reduction == "mean_kl":
        per_particle = bernoulli_kl(a, b)
        value = (shares * per_particle).sum(axis=0)
        pull = shares * (per_particle - value)
    else:
        value = bernoulli_kl(mean_a, mean_b)
        # The delta method: each particle's pull on the two means, times the KL's slopes.
        slope_a = jax.nn.sigmoid(mean_a) * jax.nn.sigmoid(-mean_a) * (mean_a - mean_b)
        slope_b = jax.nn.sigmoid(mean_b) - jax.nn.sigmoid(mean_a)
        pull = slope_a * pull_a + slope_b * pull_b
    std_error = _standard_error(jax.lax.stop_gradient(pull), shares, weights.unseen)
    return Estimate(value, jnp.sign(mean_a - mean_b), std_error)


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
    count = (unseen > 0).sum(axis=0, dtype=jnp.float32)
    centre = (unseen * pull).sum(axis=0) / jnp.where(count > 0, (unseen * shares).sum(axis=0), 1.0)
    variance = (unseen * jnp.square(pull - shares * centre)).sum(axis=0) * count / jnp.maximum(count - 1, 1)
    return jnp.where(count == 1, jnp.inf, jnp.sqrt(variance))
