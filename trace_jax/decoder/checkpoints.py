"""A saved decoder: its sizes and checksums in model.json, and its parameters as an Orbax checkpoint in params/."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import jax

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.huggingface import is_llama_folder, load_llama
from trace_jax.decoder.lag_decoder import LagDecoder
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.decoder.stored_params import TIMINGS, read_params, write_params
from trace_jax.digests import digest, file_digest
from trace_jax.errors import InputError, MissingFileError
from trace_jax.files import is_vacant, read_json, staged, write_json

FORMAT_VERSION = 2
DESCRIPTION = "model.json"
PARAMS = "params"


def save_pretrained(folder: str | os.PathLike[str], decoder: AnyDecoder, params: Params) -> None:
    """Saves a decoder in a new or empty folder. The folder appears whole or not at all."""
    folder = Path(folder)
    if not is_vacant(folder):
        raise InputError(f"{folder} already holds files. Save the model in a new or empty folder.")
    with staged(folder) as draft:
        write_decoder(draft, decoder, params, {})


def write_decoder(folder: Path, decoder: AnyDecoder, params: Params, about: dict[str, Any]) -> None:
    """`about` goes into model.json beside the sizes. The checksums also cover the files that the folder already has."""
    sizes = dataclasses.asdict(decoder)
    parts = {"decoder": sizes.pop("attention"), "lag_paths": sizes} if "attention" in sizes else {"decoder": sizes}
    description = {"format_version": FORMAT_VERSION} | parts | about
    write_params(folder / PARAMS, params)
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != TIMINGS)
    checksums = {path.relative_to(folder).as_posix(): file_digest(path) for path in paths}
    write_json(folder / DESCRIPTION, description | {"checksums": {DESCRIPTION: _checksum(description)} | checksums})


def load_pretrained(folder: str | os.PathLike[str]) -> tuple[AnyDecoder, Params]:
    """Opens one of our models, whatever devices it was trained on, or a Hugging Face Llama saved as safetensors."""
    folder = Path(folder)
    if is_llama_folder(folder) and not (folder / DESCRIPTION).exists():
        return load_llama(folder)
    for part in (folder, folder / DESCRIPTION, folder / PARAMS):
        if not part.exists():
            raise MissingFileError(f"There is no saved model checkpoint in {folder}: {part} does not exist.")
    try:
        description = read_json(folder / DESCRIPTION)
        if description["format_version"] > FORMAT_VERSION:
            raise ValueError(f"its format, version {description['format_version']}, needs a newer trace-jax")
        _verify(folder, description.pop("checksums", {}), description)
        plain = Decoder(**description["decoder"])
        decoder = LagDecoder(plain, **description["lag_paths"]) if "lag_paths" in description else plain
        params = read_params(folder / PARAMS, jax.eval_shape(decoder.init, jax.random.key(0)))
    except Exception as error:  # Orbax raises plain Exception for a damaged array.
        is_garbled = isinstance(error, json.JSONDecodeError | UnicodeError | KeyError)
        reason = f"its description is damaged ({error})" if is_garbled else str(error).partition("\n")[0]
        raise InputError(f"The model in {folder} cannot be opened: {reason[:300]}") from error
    return decoder, jax.device_put(params)


def _verify(folder: Path, checksums: dict[str, str], description: dict[str, Any]) -> None:
    """Orbax reads a changed weight without complaint. Models from before 0.3.0 have no checksums."""
    for name, checksum in checksums.items():
        path = folder / name
        found = _checksum(description) if name == DESCRIPTION else path.is_file() and file_digest(path)
        if found != checksum:
            raise ValueError(f"{name} is missing, damaged or changed. Restore it from a copy, or train again.")


def _checksum(description: dict[str, Any]) -> str:
    """Of the content, so that other line ends or indents are no damage."""
    return digest(json.dumps(description, sort_keys=True).encode())
