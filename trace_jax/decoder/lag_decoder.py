"""The decoder that `fit` trains: attention, and beside it three direct paths from the last few events.

    logits = attention(x) + bias + Σ_k gate[k] · table[x_{t-k}] + Σ_k rules[x_{t-k}, k] + MLP(x_{t-K}, …, x_{t-1})

The table is shared by all lags, so what is learned at lag 1 carries to the weaker, deeper ones. The rules belong to
one lag each and are sparse, so they fit any vocabulary.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from trace_jax.cmi.checks import check_count
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.lookups import add_at, lookup
from trace_jax.decoder.model import Decoder

BEFORE_START = -1
MLP_LAGS = 8
MLP_EMBEDDING_WIDTH = 16
NEVER = -50.0
VOCABULARY_AXES = {"head": (1,), "mlp_embedding": (0,), "rules": (0,), "table": (0, 1)}


class LagFeatures(NamedTuple):
    attended: Float[Array, "*T D"]
    recent: Int[Array, "*T K"]  # the token itself first


@dataclasses.dataclass(frozen=True)
class LagDecoder:
    """A causal function that is also a `SharedPrefixModel`. With fresh parameters it predicts its bias.

    >>> model = LagDecoder(Decoder(vocab_size=10, width=16, mlp_width=32))
    >>> model(model.init(jax.random.key(0)), jnp.array([3, 1, 4])).shape
    (3, 10)

    Attributes:
        num_lags: how many events back the direct paths see.
        num_rules: how many effects each cause may have a rule for, at each lag.
        has_table: whether there is a V × V table.
    """

    attention: Decoder
    num_lags: int = 8
    num_rules: int = 4
    mlp_width: int = 64
    has_table: bool = True

    def __post_init__(self) -> None:
        check_count("num_lags", self.num_lags, MLP_LAGS)
        check_count("num_rules", self.num_rules, 1)
        check_count("mlp_width", self.mlp_width, 1)

    @property
    def vocab_size(self) -> int:
        return self.attention.vocab_size

    @property
    def window(self) -> int:
        return self.attention.window

    @property
    def reach(self) -> int:
        return max(self.attention.reach, self.num_lags - 1)

    @jax.jit(static_argnums=0)
    def init(self, key: PRNGKeyArray) -> Params:
        """`fixed` is not trained: it names each rule's effect, or holds V for an unused rule."""
        size, inputs = self.vocab_size, MLP_LAGS * MLP_EMBEDDING_WIDTH
        shapes = {
            "trunk": jax.eval_shape(self.attention.init, key)["trunk"],
            "mlp_embedding": jax.ShapeDtypeStruct((size, MLP_EMBEDDING_WIDTH), jnp.float32),
            "mlp_hidden": jax.ShapeDtypeStruct((inputs, self.mlp_width), jnp.float32),
        }
        rules_shape = size, self.num_lags, self.num_rules
        params = _drawn(key, shapes) | {
            "head": jnp.zeros((self.attention.width + self.mlp_width, size), jnp.float32),
            "bias": jnp.zeros(size, jnp.float32),
            "rules": jnp.zeros(rules_shape, jnp.float32),
            "fixed": {"rule_effects": jnp.full(rules_shape, size, jnp.int32)},
        }
        if self.has_table:
            params["table"] = jnp.zeros((size, size), jnp.float32)
            params["gates"] = jnp.ones(self.num_lags, jnp.float32)
        return params

    @jax.jit(static_argnums=0)
    def __call__(self, params: Params, tokens: Int[Array, " L"]) -> Float[Array, "L V"]:
        features, _ = self.prefill(params, tokens := jnp.asarray(tokens))
        if not self.has_table or len(tokens) > 2 * self.window:
            return jax.vmap(lambda row: self.readout(params, row))(features)
        # Each token's row is fetched once and spread by a banded matrix, which trains far faster than K fetches.
        lags = jnp.arange(len(tokens))[:, None] - jnp.arange(len(tokens))[None]
        with true_float32():
            band = jax.nn.one_hot(lags, self.num_lags, dtype=jnp.float32) @ _gates(params)
            # The mask changes nothing, but under `vmap` it makes this a batched product, which needs no transposes.
            from_table = jnp.where(tokens[None] >= 0, band, 0.0) @ lookup(params["table"], tokens)
        return jax.vmap(lambda row, table: self._add_other_paths(params, row, table))(features, from_table)

    def prefill(self, params: Params, tokens: Int[Array, " L"]) -> tuple[LagFeatures, Any]:
        attended, cache = self.attention.prefill(params, tokens)
        history = jnp.pad(jnp.asarray(tokens, jnp.int32), (self.num_lags - 1, 0), constant_values=BEFORE_START)
        return LagFeatures(attended, self._recent(history)), (cache, history)

    def extend(self, params: Params, cache: Any, start: Int[Array, ""], tokens: Int[Array, " K"]) -> LagFeatures:
        before = jax.lax.dynamic_slice_in_dim(cache[1], start, self.num_lags - 1)
        attended = self.attention.extend(params, cache[0], start, tokens)
        return LagFeatures(attended, self._recent(jnp.concatenate([before, tokens])))

    def readout(self, params: Params, features: LagFeatures) -> Float[Array, " V"]:
        if not self.has_table:
            return self._add_other_paths(params, features, 0.0)
        gates, events = jnp.where(features.recent == BEFORE_START, 0.0, _gates(params)), features.recent.clip(0)
        from_table = sum(gates[lag] * lookup(params["table"], events[lag]) for lag in range(self.num_lags))
        return self._add_other_paths(params, features, from_table)

    def with_unknown_event(self, params: Params) -> tuple["LagDecoder", Params]:
        """Adds the id V for events that the model never saw. It is never predicted, and has no rules of its own."""

        def grown(array: Array, *axes: int, value: float = 0) -> Array:
            return jnp.pad(array, [(0, int(axis in axes)) for axis in range(array.ndim)], constant_values=value)

        embedding = params["trunk"]["embed"]["embedding"]
        wider = {name: grown(params[name], *axes) for name, axes in VOCABULARY_AXES.items() if name in params} | {
            "bias": grown(params["bias"], 0, value=NEVER),
            "trunk": params["trunk"] | {"embed": {"embedding": jnp.vstack([embedding, embedding.mean(axis=0)])}},
            "fixed": {"rule_effects": grown(params["fixed"]["rule_effects"], 0)},
        }
        attention = dataclasses.replace(self.attention, vocab_size=self.vocab_size + 1)
        return dataclasses.replace(self, attention=attention), params | wider

    def _add_other_paths(self, params: Params, features: LagFeatures, from_table: Array | float) -> Float[Array, " V"]:
        happened, events = (features.recent != BEFORE_START)[:, None], features.recent.clip(0)
        embedded = jnp.where(happened[:MLP_LAGS], lookup(params["mlp_embedding"], events[:MLP_LAGS]), 0.0)
        with true_float32():
            hidden = jax.nn.relu(embedded.ravel() @ params["mlp_hidden"])
            logits = jnp.concatenate([features.attended, hidden]) @ params["head"] + params["bias"] + from_table
        weights = jnp.where(happened, jax.vmap(lookup, (1, 0))(params["rules"], events), 0.0)
        effects = params["fixed"]["rule_effects"][events, jnp.arange(self.num_lags)]
        return add_at(logits, effects.ravel(), weights.ravel())

    def _recent(self, history: Int[Array, " T+K-1"]) -> Int[Array, "T K"]:
        return history[jnp.arange(self.num_lags - 1, len(history))[:, None] - jnp.arange(self.num_lags)[None]]


def only_for_types(updates: Params, trained: Bool[Array, " V"]) -> Params:
    """Zeroes every update that belongs to a type outside `trained`."""

    def masked(array: Array, *axes: int) -> Array:
        for axis in axes:
            array = jnp.where(jnp.expand_dims(trained, [i for i in range(array.ndim) if i != axis]), array, 0.0)
        return array

    own = {name: masked(updates[name], *axes) for name, axes in VOCABULARY_AXES.items() if name in updates}
    embed = {"embedding": masked(updates["trunk"]["embed"]["embedding"], 0)}
    return updates | own | {"bias": masked(updates["bias"], 0), "trunk": updates["trunk"] | {"embed": embed}}


def _drawn(key: PRNGKeyArray, shapes: Params) -> Params:
    """All the weights come from one draw, because each draw takes a third of a second to compile."""
    leaves, structure = jax.tree.flatten_with_path(shapes)
    ends = np.cumsum([leaf.size for _, leaf in leaves])
    draws = jnp.split(jax.random.normal(key, (ends[-1],), jnp.float32), ends[:-1])

    def start(name: str, draw: Array) -> Array:
        if name in ("scale", "bias"):
            return jnp.full_like(draw, name == "scale")
        return draw * {"embedding": 1.0, "mlp_embedding": 0.1}.get(name, len(draw) ** -0.5)

    pairs = zip(leaves, draws, strict=True)
    return jax.tree.unflatten(
        structure, [start(path[-1].key, draw.reshape(leaf.shape)) for (path, leaf), draw in pairs]
    )


def _gates(params: Params) -> Float[Array, " K"]:
    # Scaled to length 1, or training would escape the table's penalty by growing the gates.
    return params["gates"] / jnp.linalg.norm(params["gates"])
