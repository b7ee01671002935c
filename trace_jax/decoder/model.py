"""A decoder in the Llama layout: RMSNorm, rotary positions, grouped-query attention and a gated MLP."""

import dataclasses
import math
from typing import cast, get_args

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from trace_jax.cmi.checks import check_choice, check_count
from trace_jax.cmi.precision import Precision, matrix_dtype, true_float32
from trace_jax.cmi.protocol import Params, check_one_sequence, observed_logits
from trace_jax.decoder.attention import KeysValues, attend_row, rotate
from trace_jax.decoder.lookups import lookup
from trace_jax.terminal.errors import InputError


@dataclasses.dataclass(frozen=True)
class Decoder:
    """The decoder's sizes, and the model itself: a causal function that is also a `SharedPrefixModel`.

    >>> decoder = Decoder(vocab_size=10, width=16, mlp_width=32)
    >>> decoder(decoder.init(jax.random.key(0)), jnp.array([3, 1, 4])).shape
    (3, 10)

    Attributes:
        num_kv_heads: how many groups the query heads form; a group shares its keys and values.
        window: how many tokens, itself included, a token attends to in each layer.
        head_width: by default `width / num_heads`.
        rope_factor: rotary waves longer than `rope_long_wavelength` are stretched by this factor. Those shorter
            than `rope_short_wavelength` are kept, and those between are blended, as in Llama 3.
        precision: the format of the matrix work. "auto" is bfloat16 on a recent GPU and float32 elsewhere.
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
    head_width: int | None = None
    rope_factor: float = 1.0
    rope_short_wavelength: float = 0.0
    rope_long_wavelength: float = 0.0
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.type is int:
                check_count(field.name, getattr(self, field.name), 0 if field.name == "num_layers" else 1)
        check_choice("precision", self.precision, get_args(Precision.__value__))
        if self.head_width is not None:
            check_count("head_width", self.head_width, 2)
            if self.head_width % 2:
                raise InputError(f"head_width ({self.head_width}) must be even, for the rotary positions.")
        elif self.width % (2 * self.num_heads):
            raise InputError(f"width ({self.width}) must be a multiple of twice num_heads ({self.num_heads}).")
        if self.num_heads % self.num_kv_heads:
            raise InputError(f"num_heads ({self.num_heads}) must be a multiple of num_kv_heads ({self.num_kv_heads}).")

    @property
    def reach(self) -> int:
        """How many earlier tokens can change a token's logits."""
        return self.num_layers * (self.window - 1)

    def trunk(self) -> nn.Module:
        return Trunk(self)

    @jax.jit(static_argnums=0)
    def init(self, key: PRNGKeyArray) -> Params:
        trunk_key, head_key = jax.random.split(key)
        return {
            "trunk": self.trunk().init(trunk_key, jnp.zeros(1, jnp.int32))["params"],
            "head": nn.initializers.lecun_normal()(head_key, (self.width, self.vocab_size), jnp.float32),
        }

    def __call__(self, params: Params, tokens: Int[Array, " L"]) -> Float[Array, "L V"]:
        return observed_logits(self, params, jnp.asarray(tokens))

    def prefill(self, params: Params, tokens: Int[Array, " L"]) -> tuple[Float[Array, "L D"], list[KeysValues]]:
        check_one_sequence(tokens)
        with true_float32():
            features, cache = self.trunk().apply({"params": params["trunk"]}, tokens)
        return features, cast(list[KeysValues], cache)

    def extend(
        self, params: Params, cache: list[KeysValues], start: Int[Array, ""], tokens: Int[Array, " K"]
    ) -> Float[Array, "K D"]:
        with true_float32():
            return self.trunk().apply({"params": params["trunk"]}, tokens, start, cache)[0]

    def readout(self, params: Params, features: Float[Array, " D"]) -> Float[Array, " V"]:
        dtype = matrix_dtype(self.precision)
        with true_float32():
            return jnp.matmul(features.astype(dtype), params["head"].astype(dtype), preferred_element_type=jnp.float32)


class Trunk(nn.Module):
    """Everything below the output layer. With a cache, the tokens follow its first `start` tokens."""

    sizes: Decoder

    @nn.compact
    def __call__(
        self, tokens: Int[Array, " T"], start: Int[Array, ""] | int = 0, cache: list[KeysValues] | None = None
    ) -> tuple[Float[Array, "T D"], list[KeysValues]]:
        sizes = self.sizes
        positions = start + jnp.arange(len(tokens))
        angles = positions.astype(jnp.float32)[:, None] * _rotary_frequencies(sizes)[None]
        x = embedded("embed", sizes.vocab_size, sizes.width, tokens)
        new_cache = []
        for layer in range(sizes.num_layers):
            x, own = Block(sizes, name=f"layer_{layer}")(x, positions, angles, cache[layer] if cache else None)
            new_cache.append(own)
        return nn.RMSNorm(sizes.norm_epsilon, name="norm")(x), new_cache


class Block(nn.Module):
    """The residual stream and the norms stay float32 at any precision."""

    sizes: Decoder

    @nn.compact
    def __call__(
        self, x: Float[Array, "T D"], positions: Int[Array, " T"], angles: Array, cache: KeysValues | None
    ) -> tuple[Float[Array, "T D"], KeysValues]:
        sizes, head_width = self.sizes, 2 * angles.shape[1]
        normed = nn.RMSNorm(sizes.norm_epsilon, name="attention_norm")(x)

        def linear(name: str, width: int, inputs: Array) -> Array:
            return nn.Dense(width, use_bias=False, dtype=matrix_dtype(sizes.precision), name=name)(inputs)

        def heads(name: str, count: int) -> Float[Array, "T H d"]:
            return linear(name, count * head_width, normed).reshape(len(x), count, head_width)

        queries = rotate(heads("query", sizes.num_heads), angles) * head_width**-0.5
        own = KeysValues(
            rotate(heads("key", sizes.num_kv_heads), angles), heads("value", sizes.num_kv_heads), positions
        )
        mixed = attend_row(queries, own, cache, sizes.window)
        x += linear("attention_out", sizes.width, mixed.reshape(len(x), -1)).astype(x.dtype)

        normed = nn.RMSNorm(sizes.norm_epsilon, name="mlp_norm")(x)
        gated = nn.silu(linear("gate", sizes.mlp_width, normed)) * linear("up", sizes.mlp_width, normed)
        return x + linear("down", sizes.width, gated).astype(x.dtype), own


def embedded(name: str, size: int, width: int, ids: Int[Array, " T"]) -> Float[Array, "T D"]:
    """From a table that belongs to the calling module. An id past its end gives NaN."""
    return lookup(nn.Embed(size, width, embedding_init=nn.initializers.normal(1.0), name=name).embedding, ids, "fill")


def _rotary_frequencies(sizes: Decoder) -> Float[Array, " d/2"]:
    half = (sizes.head_width or sizes.width // sizes.num_heads) // 2
    frequencies = sizes.rope_base ** (-jnp.arange(half, dtype=jnp.float32) / half)
    if sizes.rope_long_wavelength <= sizes.rope_short_wavelength:
        return frequencies / sizes.rope_factor
    slow, fast = 2 * math.pi / sizes.rope_long_wavelength, 2 * math.pi / sizes.rope_short_wavelength
    kept = jnp.clip((frequencies - slow) / (fast - slow), 0.0, 1.0)
    return frequencies * (kept + (1 - kept) / sizes.rope_factor)
