"""Cutting sequences of any lengths into the equal rows that training needs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Int

from trace_jax.cmi import checks
from trace_jax.decoder.model import Decoder
from trace_jax.errors import InputError


class Rows(NamedTuple):
    """Padded token rows. In row `i`, tokens `1..num_targets[i]` are predicted from those before them."""

    tokens: Any  # [*rows, T], on the host or the device
    num_targets: Any

    def select(self, indices: ArrayLike) -> "Rows":
        return Rows(self.tokens[indices], self.num_targets[indices])


def cut_into_pieces(sequences: Iterable[np.ndarray], window: int) -> list[np.ndarray]:
    """Pieces span one window and overlap by one token, so each event but a sequence's first is predicted once."""
    return [tokens[start : start + window + 1] for tokens in sequences for start in range(0, len(tokens) - 1, window)]


def cut_into_rows(decoder: Decoder, sequences: Iterable[Int[ArrayLike, " _"]], name: str) -> Rows:
    arrays = checks.as_sequences(sequences)
    checks.check_all_ids(arrays, decoder.vocab_size)
    pieces = cut_into_pieces(arrays, decoder.window)
    if not pieces:
        raise InputError(f"The {name} data has no sequence of two or more events, so there is nothing to predict.")
    lengths = np.array([len(piece) for piece in pieces], np.int32)
    padded = np.zeros((len(pieces), lengths.max()), np.int32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(pieces)
    return Rows(padded, lengths - 1)
