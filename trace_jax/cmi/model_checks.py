"""Whether a model is what the estimators take it for. One that is not gives plausible, wrong numbers."""

import functools
import re
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from trace_jax.cmi import checks
from trace_jax.cmi.bernoulli import RULED_OUT
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import (
    CausalModel,
    Features,
    Inputs,
    Params,
    Rerun,
    SharedPrefixModel,
    prefill,
    rows_at,
    with_shared_prefix,
)
from trace_jax.terminal.errors import InputError

NUM_CUTS = 16
# How many positions on either side of a cut are compared.
SPAN = 6
# The rounding that is allowed, as a share of the largest logit.
FULL_PRECISION, HALF_PRECISION = 2e-4, 5e-2


def check_model(
    model: CausalModel | SharedPrefixModel, params: Params, tokens: Int[ArrayLike, " L"], *, inputs: Inputs = None
) -> None:
    """Raises a `ValueError` if the model is not causal, or if its `extend` disagrees with its `prefill`.

    It replaces every token from some position on, for up to 16 positions. The predictions before it must stay, and
    `extend` must give those after it. Use parameters with which the tokens matter: a model of zeros passes.

    >>> check_model(lambda params, tokens: jax.nn.one_hot(tokens[::-1], 5), None, [0, 1, 2])
    Traceback (most recent call last):
    trace_jax.terminal.errors.InputError: The model is not causal: ...
    """
    model, tokens = with_shared_prefix(model), checks.as_tokens(tokens)
    if checks.is_traced(params, tokens, inputs) or len(tokens) < 2:
        raise InputError("check_model needs a sequence of two or more tokens, and must be called outside jit.")
    inputs = checks.as_inputs(inputs, len(tokens))
    vocab_size = checks.model_vocab_size(model, params, len(tokens), inputs)
    checks.check_ids(tokens, vocab_size)

    others = (tokens + np.random.default_rng(0).integers(1, max(vocab_size, 2), len(tokens))) % vocab_size
    spread = np.linspace(0, len(tokens) - 1, NUM_CUTS - 4).round()
    cuts = np.unique(np.clip([1, 2, 3, len(tokens) - 2, *spread], 0, len(tokens) - 1)).astype(np.int32)
    arguments = params, tokens.astype(np.int32), inputs, others.astype(np.int32), cuts
    lowered = _gaps.lower(model, *arguments)
    peeks, strays, scale = jax.device_get(lowered.compile()(*arguments))
    is_rounded = re.search(r"f16>|precision = \[(DEFAULT|HIGH)\b", lowered.as_text())
    tolerance = (HALF_PRECISION if is_rounded else FULL_PRECISION) * max(scale.max(), 1)

    if (peeks > tolerance).any():
        cut, step = np.unravel_index(peeks.argmax(), peeks.shape)
        raise InputError(
            f"The model is not causal: other tokens from position {cuts[cut]} on move the log-probabilities at "
            f"position {max(cuts[cut] - 1 - step, 0)} by {peeks.max():.2g}. logits[t] may depend only on "
            "tokens[: t + 1]: check the attention mask, and any padding, shift or norm along the sequence."
        )
    if (strays > tolerance).any():
        cut, step = np.argwhere(strays > tolerance)[0]
        raise InputError(
            f"The model's extend disagrees with its prefill: with start={cuts[cut]}, the log-probabilities of row "
            f"{step} are off by {strays[cut, step]:.2g}. Its first token stands at position start, after "
            "tokens[:start], and start + K may pass the sequence's end."
        )


def check_once(model: SharedPrefixModel, params: Params, tokens: Int[np.ndarray, " L"], inputs: Inputs) -> None:
    """Skips a model that has passed, unless on too few tokens to tell, and the library's own, which its tests cover."""
    is_ours = type(model).__module__.startswith("trace_jax.") and not isinstance(model, Rerun)
    passed = _passed_lengths(cast(Any, model))
    if not is_ours and min(len(tokens), SPAN) > max(passed):
        check_model(model, params, tokens, inputs=inputs)
        passed.append(len(tokens))


@functools.lru_cache(maxsize=1024)
def _passed_lengths(model: Any) -> list[int]:
    return [1]


@jax.jit(static_argnums=0)
def _gaps(
    model: SharedPrefixModel, params: Params, tokens: Array, inputs: Inputs, others: Array, cuts: Array
) -> tuple[Float[Array, "cuts SPAN"], Float[Array, "cuts SPAN"], Float[Array, " cuts"]]:
    """How far the predictions before each cut move, how far `extend` is off after it, and the largest logit."""
    steps = jnp.arange(min(SPAN, len(tokens) - 1))

    def logits(features: Features) -> Float[Array, "SPAN V"]:
        return jax.vmap(lambda row: model.readout(params, row))(features).astype(jnp.float32)

    def gap(one: Array, other: Array) -> Float[Array, " SPAN"]:
        one, other = (jnp.nan_to_num(jax.nn.log_softmax(side), nan=1.0).clip(-RULED_OUT) for side in (one, other))
        return jnp.abs(one - other).max(axis=1)

    def at_cut(cut: Array) -> tuple[Array, Array, Array]:
        altered = jnp.where(jnp.arange(len(tokens)) < cut, tokens, others)
        features, _ = prefill(model, params, altered, inputs)
        before, after = cut - 1 - steps, cut + steps
        expected = logits(rows_at(observed, before))
        peeks = jnp.where(before >= 0, gap(expected, logits(rows_at(features, before))), 0.0)
        scale = jnp.where(jnp.abs(expected) < RULED_OUT, jnp.abs(expected), 0.0).max()
        if isinstance(model, Rerun):
            return peeks, jnp.zeros_like(peeks), scale
        extended = logits(model.extend(params, cache, cut, rows_at(altered, after)))
        return peeks, jnp.where(after < len(tokens), gap(extended, logits(rows_at(features, after))), 0.0), scale

    with true_float32():
        observed, cache = prefill(model, params, tokens, inputs)
        return jax.lax.map(at_cut, cuts)
