"""Scoring a run against edges that are known to be true."""

import dataclasses
import os

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.graphs.thresholds import FINE_GRID
from trace_jax.logs import read_known_edges
from trace_jax.runs.folder import RunSource, as_run
from trace_jax.runs.run import Run
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.text import counted, section


@dataclasses.dataclass(frozen=True)
class RunScore:
    """How a run agrees with known edges, over ordered pairs of distinct types. A share of nothing counts as 0.

    Attributes:
        precision, recall, f1: of the graph's called, promoting edges.
        auroc: of the graph's score. It is NaN if every pair is a known edge.
        threshold: the paper's τ*: the point of `FINE_GRID` with the best mean per-sequence F1. It is None if no
            threshold calls a known edge.
        sequence_f1: the F1 at `threshold`.
        curve: that F1 at each point of the grid.
    """

    num_known: int
    num_called: int
    num_right: int
    precision: float
    recall: float
    f1: float
    auroc: float
    threshold: float | None
    sequence_f1: float
    curve: Float[np.ndarray, " grid"]

    def __str__(self) -> str:
        rows = [
            ("precision", f"{self.precision:.3f}", f"{self.num_right:,} of {self.num_called:,} called"),
            ("recall", f"{self.recall:.3f}", f"{self.num_right:,} of {self.num_known:,} known"),
            ("F1", f"{self.f1:.3f}", ""),
            ("AUROC", f"{self.auroc:.3f}", ""),
        ]
        table = section(f"The graph's promoting edges, against {counted(self.num_known, 'known edge')}", rows)
        choice = f"The known edges select the threshold {self.threshold}, with a mean F1 of {self.sequence_f1:.3f}"
        last = f"{choice} per sequence." if self.threshold else "No threshold calls a pair of events on a known edge."
        return "\n".join([*table[1:], "", last])


def score_run(run_or_folder: RunSource, known_edges: ArrayLike | str | os.PathLike[str]) -> RunScore:
    """Scores a run against a file of causes and effects, or [n, 2] indices into its event names. No other is true."""
    run = as_run(run_or_folder)
    if isinstance(known_edges, str | os.PathLike):
        known_edges = read_known_edges(known_edges, run.log.event_names)
    known = _known_codes(run, np.asarray(known_edges))
    graph = run.graph.select(run.graph.cause != run.graph.effect)
    is_known = np.isin(pair_codes(graph.cause, graph.effect), known)
    is_called = graph.called & (graph.direction == "promotes")
    num_called, num_right = int(is_called.sum()), int((is_called & is_known).sum())
    num_types, curve = len(run.log.event_names), _f1_curve(run, known)
    return RunScore(
        num_known=len(known),
        num_called=num_called,
        num_right=num_right,
        precision=num_right / max(num_called, 1),
        recall=num_right / len(known),
        f1=2 * num_right / (num_called + len(known)),
        auroc=_auroc(graph.score, is_known, len(known), num_types * (num_types - 1) - len(known)),
        threshold=FINE_GRID[int(curve.argmax())] if curve.any() else None,
        sequence_f1=float(curve.max()),
        curve=curve,
    )


def _known_codes(run: Run, edges: np.ndarray) -> Int[np.ndarray, " _"]:
    num_types = len(run.log.event_names)
    if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
        raise InputError(f"Known edges must be integers of shape [n, 2], not {edges.dtype} of {list(edges.shape)}.")
    if ((edges < 0) | (edges >= num_types)).any():
        raise InputError(f"Known edges must hold this log's type ids, 0 to {num_types - 1}.")
    edges = edges[edges[:, 0] != edges[:, 1]].astype(np.int64)
    if not len(edges):
        raise InputError("There is no known edge between two distinct types to score against.")
    return np.unique(pair_codes(edges[:, 0], edges[:, 1]))


def _auroc(scores: np.ndarray, is_known: np.ndarray, num_known: int, num_others: int) -> float:
    """Counts the pairs at each distinct score, since the unscored ones, at 0, may be too many to list."""
    if not num_others:
        return float("nan")
    values, places = np.unique(np.append(scores, 0), return_inverse=True)
    known, others = (np.bincount(places[:-1][chosen], minlength=len(values)) for chosen in (is_known, ~is_known))
    known[places[-1]] += num_known - known.sum()
    others[places[-1]] += num_others - others.sum()
    return float(known @ (others.cumsum() - others / 2) / num_known / num_others)


def _f1_curve(run: Run, known: np.ndarray) -> Float[np.ndarray, " grid"]:
    """`graphs.f1_curve` for flat pairs. A sequence's true edges are the known ones that it has a tested pair of."""
    sequences, codes, levels = _strongest_by_sequence(run)
    num_sequences, is_known = len(run.log.sequence_names), np.isin(codes, known)
    num_true, curve = np.bincount(sequences[is_known], minlength=num_sequences), np.zeros(len(FINE_GRID))
    for level in range(len(FINE_GRID) if run.learned else 0):
        above = levels > level
        sequences, levels, is_known = sequences[above], levels[above], is_known[above]
        num_called, num_right = (np.bincount(of, minlength=num_sequences) for of in (sequences, sequences[is_known]))
        curve[level] = np.mean(2 * num_right / np.maximum(num_called + num_true, 1))
    return curve


def _strongest_by_sequence(run: Run) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sequence's tested pairs of distinct types, and how many points of the grid their best CMI exceeds."""
    log, pairs, num_levels = run.log, run.pairs, len(FINE_GRID) + 1
    cause, effect, size = log.events[pairs.cause], log.events[pairs.effect], len(log.event_names)
    shape = len(log.sequence_names), size, size
    # One integer for each pair, since sorting values is many times faster than sorting indices.
    keys = np.ravel_multi_index((log.sequence_of[pairs.effect], cause, effect), shape) * num_levels
    keys += np.searchsorted(np.array(FINE_GRID, pairs.cmi.dtype), pairs.cmi)
    groups, levels = np.divmod(np.sort(keys[cause != effect]), num_levels)
    is_last = np.diff(groups, append=-1) != 0
    sequences, *types = np.unravel_index(groups[is_last], shape)
    return sequences, pair_codes(*types), levels[is_last].astype(np.int8)
