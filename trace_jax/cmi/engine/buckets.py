"""Padding sequences of any lengths into batches of a few shapes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

SMALLEST_BUCKET = 16
# Compiling for one more shape takes about as long as running this many chunks.
CHUNKS_PER_COMPILATION = 256


class Batch(NamedTuple):
    """Padded sequences, and their numbers among all the sequences. Rows that only fill the batch have length 0."""

    numbers: Int[np.ndarray, " S"]
    tokens: Int[np.ndarray, "S L"]
    lengths: Int[np.ndarray, " S"]

    @property
    def real(self) -> Bool[np.ndarray, "S L"]:
        return np.arange(self.tokens.shape[1]) < self.lengths[:, None]


def bucket_by_length(
    lengths: Int[np.ndarray, " S"], chunks_for: Callable[[int], float], *, past_longest: bool = False
) -> dict[int, np.ndarray]:
    """Groups indices by padded length: a power of two, or the longest length, which the model must accept.

    A bucket joins the next longer one if the extra padding costs less than compiling for it would.
    `chunks_for` gives the work that one sequence of a padded length costs. With `past_longest` every length is a
    power of two, so that later calls find their programs compiled.
    """
    powers = 2 ** np.ceil(np.log2(np.maximum(lengths, SMALLEST_BUCKET))).astype(int)
    padded = powers if past_longest else np.minimum(powers, lengths.max(initial=1))
    kept: list[int] = []
    for length in np.unique(padded)[::-1].tolist():
        members = padded == length
        if kept and members.sum() * (chunks_for(kept[-1]) - chunks_for(length)) < CHUNKS_PER_COMPILATION:
            padded[members] = kept[-1]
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


def batches(sequences: list[np.ndarray], members: np.ndarray, length: int, size: int) -> Iterator[Batch]:
    for first in range(0, len(members), size):
        numbers = members[first : first + size]
        chosen = [sequences[number] for number in numbers.tolist()]
        batch = Batch(np.zeros(size, np.int32), np.zeros((size, length), np.int32), np.zeros(size, np.int32))
        batch.numbers[: len(chosen)], batch.lengths[: len(chosen)] = numbers, list(map(len, chosen))
        batch.tokens[batch.real] = np.concatenate(chosen, dtype=np.int32, casting="unsafe")
        yield batch
