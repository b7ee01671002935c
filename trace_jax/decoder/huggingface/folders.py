"""Reading a Hugging Face folder, whichever layout its model has."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from safetensors import SafetensorError, safe_open

from trace_jax.cmi.checks import check_count, check_ids
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.huggingface import gpt2, llama
from trace_jax.decoder.huggingface.hub import Source, local_folder
from trace_jax.decoder.model import Decoder
from trace_jax.storage.files import read_json
from trace_jax.terminal.errors import InputError, MissingFileError

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
LAYOUTS = {"llama": llama, "gpt2": gpt2}


def is_huggingface_folder(folder: Source) -> bool:
    """If it is one, `load_huggingface` opens it, or says why its model is not supported."""
    return (Path(folder) / CONFIG).is_file()


def load_huggingface(source: Source) -> tuple[Decoder, Params]:
    """Opens a `LlamaForCausalLM` or a `GPT2LMHeadModel` saved as safetensors. The parameters become float32."""
    # The config comes first, so that no weights are fetched for a model that is refused.
    folder = local_folder(source, CONFIG)
    with _named_errors(source):
        config = read_json(folder / CONFIG)
        layout, decoder = _described(config)
    folder = local_folder(source, CONFIG, WEIGHTS, SHARD_INDEX, "model-*.safetensors")
    with _named_errors(source):
        tensors = dict(_read_tensors(folder, layout))
        if config.get("tie_word_embeddings", layout.IS_TIED):
            tensors.setdefault(layout.HEAD, tensors.get(layout.EMBEDDING))
            tensors.setdefault(layout.EMBEDDING, tensors[layout.HEAD])
        shapes = jax.eval_shape(decoder.init, jax.random.key(0))
        params = jax.tree.map_with_path(lambda path, like: _take(tensors, layout, path, like.shape), shapes)
        if tensors:
            raise ValueError(f"its tensor {next(iter(tensors))} has no place in the model that {CONFIG} describes")
    return decoder, params


def noise_without_special_tokens(source: Source, also: Iterable[int] = ()) -> Float[np.ndarray, " V"]:
    """Equal weights for `noise=`, but 0 for the ids in `also` and for those that the model marks as special."""
    folder = local_folder(source, CONFIG, "tokenizer*.json")
    with _named_errors(source):
        config = read_json(folder / CONFIG)
        noise = np.ones(config["vocab_size"], np.float32)
        special = [token for token in _special_ids(folder, config) if token is not None and 0 <= token < len(noise)]
    extra = np.fromiter(also, int)
    check_ids(extra, len(noise), "also")
    noise[special], noise[extra] = 0, 0
    return noise


def _special_ids(folder: Path, config: dict[str, Any]) -> Iterator[int | None]:
    for role in ("bos", "eos", "pad"):
        yield from np.ravel(config.get(f"{role}_token_id", [])).tolist()
    if (path := folder / "tokenizer_config.json").is_file():
        added = read_json(path).get("added_tokens_decoder", {})
        yield from (int(number) for number, token in added.items() if token.get("special"))
    if (path := folder / "tokenizer.json").is_file():
        yield from (token["id"] for token in read_json(path).get("added_tokens", []) if token.get("special"))


def _described(config: dict[str, Any]) -> tuple[ModuleType, Decoder]:
    if (layout := LAYOUTS.get(config.get("model_type", ""))) is None:
        raise ValueError(f"model_type is {config.get('model_type')!r}, and only 'llama' and 'gpt2' are supported")
    settings = layout.settings_of(config)
    for name, values in layout.SUPPORTED.items():
        if settings.get(name, values[0]) not in values:
            raise ValueError(f"{name} is {settings[name]!r}, and only {' or '.join(map(repr, values))} is supported")
    for name in layout.SIZES:
        check_count(name, settings[name], 1)
    return layout, layout.decoder_of(settings)


def _read_tensors(folder: Path, layout: ModuleType) -> Iterator[tuple[str, np.ndarray | None]]:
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
            for tensor in (key for key in file.keys() if not key.endswith(layout.DERIVED)):  # noqa: SIM118
                if (dtype := file.get_slice(tensor).get_dtype()) not in ("BF16", "F16", "F32", "F64"):
                    raise ValueError(f"its tensor {tensor} has the dtype {dtype}, which is not supported")
                yield tensor.removeprefix(layout.PREFIX), file.get_tensor(tensor)


def _take(
    tensors: dict[str, np.ndarray | None], layout: ModuleType, path: tuple[Any, ...], shape: tuple[int, ...]
) -> jax.Array:
    name = layout.stored_name([part.key for part in path])
    if (stored := tensors.pop(name, None)) is None:
        raise ValueError(f"its weights lack the tensor {name}")
    ours = layout.turned(name, stored)
    if ours.shape != shape:
        raise ValueError(f"its tensor {name} has the shape {stored.shape}, which does not fit {CONFIG}")
    return jax.device_put(np.ascontiguousarray(ours, np.float32))


@contextmanager
def _named_errors(source: Source) -> Generator[None]:
    problem = f"The Hugging Face model in {source} cannot be opened"
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError(f"{problem}: {error}.") from error
    except KeyError as error:
        raise InputError(f"{problem}: its settings lack {error}.") from error
    except (ValueError, TypeError, AttributeError, OSError, SafetensorError) as error:
        raise InputError(f"{problem}: {str(error).rstrip('.')}.") from error
