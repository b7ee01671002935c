"""Opening a Hugging Face Llama folder as a `Decoder`, with neither PyTorch nor transformers."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from safetensors import SafetensorError, safe_open

from trace_jax.cmi.checks import check_count, check_ids
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.model import Decoder
from trace_jax.storage.files import read_json
from trace_jax.terminal.errors import InputError, MissingFileError

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"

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


def is_llama_folder(folder: str | os.PathLike[str]) -> bool:
    """Whether this is a Hugging Face folder. `load_llama` then opens it, or says why it is no supported Llama."""
    return (Path(folder) / CONFIG).is_file()


def load_llama(folder: str | os.PathLike[str]) -> tuple[Decoder, Params]:
    """Opens a `LlamaForCausalLM` saved as safetensors. The parameters become float32.

    A token attends to the last `max_position_embeddings` tokens, so the logits are those of transformers up to
    that length.
    """
    folder = Path(folder)
    with _named_errors(folder):
        config = read_json(folder / CONFIG)
        decoder = _decoder(config)
        tensors = dict(_read_tensors(folder))
        if config.get("tie_word_embeddings", False):
            tensors.setdefault(HEAD, tensors.get(EMBEDDING))
            tensors.setdefault(EMBEDDING, tensors[HEAD])
        shapes = jax.eval_shape(decoder.init, jax.random.key(0))
        params = jax.tree.map_with_path(lambda path, like: _take(tensors, path, like.shape), shapes)
        # Older releases of transformers stored the rotary frequencies, which follow from the config.
        if unused := [name for name in tensors if not name.endswith("rotary_emb.inv_freq")]:
            raise ValueError(f"its tensor {unused[0]} has no place in the Llama that {CONFIG} describes")
    return decoder, params


def noise_without_special_tokens(folder: str | os.PathLike[str], also: Iterable[int] = ()) -> Float[np.ndarray, " V"]:
    """Equal weights for `noise=`, but 0 for the ids in `also` and for those that the folder marks as special."""
    folder = Path(folder)
    with _named_errors(folder):
        config = read_json(folder / CONFIG)
        noise = np.ones(config["vocab_size"], np.float32)
        special = [token for token in _special_ids(folder, config) if token is not None and 0 <= token < len(noise)]
    extra = np.fromiter(also, int)
    check_ids(extra, len(noise), "also")
    noise[special], noise[extra] = 0, 0
    return noise


def stored_tensors(params: Params) -> dict[str, np.ndarray]:
    """A `Decoder`'s parameters as the state dict of a `LlamaForCausalLM` with untied embeddings."""
    named = ((_stored_name(path), np.asarray(leaf)) for path, leaf in jax.tree.leaves_with_path(params))
    return {name: _turned(name, tensor) for name, tensor in named}


def _special_ids(folder: Path, config: dict[str, Any]) -> Iterator[int | None]:
    for role in ("bos", "eos", "pad"):
        yield from np.ravel(config.get(f"{role}_token_id", [])).tolist()
    if (path := folder / "tokenizer_config.json").is_file():
        added = read_json(path).get("added_tokens_decoder", {})
        yield from (int(number) for number, token in added.items() if token.get("special"))
    if (path := folder / "tokenizer.json").is_file():
        yield from (token["id"] for token in read_json(path).get("added_tokens", []) if token.get("special"))


def _decoder(config: dict[str, Any]) -> Decoder:
    # transformers 5 has one `rope_parameters`. Before it there were `rope_scaling` and keys at the top.
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    settings = config | {"rope_type": rope.get("type", "default")} | rope
    if config.get("model_type") != "llama":
        raise ValueError(f"model_type is {config.get('model_type')!r}, and only 'llama' is supported")
    for name, values in SUPPORTED.items():
        if settings.get(name, values[0]) not in values:
            raise ValueError(f"{name} is {settings[name]!r}, and only {' or '.join(map(repr, values))} is supported")
    for name in ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size"):
        check_count(name, config[name], 1)
    window = config.get("max_position_embeddings", 2048)
    return Decoder(
        vocab_size=config["vocab_size"],
        width=config["hidden_size"],
        num_layers=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        num_kv_heads=config.get("num_key_value_heads") or config["num_attention_heads"],
        mlp_width=config["intermediate_size"],
        norm_epsilon=float(config.get("rms_norm_eps", 1e-6)),
        head_width=config.get("head_dim"),
        **_rotary_settings(settings, window),
    )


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


def _read_tensors(folder: Path) -> Iterator[tuple[str, np.ndarray | None]]:
    if (folder / WEIGHTS).is_file():
        files = [WEIGHTS]
    elif (folder / SHARD_INDEX).is_file():
        files = sorted(set(read_json(folder / SHARD_INDEX)["weight_map"].values()))
    else:
        raise FileNotFoundError(f"it has neither {WEIGHTS} nor {SHARD_INDEX}. Save it with safetensors")
    for name in files:
        if Path(name).name != name:
            raise ValueError(f"{SHARD_INDEX} names {name!r}, which is not a file of this folder")
        with safe_open(folder / name, framework="numpy") as file:
            for tensor in file.keys():  # noqa: SIM118
                if (dtype := file.get_slice(tensor).get_dtype()) not in ("BF16", "F16", "F32", "F64"):
                    raise ValueError(f"its tensor {tensor} has the dtype {dtype}, which is not supported")
                yield tensor, file.get_tensor(tensor)


def _take(tensors: dict[str, np.ndarray | None], path: tuple[Any, ...], shape: tuple[int, ...]) -> jax.Array:
    name = _stored_name(path)
    if (stored := tensors.pop(name, None)) is None:
        raise ValueError(f"its weights lack the tensor {name}")
    ours = _turned(name, stored)
    if ours.shape != shape:
        raise ValueError(f"its tensor {name} has the shape {stored.shape}, which does not fit {CONFIG}")
    return jax.device_put(np.ascontiguousarray(ours, np.float32))


def _turned(name: str, tensor: np.ndarray) -> np.ndarray:
    """PyTorch stores a linear layer as [outputs, inputs], and Flax the other way round."""
    return tensor if name == EMBEDDING else tensor.T


def _stored_name(path: tuple[Any, ...]) -> str:
    keys = [part.key for part in path]
    if keys[0] == "head":
        return HEAD
    if layer := re.fullmatch(r"layer_(\d+)", keys[1]):
        return f"model.layers.{layer[1]}.{LAYER_NAMES[keys[2]]}.weight"
    return EMBEDDING if keys[1] == "embed" else "model.norm.weight"


@contextmanager
def _named_errors(folder: Path) -> Iterator[None]:
    problem = f"The Hugging Face model in {folder} cannot be opened"
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError(f"{problem}: {error}.") from error
    except KeyError as error:
        raise InputError(f"{problem}: its settings lack {error}.") from error
    except (ValueError, TypeError, AttributeError, OSError, SafetensorError) as error:
        raise InputError(f"{problem}: {str(error).rstrip('.')}.") from error
