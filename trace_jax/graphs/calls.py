"""From scores to called pairs, and from called pairs to one sequence's summary graph."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from jaxtyping import Bool, Int
from numpy.typing import ArrayLike

from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.terminal.errors import InputError

MARGIN = 0.05
"""The paper's δ: the smallest effect, in nats, that counts as an edge."""


class CellScores(Protocol):
    """The part of a `CMIResult` that this package reads. Naming it here keeps JAX out of reading a saved run."""

    @property
    def cmi(self) -> Any: ...
    @property
    def tested(self) -> Any: ...


type Results = Sequence[CellScores] | CellScores
"""One result for each sequence, or one that is stacked, as `vmap` gives it."""


class _Cells(NamedTuple):
    cmi: np.ndarray
    tested: np.ndarray


def unstacked(results: Results) -> Sequence[CellScores]:
    if not hasattr(results, "tested"):
        return cast(Sequence[CellScores], results)
    cmi, tested = np.asarray(cast(CellScores, results).cmi), np.asarray(results.tested)
    if cmi.ndim != 3:
        raise InputError(f"This takes a list of results, or one stacked as [sequences, L, lags], not {cmi.shape}.")
    return list(map(_Cells, cmi, tested))


def call_pairs(result: CellScores, threshold: ArrayLike = MARGIN) -> Bool[np.ndarray, "*S L K"]:
    """The tested pairs whose CMI exceeds the threshold: one number, or one per lag."""
    cmi = np.asarray(result.cmi)
    if np.shape(threshold) not in ((), cmi.shape[-1:]):
        raise InputError(f"threshold must be one number or one per lag ({cmi.shape[-1]}), not {np.shape(threshold)}.")
    if np.isnan(cmi).any():
        raise InputError("The CMI holds NaN: the model's logits do, or a traced id or noise was bad.")
    return np.asarray(result.tested) & (cmi > np.asarray(threshold))


def edge_codes(tokens: ArrayLike, called: ArrayLike) -> Int[np.ndarray, " E"]:
    """The summary graph's edges as sorted, distinct `pair_codes`."""
    tokens, called = np.asarray(tokens, np.int64), np.asarray(called)
    if called.dtype != bool:
        raise InputError(f"Calls must be boolean, not {called.dtype}: make them from a CMI result with call_pairs.")
    if called.ndim != 2 or called.shape[:1] != tokens.shape:
        raise InputError(f"Calls must be [L, lags] for tokens [L], but are {called.shape} for {tokens.shape}.")
    positions, columns = np.nonzero(called)
    if (positions + columns + 1 >= len(tokens)).any():
        raise InputError("A called pair has its effect past the end of the sequence. Only tested pairs can be called.")
    causes, effects = tokens[positions], tokens[positions + columns + 1]
    return np.unique(pair_codes(causes, effects)[causes != effects])


def summary_graph(tokens: ArrayLike, called: ArrayLike) -> Any:
    """The distinct (cause type, effect type) edges of one sequence's called pairs, without self-loops.

    They are an array `[E, 2]`. Stacked tokens and calls give a list, with one such array for each sequence.

    >>> summary_graph([7, 7, 2, 7, 2], [[True], [True], [False], [True], [False]]).tolist()
    [[7, 2]]
    """
    if np.ndim(tokens) > 1 and np.shape(called)[:-1] == np.shape(tokens):
        return list(map(summary_graph, np.asarray(tokens), np.asarray(called)))
    return np.stack(split_codes(edge_codes(tokens, called)), axis=1)


def edge_support(sequences: Iterable[ArrayLike], called: Iterable[ArrayLike]) -> dict[tuple[int, int], int]:
    """In how many sequences' summary graphs each edge stands.

    These are counts, not calls: false edges pile up over a log, so per-sequence F1 says nothing of their union.

    >>> edge_support([[1, 2], [1, 2], [2, 1]], [[[True], [False]]] * 3)
    {(1, 2): 2, (2, 1): 1}
    """
    graphs = (summary_graph(tokens, pairs).tolist() for tokens, pairs in zip(sequences, called, strict=True))
    return dict(collections.Counter((cause, effect) for graph in graphs for cause, effect in graph))
