"""Padding sequences of any lengths into batches of a few shapes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

SMALLEST_BUCKET = 16
# Compiling for one more shape takes about as long as running this many chunks.
CHUNKS_PER_COMPILATION = 256
# In tokens. The host goes through the padding too, and is no faster beside a fast device.
LITTLE_PADDING = 2**20


class Batch(NamedTuple):
    """Padded sequences, and their numbers among all the sequences. Rows that only fill the batch have length 0."""

    numbers: Int[np.ndarray, " S"]
    tokens: Int[np.ndarray, "S L"]
    lengths: Int[np.ndarray, " S"]
    inputs: Any = None  # a tree of [S, L, ...]

    @property
    def real(self) -> Bool[np.ndarray, "S L"]:
        return np.arange(self.tokens.shape[1]) < self.lengths[:, None]


def bucket_by_length(
    lengths: Int[np.ndarray, " S"], tokens_for: Callable[[int], float], chunk_tokens: int, limit: float
) -> dict[int, np.ndarray]:
    """Groups indices by padded length: a power of two, or `limit`, which the model must accept.

    `tokens_for` gives the work that one sequence of a padded length costs. A bucket joins the next longer one if the
    extra padding costs less than compiling for it would, and is little or a small part of the whole.
    """
    padded = np.minimum(2 ** np.ceil(np.log2(np.maximum(lengths, SMALLEST_BUCKET))), limit).astype(int)
    counts = dict(zip(*(array[::-1].tolist() for array in np.unique(padded, return_counts=True)), strict=True))
    whole = sum(count * tokens_for(length) for length, count in counts.items())
    allowed = min(CHUNKS_PER_COMPILATION * chunk_tokens, max(LITTLE_PADDING, whole / 4))
    kept: list[int] = []
    for length, count in counts.items():
        if kept and count * (tokens_for(kept[-1]) - tokens_for(length)) < allowed:
            padded[padded == length] = kept[-1]
        else:
            kept.append(length)
    return {length: np.flatnonzero(padded == length) for length in kept}


def even_size(count: int, most: float, multiple: int, num_lanes: int) -> int:
    """A multiple of `multiple`, up to `most` times it, that gives each lane about equally many batches."""
    num_batches = -(-count // (max(int(most), 1) * multiple * num_lanes)) * num_lanes
    return -(-count // (num_batches * multiple)) * multiple


def round_size(count: int, most: float) -> int:
    """A size that other calls are likely to share, where empty rows cost little."""
    return min(2 ** (count - 1).bit_length(), max(int(most), 1))
