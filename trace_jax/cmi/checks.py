"""Checks of the estimators' arguments. Under `jit` a bad id never raises, so ids are checked on the host."""

import numbers
from collections.abc import Hashable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from trace_jax.cmi.protocol import Params, SharedPrefixModel, observed_logits
from trace_jax.terminal.errors import InputError


def is_traced(*values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def check_count(name: str, value: Any, minimum: int) -> None:
    if is_traced(value):
        raise InputError(f"{name} sets an array's shape, so it cannot be traced: mark it static in your jit.")
    if not isinstance(value, numbers.Integral) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, but is {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, but is {value!r}.")


def check_threshold(threshold: Any) -> None:
    if threshold is None:
        return
    if np.ndim(threshold) or np.asarray(threshold).dtype.kind not in "iuf" or not 0 <= threshold < np.inf:
        raise InputError(f"threshold must be one number of nats, finite and not negative, but is {threshold!r}.")


def as_tokens(tokens: Any, name: str = "tokens") -> Any:
    """Returns one sequence as an array, after checking its shape and type."""
    if not isinstance(tokens, np.ndarray):
        try:
            tokens = jnp.asarray(tokens) if is_traced(tokens) else np.asarray(tokens)
        except ValueError as error:
            raise InputError(f"{name} must be one sequence, of shape [L], but is a ragged list.") from error
    if tokens.ndim != 1:
        raise InputError(
            f"{name} must be one sequence, of shape [L], but has shape {tokens.shape}. "
            "score_sequences takes a list of sequences; staircase_cmi and atomic_cmi take one."
        )
    if tokens.size and tokens.dtype.kind not in "iu":
        raise InputError(f"{name} must hold integer event ids, but has dtype {tokens.dtype}.")
    return tokens


def check_ids(tokens: np.ndarray, vocab_size: int, name: str = "tokens") -> None:
    outside = np.flatnonzero((tokens < 0) | (tokens >= vocab_size))
    if outside.size:
        raise InputError(
            f"{name} has the id {tokens[outside[0]]} at position {outside[0]}, outside the model's vocabulary "
            f"of {vocab_size} event types (ids 0 to {vocab_size - 1})."
        )


def as_sequences(sequences: Iterable[Any]) -> list[np.ndarray]:
    if isinstance(sequences, jax.core.Tracer):
        raise InputError("This function loops on the host. Inside jit or vmap, use staircase_cmi or atomic_cmi.")
    # One transfer, because taking a device array apart row by row is slow.
    rows = np.asarray(sequences) if isinstance(sequences, jax.Array) else sequences
    return [as_tokens(sequence, f"sequence {index}") for index, sequence in enumerate(rows)]


def check_all_ids(sequences: list[np.ndarray], vocab_size: int) -> None:
    # One pass over all ids, because a million short sequences are slow to check one by one.
    ids = np.concatenate([np.zeros(1), *sequences], dtype=np.int64, casting="unsafe")
    if ids.min() < 0 or ids.max() >= vocab_size:
        for index, tokens in enumerate(sequences):
            check_ids(tokens, vocab_size, f"sequence {index}")


def check_length(length: Any, padded_length: int) -> None:
    if np.ndim(length) != 0 or not np.issubdtype(jnp.result_type(length), np.integer):
        raise InputError(f"length must be one whole number, but is {length!r}.")
    if not is_traced(length) and not 0 <= length <= padded_length:
        raise InputError(f"length must lie between 0 and the {padded_length} tokens given, but is {length}.")


def as_noise(noise: Any, vocab_size: int) -> jax.Array | None:
    if noise is None:
        return None
    if np.shape(noise) != (vocab_size,):
        raise InputError(f"noise needs one weight per event type, shape ({vocab_size},), not {np.shape(noise)}.")
    if not is_traced(noise):
        weights = np.asarray(noise)
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise InputError("noise must hold probabilities, not logits: finite, not negative and not all 0.")
    return jnp.asarray(noise, jnp.float32)


def model_vocab_size(model: SharedPrefixModel, params: Params, length: int) -> int:
    """Reads the vocabulary's size from the shape of the logits. The trace is cached, and nothing runs."""
    if not isinstance(getattr(model, "model", model), Hashable):
        raise InputError("model is a static argument of jit, so it must be hashable: wrap it in a function.")
    logits = observed_logits.eval_shape(model, params, jax.ShapeDtypeStruct((length,), jnp.int32))
    shape = jax.tree.map(np.shape, logits)
    if not isinstance(logits, jax.ShapeDtypeStruct) or len(shape) != 2 or shape[0] != length:
        raise InputError(f"model must map {length} tokens to logits of shape [{length}, V], but gives {shape}.")
    return int(shape[1])
