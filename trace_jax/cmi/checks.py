"""Checks of the estimators' arguments. Under `jit` a bad id never raises, so ids are checked on the host."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from trace_jax.cmi.protocol import Inputs, Params, SharedPrefixModel, observed_logits
from trace_jax.terminal.errors import InputError, TraceError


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


def as_inputs(inputs: Any, length: int, name: str = "inputs") -> Inputs:
    """A tree of arrays with one row per token. A list of numbers is one array."""

    def as_rows(leaf: Any) -> Any:
        rows = jnp.asarray(leaf) if is_traced(leaf) else np.asarray(leaf)
        if rows.shape[:1] != (length,) or (not jnp.issubdtype(rows.dtype, jnp.number) and rows.dtype != bool):
            raise InputError(
                f"{name} must hold numbers in a row for each of {length} tokens, not {rows.dtype}{list(rows.shape)}."
            )
        return rows

    return jax.tree.map(as_rows, inputs, is_leaf=lambda node: isinstance(node, list))


def joined_inputs(inputs: Iterable[Any] | None, lengths: np.ndarray) -> Inputs:
    """The inputs of all the sequences, end to end."""
    if inputs is None:
        return None
    each = [] if isinstance(inputs, Mapping) else list(np.asarray(inputs) if isinstance(inputs, jax.Array) else inputs)
    if len(each) != len(lengths):
        raise InputError(f"inputs must be a list with one entry for each of the {len(lengths)} sequences.")
    trees = [as_inputs(tree, lengths[index], f"The inputs of sequence {index}") for index, tree in enumerate(each)]
    try:
        # An empty list has no dtype of its own to give.
        kept = [tree for tree, length in zip(trees, lengths, strict=True) if length] or trees
        return jax.tree.map(lambda *leaves: np.concatenate(leaves), *kept)
    except ValueError as error:
        raise InputError("The inputs of all sequences must have the same structure and the same row shapes.") from error


def model_vocab_size(model: SharedPrefixModel, params: Params, length: int, inputs: Inputs = None) -> int:
    """Reads the vocabulary's size from the shape of the logits. The trace is cached, and nothing runs."""
    for path, leaf in jax.tree.leaves_with_path(params):
        if not (hasattr(leaf, "dtype") or isinstance(leaf, numbers.Number)):
            raise InputError(
                f"params must be a tree of arrays, but params{jax.tree_util.keystr(path)} is a {type(leaf).__name__}. "
                "For an Equinox module, pass the arrays that eqx.partition(module, eqx.is_array) gives."
            )
    rows = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((length, *leaf.shape[1:]), leaf.dtype), inputs)
    try:
        logits = observed_logits.eval_shape(model, params, jax.ShapeDtypeStruct((length,), jnp.int32), rows)
    except TraceError:
        raise
    except Exception as error:
        call = "(params, tokens)" if inputs is None else "(params, tokens, inputs)"
        raise InputError(f"The model fails when it is given {call} with {length} tokens: {error!r:.300}") from error
    shape = jax.tree.map(np.shape, logits)
    if not isinstance(logits, jax.ShapeDtypeStruct) or len(shape) != 2 or shape[0] != length:
        raise InputError(f"model must map {length} tokens to logits of shape [{length}, V], but gives {shape}.")
    return int(shape[1])
