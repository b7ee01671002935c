"""What a GPT-2's config and tensors are called."""

import re
from typing import Any

import numpy as np

from trace_jax.decoder.gpt2 import GPT2

SIZES = ("vocab_size", "n_embd", "n_layer", "n_head", "n_positions")
# The first value is what a missing key means.
SUPPORTED: dict[str, tuple[Any, ...]] = {
    "activation_function": ("gelu_new", "gelu_pytorch_tanh", "gelu_fast"),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "add_cross_attention": (False,),
    "quantization_config": (None,),
}
MODULE_NAMES = {
    "embed": "wte",
    "positions": "wpe",
    "norm": "ln_f",
    "attention_norm": "ln_1",
    "attention_in": "attn.c_attn",
    "attention_out": "attn.c_proj",
    "mlp_norm": "ln_2",
    "up": "mlp.c_fc",
    "down": "mlp.c_proj",
}
EMBEDDING, HEAD = "wte.weight", "lm_head.weight"
IS_TIED = True
# Some folders put this before each name but the head's.
PREFIX = "transformer."
# The causal mask, which older releases of transformers stored.
DERIVED = (".attn.bias", ".attn.masked_bias")


def settings_of(config: dict[str, Any]) -> dict[str, Any]:
    return config


def decoder_of(settings: dict[str, Any]) -> GPT2:
    return GPT2(
        vocab_size=settings["vocab_size"],
        width=settings["n_embd"],
        num_layers=settings["n_layer"],
        num_heads=settings["n_head"],
        num_kv_heads=settings["n_head"],
        mlp_width=settings.get("n_inner") or 4 * settings["n_embd"],
        window=settings["n_positions"],
        norm_epsilon=float(settings.get("layer_norm_epsilon", 1e-5)),
    )


def stored_name(keys: list[str]) -> str:
    if keys[0] == "head":
        return HEAD
    layer = re.fullmatch(r"layer_(\d+)", keys[1])
    module = f"h.{layer[1]}.{MODULE_NAMES[keys[2]]}" if layer else MODULE_NAMES[keys[1]]
    return f"{module}.{'bias' if keys[-1] == 'bias' else 'weight'}"


def turned(name: str, tensor: np.ndarray) -> np.ndarray:
    """GPT-2 stores its layers as Flax does, but for the head."""
    return tensor.T if name == HEAD else tensor
