"""A decoder in the GPT-2 layout: LayerNorm, learned positions, biases and a GELU MLP."""

import dataclasses

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from trace_jax.cmi.precision import matrix_dtype
from trace_jax.decoder.attention import KeysValues, attend_row
from trace_jax.decoder.model import Decoder, embedded
from trace_jax.terminal.errors import InputError


@dataclasses.dataclass(frozen=True)
class GPT2(Decoder):
    """It has a learned vector for each of `window` positions, so no sequence may be longer."""

    @property
    def max_length(self) -> int:
        return self.window

    def trunk(self) -> nn.Module:
        return GPT2Trunk(self)


class GPT2Trunk(nn.Module):
    sizes: GPT2

    @nn.compact
    def __call__(
        self, tokens: Int[Array, " T"], start: Int[Array, ""] | int = 0, cache: list[KeysValues] | None = None
    ) -> tuple[Float[Array, "T D"], list[KeysValues]]:
        sizes = self.sizes
        if len(tokens) > sizes.max_length:
            raise InputError(f"This GPT-2 takes up to {sizes.max_length} tokens, not {len(tokens)}. Cut the sequence.")
        positions = start + jnp.arange(len(tokens))
        x = embedded("embed", sizes.vocab_size, sizes.width, tokens)
        x += embedded("positions", sizes.window, sizes.width, jnp.minimum(positions, sizes.window - 1))
        new_cache = []
        for layer in range(sizes.num_layers):
            x, own = GPT2Block(sizes, name=f"layer_{layer}")(x, positions, cache[layer] if cache else None)
            new_cache.append(own)
        return _normed("norm", sizes, x), new_cache


class GPT2Block(nn.Module):
    sizes: GPT2

    @nn.compact
    def __call__(
        self, x: Float[Array, "T D"], positions: Int[Array, " T"], cache: KeysValues | None
    ) -> tuple[Float[Array, "T D"], KeysValues]:
        sizes = self.sizes

        def linear(name: str, width: int, inputs: Array) -> Array:
            return nn.Dense(width, dtype=matrix_dtype(sizes.precision), name=name)(inputs)

        joined = linear("attention_in", 3 * sizes.width, _normed("attention_norm", sizes, x))
        queries, keys, values = jnp.unstack(joined.reshape(len(x), 3, sizes.num_heads, -1), axis=1)
        own = KeysValues(keys, values, positions)
        mixed = attend_row(queries * queries.shape[-1] ** -0.5, own, cache, sizes.window)
        x += linear("attention_out", sizes.width, mixed.reshape(len(x), -1)).astype(x.dtype)
        hidden = nn.gelu(linear("up", sizes.mlp_width, _normed("mlp_norm", sizes, x)), approximate=True)
        return x + linear("down", sizes.width, hidden).astype(x.dtype), own


def _normed(name: str, sizes: GPT2, x: Float[Array, "T D"]) -> Float[Array, "T D"]:
    return nn.LayerNorm(sizes.norm_epsilon, use_fast_variance=False, name=name)(x)
