"""A saved decoder: its sizes in model.json, and its parameters as an Orbax checkpoint in params/."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.huggingface import is_llama_folder, load_llama
from trace_jax.decoder.lag_decoder import LagDecoder
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.errors import InputError, MissingFileError
from trace_jax.files import is_vacant, read_json, staged, write_json

FORMAT_VERSION = 2
DESCRIPTION = "model.json"


def save_pretrained(folder: str | os.PathLike[str], decoder: AnyDecoder, params: Params) -> None:
    """Saves a decoder in a new or empty folder. The folder appears whole or not at all."""
    folder = Path(folder)
    if not is_vacant(folder):
        raise InputError(f"{folder} already holds files. Save the model in a new or empty folder.")
    with staged(folder) as draft:
        write_decoder(draft, decoder, params, {})


def write_decoder(folder: Path, decoder: AnyDecoder, params: Params, about: dict[str, Any]) -> None:
    """`about` goes into model.json beside the sizes."""
    sizes = dataclasses.asdict(decoder)
    parts = {"decoder": sizes.pop("attention"), "lag_paths": sizes} if "attention" in sizes else {"decoder": sizes}
    write_json(folder / DESCRIPTION, {"format_version": FORMAT_VERSION} | parts | about)
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(folder.resolve() / "params", jax.device_get(params))
    except ValueError as error:  # TensorStore reports a full disk this way.
        raise OSError(f"The model could not be saved: {str(error).splitlines()[0][:300]}") from error


def load_pretrained(folder: str | os.PathLike[str]) -> tuple[AnyDecoder, Params]:
    """Opens one of our models, whatever devices it was trained on, or a Hugging Face Llama saved as safetensors."""
    folder = Path(folder)
    if is_llama_folder(folder) and not (folder / DESCRIPTION).exists():
        return load_llama(folder)
    for part in (folder, folder / DESCRIPTION, folder / "params"):
        if not part.exists():
            raise MissingFileError(f"There is no saved model checkpoint in {folder}: {part} does not exist.")
    try:
        description = read_json(folder / DESCRIPTION)
        if description["format_version"] > FORMAT_VERSION:
            raise ValueError(f"its format, version {description['format_version']}, needs a newer trace-jax")
        plain = Decoder(**description["decoder"])
        decoder = LagDecoder(plain, **description["lag_paths"]) if "lag_paths" in description else plain
        shapes = jax.eval_shape(decoder.init, jax.random.key(0))
        # NumPy targets: the arrays then belong to no device, and follow the caller's sharding.
        target = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), shapes)
        with _checkpointer() as checkpointer:
            params = checkpointer.restore((folder / "params").resolve(), target)
        if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, target):
            raise ValueError("its parameters do not have the sizes that model.json gives")
    except Exception as error:  # Orbax raises plain Exception for a damaged array.
        raise InputError(f"The model in {folder} cannot be opened: {str(error).splitlines()[0][:300]}") from error
    return decoder, jax.device_put(params)


def _checkpointer() -> ocp.StandardCheckpointer:
    """One that acts alone: by default Orbax waits for every host of a `jax.distributed` job."""
    me = jax.process_index()
    return ocp.StandardCheckpointer(
        multiprocessing_options=ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})
    )
