"""The CMI of every cause and effect in one sequence."""

import dataclasses
from typing import Any, NamedTuple, get_args

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from trace_jax.cmi import checks
from trace_jax.cmi.bernoulli import Reduction, reduce_particles
from trace_jax.cmi.interventions import Intervention, contrast_log_odds, draw_particles
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import CausalModel, Params, SharedPrefixModel, with_shared_prefix


class CMIResult(NamedTuple):
    """Cell `[p, k - 1]` is the cause at position `p` and the effect at `p + k`. Untested cells hold 0.

    Attributes:
        cmi: the conditional mutual information, in nats.
        tested: whether the pair lies inside the sequence, with its cause outside the context.
        sign: +1 where the cause made the effect more likely, -1 where it made it less likely.
        std_error: the Monte-Carlo standard error of `cmi`; infinite with a single particle.
    """

    cmi: Float[Array, "L max_lag"]
    tested: Bool[Array, "L max_lag"]
    sign: Float[Array, "L max_lag"]
    std_error: Float[Array, "L max_lag"]


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options that shape the compiled program."""

    intervention: Intervention
    reduction: Reduction
    max_lag: int | None
    num_particles: int
    context: int

    def __post_init__(self) -> None:
        checks.check_choice("intervention", self.intervention, get_args(Intervention.__value__))
        checks.check_choice("reduction", self.reduction, get_args(Reduction.__value__))
        checks.check_count("num_particles", self.num_particles, 1)
        checks.check_count("context", self.context, 0)
        if self.max_lag is not None:
            checks.check_count("max_lag", self.max_lag, 1)

    def num_lags(self, length: int) -> int:
        """The width of the result."""
        return max(length - 1, 0) if self.max_lag is None else self.max_lag

    def depth(self, length: int) -> int:
        """The longest lag that a tested pair can have."""
        return max(min(self.num_lags(length), length - 1 - self.context), 0)

    def tested(self, positions: Any, length: Any, padded_length: int) -> Any:
        """Which lags are tested for causes at `positions` in a sequence of `length`, on the host or the device."""
        room = (length - positions) * (positions >= self.context).astype(np.int32)
        return room[..., None] > np.arange(1, self.num_lags(padded_length) + 1, dtype=np.int32)


def staircase_cmi(
    model: CausalModel | SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[ArrayLike, " L"],
    *,
    max_lag: int | None = 6,
    num_particles: int = 8,
    context: int = 0,
    reduction: Reduction = "mean_kl",
    length: Int[ArrayLike, ""] | None = None,
    noise: Float[ArrayLike, " V"] | None = None,
) -> CMIResult:
    """TRACE's estimate: redraws the cause and every event between it and the effect.

    With `u` one particle's draws, it compares the probabilities of the observed effect `x[q]`:

        a = P(x[q] | x[0..p], u[p+1..q-1])        b = P(x[q] | x[0..p-1], u[p..q-1])

    It is pure and jitted, and works inside `jit`, `vmap`, `scan`, `shard_map` and `grad`.

    >>> def repeats(strength, tokens):  # each event makes itself likely to come next
    ...     return strength * jax.nn.one_hot(tokens, 50)
    >>> result = staircase_cmi(repeats, 6.0, jax.random.key(0), jnp.array([3, 3, 7]), max_lag=2)
    >>> (result.cmi > 0.05).tolist()
    [[True, False], [False, False], [False, False]]

    Args:
        model: a causal function `(params, tokens[L]) -> logits[L, V]`. A `SharedPrefixModel` takes the fast
            path. It is a static argument of `jit`: reuse one object, and keep its arrays in `params`.
        params: passed to the model as they are.
        key: decides the draws.
        tokens: one sequence of event ids. An id outside the vocabulary raises an error; where the tokens
            are traced and nothing can raise, it makes the tested cells NaN.
        max_lag: the longest lag to test, or None for every lag.
        num_particles: how many draws each pair gets.
        context: the first `context` events are never tested as causes.
        reduction: "mean_kl" is the mean of `KL(a ‖ b)`; "kl_of_means" is `KL(mean a ‖ mean b)`.
        length: how many of the tokens are real. It may be traced, and the padding may hold anything.
        noise: the weight of each event type in the draws; uniform by default.
    """
    settings = Settings("staircase", reduction, max_lag, num_particles, context)
    return _checked_cmi(with_shared_prefix(model), settings, params, key, tokens, length, noise)


def atomic_cmi(
    model: CausalModel | SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[ArrayLike, " L"],
    *,
    max_lag: int | None = 6,
    num_particles: int = 8,
    context: int = 0,
    reduction: Reduction = "kl_of_means",
    length: Int[ArrayLike, ""] | None = None,
    noise: Float[ArrayLike, " V"] | None = None,
) -> CMIResult:
    """Redraws the cause alone, and keeps the events between it and the effect as observed.

        a = P(x[q] | x[0..q-1])        b = P(x[q] | x[0..p-1], u[p], x[p+1..q-1])

    The arguments are those of `staircase_cmi`.

    >>> def echoes(strength, tokens):  # each event makes itself likely two steps later
    ...     return strength * jax.nn.one_hot(jnp.append(-1, tokens[:-1]), 50)
    >>> result = atomic_cmi(echoes, 6.0, jax.random.key(0), jnp.array([3, 7, 3]), max_lag=2)
    >>> (result.cmi > 0.05).tolist()
    [[False, True], [False, False], [False, False]]
    """
    settings = Settings("atomic", reduction, max_lag, num_particles, context)
    return _checked_cmi(with_shared_prefix(model), settings, params, key, tokens, length, noise)


def _checked_cmi(
    model: SharedPrefixModel,
    settings: Settings,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[ArrayLike, " L"],
    length: Int[ArrayLike, ""] | None,
    noise: Float[ArrayLike, " V"] | None,
) -> CMIResult:
    ids = checks.as_tokens(tokens)
    length = len(ids) if length is None else length
    checks.check_length(length, len(ids))
    vocab_size = checks.model_vocab_size(model, params, max(len(ids), 1))
    if not checks.is_traced(ids, length):
        checks.check_ids(ids[: np.asarray(length)], vocab_size)
    weights = checks.as_noise(noise, vocab_size)
    return sequence_cmi(
        model,
        settings,
        vocab_size,
        params,
        key,
        ids.astype(np.int32),
        jnp.asarray(length, jnp.int32),
        weights,
    )


@jax.jit(static_argnums=(0, 1, 2))
def sequence_cmi(
    model: SharedPrefixModel,
    settings: Settings,
    vocab_size: int,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[Array, " L"],
    length: Int[Array, ""],
    noise: Float[Array, " V"] | None,
) -> CMIResult:
    """The compiled core of both estimators, for arguments that are already checked."""
    chex.assert_rank([tokens, length], [1, 0])
    context, depth, num_lags = settings.context, settings.depth(len(tokens)), settings.num_lags(len(tokens))
    positions = jnp.arange(len(tokens))
    tested = settings.tested(positions, length, len(tokens))
    if depth == 0:
        zeros = jnp.zeros(tested.shape, jnp.float32)
        return CMIResult(zeros, tested, zeros, zeros)

    tokens = jnp.where(positions < length, tokens, 0)
    known = (tokens >= 0) & (tokens < vocab_size)
    with true_float32():
        with_cause, without_cause = contrast_log_odds(
            model,
            params,
            jnp.where(known, tokens, 0),
            draw_particles(key, settings.num_particles, len(tokens), vocab_size, noise),
            intervention=settings.intervention,
            context=context,
            depth=depth,
            vocab_size=vocab_size,
        )

    def to_cells(values: Float[Array, "P K"]) -> Float[Array, "L max_lag"]:
        values = jnp.where(known.all(), values, jnp.nan)
        return jnp.where(tested, jnp.pad(values, ((context, 1), (0, num_lags - depth))), 0.0)

    cmi, sign, std_error = map(to_cells, reduce_particles(with_cause, without_cause, settings.reduction))
    return CMIResult(cmi, tested, sign, std_error)
