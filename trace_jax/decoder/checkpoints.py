"""A saved decoder: its sizes and checksums in model.json, and its parameters as an Orbax checkpoint in params/."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.gpt2 import GPT2
from trace_jax.decoder.huggingface import is_huggingface_folder, load_huggingface
from trace_jax.decoder.huggingface.hub import is_hub_name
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
    folder, params = Path(folder), checked_params(decoder, params)
    if not is_vacant(folder):
        raise InputError(f"{folder} already holds files. Save the model in a new or empty folder.")
    with staged(folder) as draft:
        write_description(draft, write_decoder(draft, decoder, params))


def load_pretrained(folder: str | os.PathLike[str]) -> tuple[AnyDecoder, Params]:
    """Opens one of our models, whatever devices it was trained on, or a Hugging Face Llama or GPT-2.

    A text `"owner/name"` names a model on the Hugging Face hub, unless a file or folder here is called `owner`.
    Nothing else, and no `Path`, goes to the network.
    """
    path = Path(folder)
    if is_hub_name(folder) or (is_huggingface_folder(path) and not (path / DESCRIPTION).exists()):
        return load_huggingface(folder)
    with opened_description(path) as description:
        if "decoder" not in description and "fit" in description:
            raise ValueError("it holds rates and no decoder. `trace-jax fit --model-kind order` trains one.")
        return read_decoder(path, description)


def checked_params(decoder: AnyDecoder, params: Params) -> Params:
    """`params` in the containers and dtypes that `decoder.init` gives, if they have its names and shapes."""
    if not isinstance(decoder, Decoder | LagDecoder):
        raise InputError(f"This takes a tj.Decoder or a tj.LagDecoder, not a {type(decoder).__name__}.")
    expected = _shapes(decoder)
    ours, theirs = (
        {jax.tree_util.keystr(path): np.shape(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}
        for tree in (expected, params)
    )
    if differing := [name for name in ours | theirs if ours.get(name) != theirs.get(name)]:
        name, is_wrapped = differing[0], isinstance(params, Mapping) and "params" in params
        raise InputError(
            f"These are not the decoder's parameters: params{name} is {theirs.get(name, 'missing')}, and should be "
            f"{ours.get(name, 'absent')}." + " Pass variables['params'], not the variables." * is_wrapped
        )
    plain = jax.tree.unflatten(jax.tree.structure(expected), jax.tree.leaves(params))
    return jax.tree.map(lambda leaf, like: leaf.astype(like.dtype), plain, expected)


def describe_decoder(decoder: AnyDecoder) -> dict[str, Any]:
    """The decoder's part of model.json."""
    sizes = dataclasses.asdict(decoder)
    parts = {"decoder": sizes.pop("attention"), "lag_paths": sizes} if "attention" in sizes else {"decoder": sizes}
    is_gpt2 = isinstance(getattr(decoder, "attention", decoder), GPT2)
    return {"format_version": DECODER_FORMAT} | parts | ({"layout": "gpt2"} if is_gpt2 else {})


def write_decoder(folder: Path, decoder: AnyDecoder, params: Params) -> dict[str, Any]:
    """Writes the parameters, and returns `describe_decoder`."""
    write_params(folder / PARAMS, params)
    return describe_decoder(decoder)


def read_decoder(folder: Path, description: dict[str, Any]) -> tuple[AnyDecoder, Params]:
    plain = (GPT2 if description.get("layout") == "gpt2" else Decoder)(**description["decoder"])
    decoder = LagDecoder(plain, **description["lag_paths"]) if "lag_paths" in description else plain
    return decoder, jax.device_put(read_params(folder / PARAMS, _shapes(decoder)))


def _shapes(decoder: AnyDecoder) -> Params:
    return jax.eval_shape(decoder.init, jax.random.key(0))
