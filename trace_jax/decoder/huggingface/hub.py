"""Telling a name on the Hugging Face hub from a path, and fetching that model's files."""

import os
import re
from pathlib import Path

from trace_jax.terminal.errors import MissingFileError

type Source = str | os.PathLike[str]


def is_hub_name(source: Source) -> bool:
    """Only a text `owner/name` is one, and only if nothing here is called `owner`. All else is a path."""
    match = isinstance(source, str) and re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", source, re.ASCII)
    return bool(match and not os.path.lexists(match[1]))


def local_folder(source: Source, *patterns: str) -> Path:
    """A path as it is. For a name on the hub, the folder of its cache, with at least the files that match."""
    if not is_hub_name(source):
        return Path(source)
    # Here, so that on any Python a local model needs no HTTP client.
    import huggingface_hub

    try:
        return Path(huggingface_hub.snapshot_download(str(source), allow_patterns=list(patterns)))
    except Exception as error:  # Which classes it raises depends on its HTTP client.
        reason = str(error).strip().partition("\n")[0]
        raise MissingFileError(
            f"{source} is no folder here, and the Hugging Face hub did not give a model of that name: {reason:.300}"
        ) from error
