"""Cutting sequences of any lengths into the equal rows that one compiled program can take."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Int

from trace_jax.arrays.ranges import joined_ranges
from trace_jax.cmi import checks
from trace_jax.terminal.errors import InputError


class Rows(NamedTuple):
    """Padded token rows. Where `is_target[i, t]`, token `t + 1` of row `i` is predicted from those before it."""

    tokens: Any  # [*rows, T + 1], on the host or the device
    is_target: Any  # [*rows, T]
    origin: Any  # [*rows], the index of a row's first token among all events

    def select(self, indices: ArrayLike) -> "Rows":
        return Rows(*(field[indices] for field in self))

    @property
    def targets(self) -> Int[np.ndarray, " _"]:
        return self.tokens[:, 1:][self.is_target]


def rows_per_sequence(lengths: Int[np.ndarray, " S"], window: int, overlap: int) -> Int[np.ndarray, " S"]:
    return np.where(lengths > 1, 1 + np.maximum(-((window + 1 - lengths) // (window - overlap)), 0), 0)


def cut_events(events: Int[np.ndarray, " E"], starts: Int[np.ndarray, " S+1"], window: int, overlap: int = 0) -> Rows:
    """Each event but a sequence's first is a target once, with more than `overlap` events before it if it has them.

    >>> rows = cut_events(np.arange(7), np.array([0, 7]), window=4, overlap=1)
    >>> rows.tokens.tolist(), rows.targets.tolist()
    ([[0, 1, 2, 3, 4], [3, 4, 5, 6, 0]], [1, 2, 3, 4, 5, 6])
    """
    counts = rows_per_sequence(np.diff(starts), window, overlap)
    sequence = np.repeat(np.arange(len(counts)), counts)
    number = joined_ranges(0, counts)
    origin = starts[sequence] + number * (window - overlap)
    lengths = np.minimum(starts[sequence + 1] - origin, window + 1)
    columns = np.arange(lengths.max(initial=2))
    real = columns < lengths[:, None]
    tokens = np.where(real, events.take(origin[:, None] + columns, mode="clip"), 0).astype(np.int32)
    return Rows(tokens, real[:, 1:] & ((number == 0)[:, None] | (columns[1:] > overlap)), origin)


def cut_sequences(sequences: Iterable[Int[ArrayLike, " _"]], vocab_size: int, window: int, name: str) -> Rows:
    arrays = checks.as_sequences(sequences)
    checks.check_all_ids(arrays, vocab_size)
    if all(len(tokens) < 2 for tokens in arrays):
        raise InputError(f"The {name} data has no sequence of two or more events, so there is nothing to predict.")
    return cut_events(np.concatenate(arrays), np.cumsum([0, *map(len, arrays)]), window)
