"""Short hashes, so that a changed input or a damaged file is noticed."""

import hashlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

LENGTH = 16


def digest(tree: Any) -> str:
    """Of a tree of arrays, numbers and texts."""
    hashed = hashlib.sha256()
    for leaf in map(np.asarray, jax.tree.leaves(tree)):
        hashed.update(repr(leaf.shape).encode() + leaf.tobytes())
    return hashed.hexdigest()[:LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]
