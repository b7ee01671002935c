"""Scoring called pairs against true ones. Both are one boolean [L, lags] array per sequence."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

from trace_jax.graphs.calls import Results, call_pairs, edge_codes, unstacked
from trace_jax.terminal.errors import InputError

type PairMasks = Sequence[Bool[np.ndarray, "_ _"]] | Bool[np.ndarray, "S L K"]


class Scores(NamedTuple):
    """Precision, recall and F1, with one entry per sequence or per lag. A share of nothing counts as 0."""

    precision: Float[np.ndarray, " n"]
    recall: Float[np.ndarray, " n"]
    f1: Float[np.ndarray, " n"]
    num_true: Int[np.ndarray, " n"]


def sequence_scores(sequences: Iterable[ArrayLike], called: PairMasks, truth: PairMasks) -> Scores:
    """Compares each sequence's summary graph with its true one. The paper's F1 is the mean of `f1`.

    >>> called, truth = np.array([[True], [True], [False]]), np.array([[True], [False], [False]])
    >>> sequence_scores([[1, 2, 3]], [called], [truth]).precision.tolist()
    [0.5]
    """
    _check_paired(called, truth)
    counts = []
    for tokens, called_pairs, true_pairs in zip(sequences, called, truth, strict=True):
        found, true = edge_codes(tokens, called_pairs), edge_codes(tokens, true_pairs)
        counts.append((len(np.intersect1d(found, true, assume_unique=True)), len(found), len(true)))
    return _scores(*np.array(counts).T)


def lag_scores(called: PairMasks, truth: PairMasks) -> Scores:
    """Compares position pairs, pooled over the sequences. Entry `k - 1` is lag `k`."""
    _check_paired(called, truth)
    num_lags = max(np.shape(pairs)[1] for pairs in (*called, *truth))
    found, true = _pool(called, num_lags), _pool(truth, num_lags)
    return _scores((found & true).sum(axis=0), found.sum(axis=0), true.sum(axis=0))


class Evaluation(NamedTuple):
    """The paper's score, never without the recall per lag that shows which causes it leaves out."""

    per_sequence: Scores
    per_lag: Scores

    @property
    def f1(self) -> float:
        return float(self.per_sequence.f1.mean())

    @property
    def deep_recall(self) -> float:
        """The recall of true pairs at lag 2 and beyond."""
        num_true = self.per_lag.num_true[1:]
        return float(self.per_lag.recall[1:] @ num_true / max(num_true.sum(), 1))


def evaluate(sequences: Iterable[ArrayLike], results: Results, truth: PairMasks, threshold: ArrayLike) -> Evaluation:
    """Scores the calls at one threshold, or at one per lag."""
    called = [call_pairs(result, threshold) for result in unstacked(results)]
    return Evaluation(sequence_scores(sequences, called, truth), lag_scores(called, truth))


def _pool(pairs: PairMasks, num_lags: int) -> np.ndarray:
    """Stacks every sequence's rows, with zeros at the lags that a sequence lacks."""
    return np.concatenate([np.pad(np.asarray(rows), ((0, 0), (0, num_lags - np.shape(rows)[1]))) for rows in pairs])


def _check_paired(called: PairMasks, truth: PairMasks) -> None:
    if len(called) != len(truth) or len(truth) == 0:
        raise InputError(f"Calls and truth must cover the same sequences, but have {len(called)} and {len(truth)}.")
    for index, (found, true) in enumerate(zip(called, truth, strict=True)):
        if len(found) != len(true):
            raise InputError(f"Sequence {index} has {len(found)} positions in the calls but {len(true)} in the truth.")
        if not (np.asarray(found).dtype == np.asarray(true).dtype == bool):
            raise InputError("Calls and truth must be boolean arrays: make them from CMI results with call_pairs.")


def _scores(num_right: np.ndarray, num_called: np.ndarray, num_true: np.ndarray) -> Scores:
    return Scores(
        precision=num_right / np.maximum(num_called, 1),
        recall=num_right / np.maximum(num_true, 1),
        f1=2 * num_right / np.maximum(num_called + num_true, 1),
        num_true=num_true,
    )
