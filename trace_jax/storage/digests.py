"""The one hash, so that a changed input or a damaged file is noticed. Stored folders hold its values."""

__lazy_modules__ = ["jax"]

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np


def bytes_digest(chunks: Iterable[bytes], length: int = 16) -> str:
    """The first `length` hex digits of the SHA-256 of the chunks, end to end."""
    hashed = hashlib.sha256()
    for chunk in chunks:
        hashed.update(chunk)
    return hashed.hexdigest()[:length]


def digest(tree: Any) -> str:
    """Of a tree of arrays, numbers and texts."""
    return bytes_digest(repr(leaf.shape).encode() + leaf.tobytes() for leaf in map(np.asarray, jax.tree.leaves(tree)))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return bytes_digest(iter(lambda: file.read(2**20), b""))
