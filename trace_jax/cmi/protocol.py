"""What the estimators ask of a model. docs/own-model.md has a worked example."""

import dataclasses
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

type Params = Any
type Cache = Any
type Features = Any

type CausalModel = Callable[[Params, Int[Array, " L"]], Float[Array, "L V"]]
"""`(params, tokens) -> logits`, where `logits[t]` predicts `tokens[t + 1]` from `tokens[: t + 1]`."""


@runtime_checkable
class SharedPrefixModel(Protocol):
    """A model that can continue from any prefix of a sequence that it has already run.

    Features are what the output layer reads: an array, or a tree of arrays, with one row per token.
    """

    def prefill(self, params: Params, tokens: Int[Array, " L"]) -> tuple[Features, Cache]:
        """Runs the observed sequence once. The cache is any tree of arrays."""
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

    def prefill(self, params: Params, tokens: Int[Array, " L"]) -> tuple[Features, Cache]:
        return self.model(params, tokens), tokens

    def extend(self, params: Params, cache: Cache, start: Int[Array, ""], tokens: Int[Array, " K"]) -> Features:
        positions = start + jnp.arange(len(tokens))
        logits = self.model(params, cache.at[positions].set(tokens, mode="drop"))
        return jnp.take(logits, positions, axis=0, mode="clip")

    def readout(self, params: Params, features: Features) -> Float[Array, " V"]:
        return features


def with_shared_prefix(model: CausalModel | SharedPrefixModel) -> SharedPrefixModel:
    return model if isinstance(model, SharedPrefixModel) else Rerun(model)


@jax.jit(static_argnums=0)
def observed_logits(model: SharedPrefixModel, params: Params, tokens: Int[Array, " L"]) -> Float[Array, "L V"]:
    features, _ = model.prefill(params, tokens)
    return jax.vmap(lambda row: model.readout(params, row))(features)
