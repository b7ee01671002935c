"""The CMI of every cause and effect in one sequence."""

import dataclasses
from typing import Any, get_args

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from trace_jax.cmi import checks
from trace_jax.cmi.engine.budget import budget_for
from trace_jax.cmi.interventions import Intervention, cause_log_odds, contrast_log_odds, draw_replacements, observe
from trace_jax.cmi.noise import Noise, NoiseArgument, as_noise, check_rows, is_usable
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import CausalModel, Inputs, Params, SharedPrefixModel, rows_at, with_shared_prefix
from trace_jax.cmi.reductions import Contrast, NamedReduction, Reduction, reduce_particles
from trace_jax.cmi.results import CMIResult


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
        if not callable(self.reduction):
            checks.check_choice("reduction", self.reduction, get_args(NamedReduction.__value__))
        checks.check_count("num_particles", self.num_particles, 1)
        checks.check_count("context", self.context, 0)
        if self.max_lag is not None:
            checks.check_count("max_lag", self.max_lag, 1)

    @property
    def redraws_mediators(self) -> bool:
        """With no events between cause and effect, the two interventions are the same."""
        return self.intervention == "staircase" and self.max_lag != 1

    def num_lags(self, length: int) -> int:
        """The width of the result."""
        return max(length - 1, 0) if self.max_lag is None else self.max_lag

    def depth(self, length: int) -> int:
        """The longest lag that a tested pair can have."""
        return max(min(self.num_lags(length), length - 1 - self.context), 0)

    def tested(self, positions: Any, length: Any, padded_length: int) -> Any:
        """Which lags are tested for causes at `positions` in a sequence of `length`, on the host or the device."""
        room = (length - positions) * (positions >= self.context).astype(np.int32)
        lags = np.arange(1, self.num_lags(padded_length) + 1, dtype=np.int32)
        return room[..., None] > np.expand_dims(lags, tuple(range(room.ndim)))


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
    noise: NoiseArgument = None,
    inputs: Inputs = None,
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
        reduction: "mean_kl" is the mean of `KL(a ‖ b)`; "kl_of_means" is `KL(mean a ‖ mean b)`; "weighted"
            weighs the two means by the cause's probability. A function gets the log-odds of `a` and `b`, particles
            first, and returns a value for each pair, or one for each particle, which is then averaged.
        length: how many of the tokens are real. It may be traced, and the padding may hold anything.
        noise: the weight of each event type in the draws, `[V]` or `[L, V]`; uniform by default. "model" is the
            model's own prediction at each position, without the event that came. Weights that are negative, not
            finite or all 0 are treated as a bad id is.
        inputs: what else is known of each event, as a tree of arrays `[L, ...]`. The model gets it after the
            tokens. It stays as observed when an event is redrawn.
    """
    settings = Settings("staircase", reduction, max_lag, num_particles, context)
    return _checked_cmi(with_shared_prefix(model), settings, params, key, tokens, length, noise, inputs)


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
    noise: NoiseArgument = None,
    inputs: Inputs = None,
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
    return _checked_cmi(with_shared_prefix(model), settings, params, key, tokens, length, noise, inputs)


def _checked_cmi(
    model: SharedPrefixModel,
    settings: Settings,
    params: Params,
    key: PRNGKeyArray,
    tokens: Int[ArrayLike, " L"],
    length: Int[ArrayLike, ""] | None,
    noise: NoiseArgument,
    inputs: Inputs,
) -> CMIResult:
    ids = checks.as_tokens(tokens)
    length = len(ids) if length is None else length
    checks.check_length(length, len(ids))
    inputs = checks.as_inputs(inputs, len(ids))
    vocab_size = checks.model_vocab_size(model, params, max(len(ids), 1), inputs)
    if not checks.is_traced(ids, length):
        checks.check_ids(ids[: np.asarray(length)], vocab_size)
    weights = as_noise(noise, vocab_size, length)
    check_rows(weights, len(ids))
    chunk_tokens = budget_for(model, params, inputs, vocab_size, len(ids), settings.depth(len(ids))).chunk_tokens
    sequence = ids.astype(np.int32), jnp.asarray(length, jnp.int32), inputs
    return sequence_cmi(model, settings, vocab_size, chunk_tokens, params, key, weights, *sequence)


@jax.jit(static_argnums=(0, 1, 2, 3))
def sequence_cmi(
    model: SharedPrefixModel,
    settings: Settings,
    vocab_size: int,
    chunk_tokens: int,
    params: Params,
    key: PRNGKeyArray,
    noise: Noise,
    tokens: Int[Array, " L"],
    length: Int[Array, ""],
    inputs: Inputs,
) -> CMIResult:
    """The compiled core of both estimators, for arguments that are already checked."""
    chex.assert_rank([tokens, length], [1, 0])
    context, depth, num_lags = settings.context, settings.depth(len(tokens)), settings.num_lags(len(tokens))
    positions = jnp.arange(len(tokens))
    tested = settings.tested(positions, length, len(tokens))
    if depth == 0:
        zeros = jnp.zeros(tested.shape, jnp.float32)
        return CMIResult(zeros, tested, zeros, zeros)

    tokens, inputs = jnp.where(positions < length, tokens, 0), rows_at(inputs, jnp.minimum(positions, length - 1))
    known = (tokens >= 0) & (tokens < vocab_size)
    with true_float32():
        observed = observe(model, params, jnp.where(known, tokens, 0), inputs, chunk_tokens)
        draws = draw_replacements(model, params, key, observed, noise, settings.num_particles, vocab_size, chunk_tokens)
        sides = contrast_log_odds(
            model,
            params,
            observed,
            draws,
            intervention=settings.intervention,
            context=context,
            depth=depth,
            chunk_tokens=chunk_tokens,
        )
    causes = positions[context:-1, None]
    contrast = Contrast(*sides, cause_log_odds(observed.log_odds[causes - 1], causes, vocab_size))

    def to_cells(values: Float[Array, "P K"]) -> Float[Array, "L max_lag"]:
        values = jnp.where(known.all() & is_usable(noise, length), values, jnp.nan)
        return jnp.where(tested, jnp.pad(values, ((context, 1), (0, num_lags - depth))), 0.0)

    cmi, sign, std_error = map(to_cells, reduce_particles(contrast, settings.reduction, vocab_size))
    return CMIResult(cmi, tested, sign, std_error)
