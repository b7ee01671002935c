"""A saved decoder: its sizes in model.json, and its parameters as an Orbax checkpoint in params/."""

import dataclasses
import os
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.model import Decoder
from trace_jax.errors import InputError, MissingFileError
from trace_jax.files import is_vacant, read_json, staged, write_json

FORMAT_VERSION = 1


def save_pretrained(folder: str | os.PathLike[str], decoder: Decoder, params: Params) -> None:
    """Saves a decoder in a new or empty folder. The folder appears whole or not at all."""
    folder = Path(folder)
    if not is_vacant(folder):
        raise InputError(f"{folder} already holds files. Save the model in a new or empty folder.")
    with staged(folder) as draft, ocp.StandardCheckpointer() as checkpointer:
        write_json(draft / "model.json", {"format_version": FORMAT_VERSION, "decoder": dataclasses.asdict(decoder)})
        checkpointer.save(draft / "params", jax.device_get(params))


def load_pretrained(folder: str | os.PathLike[str]) -> tuple[Decoder, Params]:
    """Opens a folder that `save_pretrained` wrote, whatever devices it was trained on."""
    folder = Path(folder)
    for part in (folder, folder / "model.json", folder / "params"):
        if not part.exists():
            raise MissingFileError(f"There is no saved model checkpoint in {folder}: {part} does not exist.")
    try:
        description = read_json(folder / "model.json")
        if description["format_version"] > FORMAT_VERSION:
            raise ValueError(f"its format, version {description['format_version']}, needs a newer trace-jax")
        decoder = Decoder(**description["decoder"])
        shapes = jax.eval_shape(decoder.init, jax.random.key(0))
        # NumPy targets: the arrays then belong to no device, and follow the caller's sharding.
        target = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), shapes)
        with ocp.StandardCheckpointer() as checkpointer:
            params = checkpointer.restore((folder / "params").resolve(), target)
        if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, target):
            raise ValueError("its parameters do not have the sizes that model.json gives")
    except Exception as error:  # Orbax raises plain Exception for a damaged array.
        raise InputError(f"The model in {folder} cannot be opened: {str(error).splitlines()[0][:300]}") from error
    return decoder, jax.device_put(params)
