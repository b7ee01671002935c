"""What a Llama's config and tensors are called."""

import re
from typing import Any

import jax
import numpy as np

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.model import Decoder

SIZES = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
# The first value is what a missing key means.
SUPPORTED: dict[str, tuple[Any, ...]] = {
    "hidden_act": ("silu", "swish"),
    "attention_bias": (False,),
    "mlp_bias": (False,),
    "sliding_window": (None,),
    "quantization_config": (None,),
    "rope_interleaved": (False,),
    "partial_rotary_factor": (1.0, None),
    "rope_type": ("default", "linear", "llama3"),
}
LAYER_NAMES = {
    "attention_norm": "input_layernorm",
    "query": "self_attn.q_proj",
    "key": "self_attn.k_proj",
    "value": "self_attn.v_proj",
    "attention_out": "self_attn.o_proj",
    "mlp_norm": "post_attention_layernorm",
    "gate": "mlp.gate_proj",
    "up": "mlp.up_proj",
    "down": "mlp.down_proj",
}
EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
IS_TIED = False
PREFIX = ""
# The rotary frequencies, which older releases of transformers stored.
DERIVED = ("rotary_emb.inv_freq",)


def settings_of(config: dict[str, Any]) -> dict[str, Any]:
    # transformers 5 has one `rope_parameters`. Before it there were `rope_scaling` and keys at the top.
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    return config | {"rope_type": rope.get("type", "default")} | rope


def decoder_of(settings: dict[str, Any]) -> Decoder:
    """A token attends to the last `max_position_embeddings`, so up to that length the logits are transformers' own."""
    window = settings.get("max_position_embeddings", 2048)
    return Decoder(
        vocab_size=settings["vocab_size"],
        width=settings["hidden_size"],
        num_layers=settings["num_hidden_layers"],
        num_heads=settings["num_attention_heads"],
        num_kv_heads=settings.get("num_key_value_heads") or settings["num_attention_heads"],
        mlp_width=settings["intermediate_size"],
        norm_epsilon=float(settings.get("rms_norm_eps", 1e-6)),
        head_width=settings.get("head_dim"),
        **_rotary_settings(settings, window),
    )


def stored_name(keys: list[str]) -> str:
    if keys[0] == "head":
        return HEAD
    if layer := re.fullmatch(r"layer_(\d+)", keys[1]):
        return f"model.layers.{layer[1]}.{LAYER_NAMES[keys[2]]}.weight"
    return EMBEDDING if keys[1] == "embed" else "model.norm.weight"


def turned(name: str, tensor: np.ndarray) -> np.ndarray:
    """PyTorch stores a linear layer as [outputs, inputs], and Flax the other way round."""
    return tensor if name == EMBEDDING else tensor.T


def stored_tensors(params: Params) -> dict[str, np.ndarray]:
    """A `Decoder`'s parameters as the state dict of a `LlamaForCausalLM` with untied embeddings."""
    named = (
        (stored_name([part.key for part in path]), np.asarray(leaf)) for path, leaf in jax.tree.leaves_with_path(params)
    )
    return {name: turned(name, tensor) for name, tensor in named}


def _rotary_settings(settings: dict[str, Any], window: int) -> dict[str, Any]:
    rotary = {"window": window, "rope_base": float(settings.get("rope_theta", 10_000))}
    if settings["rope_type"] != "default":
        rotary["rope_factor"] = float(settings["factor"])
    if settings["rope_type"] == "linear":
        # With linear scaling, `max_position_embeddings` may be the length before it.
        rotary["window"] = int(window * max(settings["factor"], 1))
    if settings["rope_type"] == "llama3":
        original = settings.get("original_max_position_embeddings", window)
        if not 0 < settings["low_freq_factor"] < settings["high_freq_factor"]:
            raise ValueError("low_freq_factor must lie between 0 and high_freq_factor")
        rotary["rope_short_wavelength"] = original / settings["high_freq_factor"]
        rotary["rope_long_wavelength"] = original / settings["low_freq_factor"]
    return rotary
