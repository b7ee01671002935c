"""What the estimators ask of a model. docs/own-model.md has a worked example."""

import dataclasses
import difflib
from collections.abc import Callable
from typing import Any, Protocol, cast, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from trace_jax.terminal.errors import InputError

METHODS = ("prefill", "extend", "readout")

type Params = Any
type Cache = Any
type Features = Any
type Inputs = Any
"""What else is known of each event: an array or a tree of arrays, with one row per token; or None."""

type CausalModel = Callable[..., Float[Array, "L V"]]
"""`(params, tokens) -> logits`, where `logits[t]` predicts `tokens[t + 1]` from `tokens[: t + 1]`.

Where the caller gives `inputs`, they are a third argument.
"""


@runtime_checkable
class SharedPrefixModel(Protocol):
    """A model that can continue from any prefix of a sequence that it has already run.

    Features are what the output layer reads: an array, or a tree of arrays, with one row per token.
    """

    def prefill(self, params: Params, tokens: Int[Array, " L"]) -> tuple[Features, Cache]:
        """Runs the observed sequence once. The cache is any tree of arrays.

        Where the caller gives `inputs`, they are a third argument. The cache keeps what `extend` needs of them.
        """
        ...

    def extend(self, params: Params, cache: Cache, start: Int[Array, ""], tokens: Int[Array, " K"]) -> Features:
        """Returns the features of `tokens` when they follow the first `start` observed tokens.

        `start + K` may pass the sequence's end. Those rows are ignored, but must not change earlier ones.
        """
        ...

    def readout(self, params: Params, features: Features) -> Float[Array, " V"]:
        """Turns one token's features into the logits of the next token."""
        ...


@dataclasses.dataclass(frozen=True)
class Rerun:
    """The simple path: gives a plain causal function the protocol by running it on whole sequences."""

    model: CausalModel

    def prefill(self, params: Params, tokens: Int[Array, " L"], *inputs: Inputs) -> tuple[Features, Cache]:
        return self.model(params, tokens, *inputs), (tokens, inputs)

    def extend(self, params: Params, cache: Cache, start: Int[Array, ""], tokens: Int[Array, " K"]) -> Features:
        (observed, inputs), positions = cache, start + jnp.arange(len(tokens))
        return rows_at(self.model(params, observed.at[positions].set(tokens, mode="drop"), *inputs), positions)

    def readout(self, params: Params, features: Features) -> Float[Array, " V"]:
        return features


def with_shared_prefix(model: CausalModel | SharedPrefixModel) -> SharedPrefixModel:
    try:
        hash(model)
    except TypeError:
        raise InputError(
            "model is a static argument of jit, so it must be hashable and hold no arrays. Pass a function "
            "(params, tokens), with the arrays in params. For an Equinox module, eqx.partition gives both."
        ) from None
    missing = [name for name in METHODS if not hasattr(model, name)]
    if not missing:
        return cast(SharedPrefixModel, model)
    # A function with two of the three methods was meant for the fast path.
    if callable(model) and len(missing) > 1:
        return Rerun(model)
    near = [found for name in missing for found in difflib.get_close_matches(name, dir(model), 1)]
    raise InputError(
        f"model must be a function (params, tokens), or have the methods {', '.join(METHODS)}, but this "
        f"{type(model).__name__} has no {' or '.join(missing)}." + "".join(f" Is {name} misspelt?" for name in near)
    )


def prefill(model: Any, params: Params, tokens: Int[Array, " L"], inputs: Inputs) -> tuple[Features, Cache]:
    return model.prefill(params, tokens) if inputs is None else model.prefill(params, tokens, inputs)


def check_one_sequence(tokens: Any) -> None:
    if len(shape := np.shape(tokens)) != 1:
        raise InputError(f"The model takes one sequence, of shape [L], not {shape}. For a batch, use jax.vmap.")


def rows_at(tree: Any, positions: Int[Array, "..."]) -> Any:
    """Those rows of each array. A position outside gives the nearest row."""
    return jax.tree.map(lambda leaf: jnp.take(leaf, positions, axis=0, mode="clip"), tree)


@jax.jit(static_argnums=0)
def observed_logits(
    model: SharedPrefixModel, params: Params, tokens: Int[Array, " L"], inputs: Inputs = None
) -> Float[Array, "L V"]:
    check_one_sequence(tokens)
    features, _ = prefill(model, params, tokens, inputs)
    return jax.vmap(lambda row: model.readout(params, row))(features)
