"""Our decoder's twin in PyTorch and transformers, on the same kind of device."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import torch
import transformers

import trace_jax as tj
from speed.workload import Llama
from trace_jax.decoder.huggingface import stored_tensors
from trace_jax.terminal.errors import InputError


def torch_device() -> str:
    if jax.default_backend() == "cpu":
        return "cpu"
    if not torch.cuda.is_available():
        raise InputError(
            "JAX has an accelerator but PyTorch has none. Install its CUDA build, or set JAX_PLATFORMS=cpu."
        )
    return "cuda"


def fresh_twin(decoder: tj.Decoder) -> Any:
    """With the initial weights that transformers gives it."""
    config = transformers.LlamaConfig.from_dict(
        {
            "vocab_size": decoder.vocab_size,
            "hidden_size": decoder.width,
            "intermediate_size": decoder.mlp_width,
            "num_hidden_layers": decoder.num_layers,
            "num_attention_heads": decoder.num_heads,
            "num_key_value_heads": decoder.num_kv_heads,
            "head_dim": decoder.head_width or decoder.width // decoder.num_heads,
            "rms_norm_eps": decoder.norm_epsilon,
            "rope_parameters": {"rope_type": "default", "rope_theta": decoder.rope_base},
            "use_cache": False,
        }
    )
    torch.manual_seed(0)
    model: Any = transformers.LlamaForCausalLM(config)
    return model.to(torch_device())


def twin(llama: Llama) -> Any:
    """With our weights, in our number format."""
    if type(llama.decoder) is not tj.Decoder or llama.decoder.rope_factor != 1:
        raise InputError("The peer is compared on plain Llamas alone, and this model is not one.")
    model = fresh_twin(llama.decoder)
    model.load_state_dict({name: torch.tensor(tensor) for name, tensor in stored_tensors(llama.params).items()})
    return model.to(getattr(torch, llama.decoder.precision)).eval()


def on_each(call: Callable[[Any], Any], sequences: np.ndarray) -> np.ndarray:
    """Calls PyTorch once for each sequence, and waits for the results."""
    # The peer makes some masks on the default device.
    with torch.inference_mode(), torch.device(torch_device()):
        return np.array([call(tokens).float().cpu().numpy() for tokens in torch.tensor(sequences)])
