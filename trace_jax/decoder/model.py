"""A decoder in the Llama layout: RMSNorm, rotary positions, grouped-query attention and a gated MLP."""

import dataclasses
import functools
from typing import cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.checks import check_count
from trace_jax.cmi.protocol import Params, observed_logits
from trace_jax.decoder.attention import KeysValues, attend, attend_sequence, rotate
from trace_jax.errors import InputError

Linear = functools.partial(nn.Dense, use_bias=False)


@dataclasses.dataclass(frozen=True)
class Decoder:
    """The decoder's sizes, and the model itself: a causal function that is also a `SharedPrefixModel`.

    >>> decoder = Decoder(vocab_size=10, width=16, mlp_width=32)
    >>> decoder(decoder.init(jax.random.key(0)), jnp.array([3, 1, 4])).shape
    (3, 10)

    Attributes:
        num_kv_heads: how many groups the query heads form; a group shares its keys and values.
        window: how many tokens, itself included, a token attends to in each layer.
    """

    vocab_size: int
    width: int = 128
    num_layers: int = 2
    num_heads: int = 4
    num_kv_heads: int = 2
    mlp_width: int = 256
    window: int = 64
    rope_base: float = 10_000.0
    norm_epsilon: float = 1e-6

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.type is int:
                check_count(field.name, getattr(self, field.name), 1)
        if self.width % (2 * self.num_heads):
            raise InputError(f"width ({self.width}) must be a multiple of twice num_heads ({self.num_heads}).")
        if self.num_heads % self.num_kv_heads:
            raise InputError(f"num_heads ({self.num_heads}) must be a multiple of num_kv_heads ({self.num_kv_heads}).")

    @jax.jit(static_argnums=0)
    def init(self, key: PRNGKeyArray) -> Params:
        trunk_key, head_key = jax.random.split(key)
        return {
            "trunk": Trunk(self).init(trunk_key, jnp.zeros(1, jnp.int32))["params"],
            "head": nn.initializers.lecun_normal()(head_key, (self.width, self.vocab_size), jnp.float32),
        }

    def __call__(self, params: Params, tokens: Int[Array, " L"]) -> Float[Array, "L V"]:
        return observed_logits(self, params, tokens)

    def prefill(self, params: Params, tokens: Int[Array, " L"]) -> tuple[Float[Array, "L D"], list[KeysValues]]:
        features, cache = Trunk(self).apply({"params": params["trunk"]}, tokens)
        return features, cast(list[KeysValues], cache)

    def extend(
        self, params: Params, cache: list[KeysValues], start: Int[Array, ""], tokens: Int[Array, " K"]
    ) -> Float[Array, "K D"]:
        return Trunk(self).apply({"params": params["trunk"]}, tokens, start, cache)[0]

    def readout(self, params: Params, features: Float[Array, " D"]) -> Float[Array, " V"]:
        return features @ params["head"]


class Trunk(nn.Module):
    """Everything below the output layer. With a cache, the tokens follow its first `start` tokens."""

    sizes: Decoder

    @nn.compact
    def __call__(
        self, tokens: Int[Array, " T"], start: Int[Array, ""] | int = 0, cache: list[KeysValues] | None = None
    ) -> tuple[Float[Array, "T D"], list[KeysValues]]:
        sizes = self.sizes
        positions = start + jnp.arange(len(tokens))
        x = nn.Embed(sizes.vocab_size, sizes.width, embedding_init=nn.initializers.normal(1.0), name="embed")(tokens)
        new_cache = []
        for layer in range(sizes.num_layers):
            x, own = Block(sizes, name=f"layer_{layer}")(x, positions, cache[layer] if cache else None)
            new_cache.append(own)
        return nn.RMSNorm(sizes.norm_epsilon, name="norm")(x), new_cache


class Block(nn.Module):
    sizes: Decoder

    @nn.compact
    def __call__(
        self, x: Float[Array, "T D"], positions: Int[Array, " T"], cache: KeysValues | None
    ) -> tuple[Float[Array, "T D"], KeysValues]:
        sizes = self.sizes
        normed = nn.RMSNorm(sizes.norm_epsilon, name="attention_norm")(x)

        def heads(name: str, count: int) -> Float[Array, "T H d"]:
            return Linear(count * sizes.width // sizes.num_heads, name=name)(normed).reshape(len(x), count, -1)

        queries = rotate(heads("query", sizes.num_heads), positions, sizes.rope_base)
        keys = rotate(heads("key", sizes.num_kv_heads), positions, sizes.rope_base)
        own = KeysValues(keys, heads("value", sizes.num_kv_heads), positions)
        if cache is None:
            mixed = attend_sequence(queries, own, sizes.window)
        else:
            mixed = attend(queries, own, cache, sizes.window)
        x += Linear(sizes.width, name="attention_out")(mixed.reshape(x.shape))

        normed = nn.RMSNorm(sizes.norm_epsilon, name="mlp_norm")(x)
        gated = nn.silu(Linear(sizes.mlp_width, name="gate")(normed)) * Linear(sizes.mlp_width, name="up")(normed)
        return x + Linear(sizes.width, name="down")(gated), own
