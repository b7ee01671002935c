"""A saved decoder: its sizes in model.json, and its parameters as an Orbax checkpoint in params/."""

import dataclasses
import os
from pathlib import Path

import jax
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
        here = jax.sharding.SingleDeviceSharding(jax.local_devices()[0])
        target = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=here), shapes)
        with ocp.StandardCheckpointer() as checkpointer:
            params = checkpointer.restore((folder / "params").resolve(), target)
    except Exception as error:  # Orbax raises plain Exception for a damaged array.
        raise InputError(f"The model in {folder} cannot be opened: {str(error).splitlines()[0][:300]}") from error
    # Through the host, so that the arrays are free to follow the caller's sharding.
    return decoder, jax.device_put(jax.device_get(params))
