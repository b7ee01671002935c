"""The fast path for a model that carries a state from one event to the next."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from trace_jax.cmi.protocol import Cache, Inputs, Params, observed_logits, rows_at

type State = Any


@dataclasses.dataclass(frozen=True)
class Recurrent:
    """A causal function that is also a `SharedPrefixModel`. A token's features are the state after it."""

    init: Callable[[Params], State]
    step: Callable[..., State]
    logits: Callable[[Params, State], Float[Array, " V"]]

    def __call__(self, params: Params, tokens: Int[Array, " L"], inputs: Inputs = None) -> Float[Array, "L V"]:
        return observed_logits(self, params, jnp.asarray(tokens), inputs)

    def prefill(self, params: Params, tokens: Int[Array, " L"], *inputs: Inputs) -> tuple[State, Cache]:
        # This changes no value, but inside `shard_map` it marks the state as varying, which `scan` asks for.
        first = jax.tree.map(lambda leaf: jnp.where(tokens[0] < 0, leaf, leaf), self.init(params))
        before, after = self._run(params, first, tokens, inputs)
        return after, (before, inputs)

    def extend(self, params: Params, cache: Cache, start: Int[Array, ""], tokens: Int[Array, " K"]) -> State:
        before, inputs = cache
        return self._run(params, rows_at(before, start), tokens, rows_at(inputs, start + jnp.arange(len(tokens))))[1]

    def readout(self, params: Params, features: State) -> Float[Array, " V"]:
        return self.logits(params, features)

    def _run(self, params: Params, first: State, tokens: Array, inputs: tuple[Inputs, ...]) -> tuple[State, State]:
        """The states before and after each token."""

        def advance(state: State, event: tuple[Any, ...]) -> tuple[State, tuple[State, State]]:
            after = self.step(params, state, *event)
            return after, (state, after)

        return jax.lax.scan(advance, first, (tokens, *inputs))[1]


def recurrent(
    init: Callable[[Params], State],
    step: Callable[..., State],
    readout: Callable[[Params, State], Float[Array, " V"]],
) -> Recurrent:
    """Makes a model of an RNN or a state-space model. Each counterfactual starts from a state of the observed run.

    >>> model = recurrent(
    ...     init=lambda decay: jnp.zeros(5),
    ...     step=lambda decay, counts, token: decay * counts + jax.nn.one_hot(token, 5),
    ...     readout=lambda decay, counts: counts,
    ... )
    >>> model(0.5, [3, 1])[-1].tolist()
    [0.0, 1.0, 0.0, 0.5, 0.0]

    Args:
        init: `params -> state`, before any event. A state is any tree of arrays.
        step: `(params, state, token) -> state`. With `inputs`, it gets that event's row of them as a fourth argument.
        readout: `(params, state) -> logits[V]` of the next event.
    """
    return Recurrent(init, step, readout)
