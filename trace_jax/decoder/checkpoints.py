"""A saved decoder: its sizes and checksums in model.json, and its parameters as an Orbax checkpoint in params/."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import jax

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.huggingface import is_llama_folder, load_llama
from trace_jax.decoder.lag_decoder import LagDecoder
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.decoder.stored_params import read_params, write_params
from trace_jax.storage.files import is_vacant, staged
from trace_jax.storage.model_description import DESCRIPTION, PARAMS, opened_description, write_description
from trace_jax.terminal.errors import InputError

# A folder with a decoder needs nothing of the later formats, so earlier releases still open it.
DECODER_FORMAT = 2


def save_pretrained(folder: str | os.PathLike[str], decoder: AnyDecoder, params: Params) -> None:
    """Saves a decoder in a new or empty folder. The folder appears whole or not at all."""
    folder = Path(folder)
    if not is_vacant(folder):
        raise InputError(f"{folder} already holds files. Save the model in a new or empty folder.")
    with staged(folder) as draft:
        write_description(draft, write_decoder(draft, decoder, params))


def load_pretrained(folder: str | os.PathLike[str]) -> tuple[AnyDecoder, Params]:
    """Opens one of our models, whatever devices it was trained on, or a Hugging Face Llama saved as safetensors."""
    folder = Path(folder)
    if is_llama_folder(folder) and not (folder / DESCRIPTION).exists():
        return load_llama(folder)
    with opened_description(folder) as description:
        if "decoder" not in description and "fit" in description:
            raise ValueError("it holds rates and no decoder. `trace-jax fit --model-kind order` trains one.")
        return read_decoder(folder, description)


def write_decoder(folder: Path, decoder: AnyDecoder, params: Params) -> dict[str, Any]:
    """Writes the parameters, and returns the decoder's part of model.json."""
    write_params(folder / PARAMS, params)
    sizes = dataclasses.asdict(decoder)
    parts = {"decoder": sizes.pop("attention"), "lag_paths": sizes} if "attention" in sizes else {"decoder": sizes}
    return {"format_version": DECODER_FORMAT} | parts


def read_decoder(folder: Path, description: dict[str, Any]) -> tuple[AnyDecoder, Params]:
    plain = Decoder(**description["decoder"])
    decoder = LagDecoder(plain, **description["lag_paths"]) if "lag_paths" in description else plain
    return decoder, jax.device_put(read_params(folder / PARAMS, jax.eval_shape(decoder.init, jax.random.key(0))))
