"""The one statistic: a Bernoulli KL at the observed effect.

A probability `a` travels as its log-odds `ln a - ln(1 - a)`, from which both logarithms come back
exactly, however close `a` is to 0 or 1.
"""

import math

import jax
import jax.numpy as jnp
from jax.nn import log_sigmoid, logsumexp
from jaxtyping import Array, Bool, Float, Int

from trace_jax.cmi.engine.chunks import written_out

# Both are far beyond any trained model. Only a mask reaches them, be it -inf or a large number.
MAX_LOG_ODDS = 1e4
RULED_OUT = 1e3


def event_log_odds(logits: Float[Array, " V"], event: Int[Array, ""]) -> Float[Array, ""]:
    logits = written_out(logits.astype(jnp.float32))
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


def mixed_log_odds(a: Array, b: Array, odds_of_a: Array | float) -> Float[Array, "..."]:
    """Of the probability `π a + (1 - π) b`. All three are given as log-odds."""
    first, second = log_sigmoid(odds_of_a), log_sigmoid(-odds_of_a)
    happens, does_not = (jnp.logaddexp(first + log_sigmoid(s * a), second + log_sigmoid(s * b)) for s in (1, -1))
    return happens - does_not


def is_ruled_out(log_odds: Float[Array, "..."]) -> Bool[Array, "..."]:
    """Whether a mask has made the event impossible, or all the others."""
    return jnp.abs(log_odds) > RULED_OUT


def never_ruled_out(a: Float[Array, "..."], b: Float[Array, "..."], one_in: int) -> Float[Array, "..."]:
    """Where `b` rules an outcome out, and the KL would be infinite, gives it `1 / one_in` of its probability in `a`.

    With the vocabulary's size, that is its mean probability over uniform draws if no event but the cause allows it.
    So the KL is at most `ln V`, all that one event can tell.
    """
    return jnp.where(is_ruled_out(b) & (a != b), mixed_log_odds(a, b, -math.log(max(one_in - 1, 1))), b)
