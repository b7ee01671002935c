"""Which edges the page holds, and which pairs of single events belong to each."""

import numpy as np
from jaxtyping import Bool, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.runs.run import Run

MAX_CALLED_EDGES = 5_000
MAX_UNCALLED_EDGES = 500


def distinct_edges(graph: TypeGraph) -> TypeGraph:
    """The called edges. A `together` pair has a row each way in the graph, and one here."""
    called = graph.select(graph.called)
    is_tie = called.direction == "together"
    has_twin = np.isin(pair_codes(called.effect, called.cause), pair_codes(called.cause, called.effect)[is_tie])
    return called.select(~(is_tie & has_twin & (called.cause > called.effect)))


def best_edges(graph: TypeGraph) -> TypeGraph:
    """The called edges and then the uncalled pairs that have any evidence, each with the clearest first."""
    uncalled = graph.select(~graph.called & ((graph.score != 0) | (graph.prior != "")))
    parts = [
        part.select(np.argsort(-np.abs(part.score), kind="stable")[:most])
        for part, most in ((distinct_edges(graph), MAX_CALLED_EDGES), (uncalled, MAX_UNCALLED_EDGES))
    ]
    return TypeGraph(*map(np.concatenate, zip(*parts, strict=True)))


def are_roots(graph: TypeGraph, types: Int[np.ndarray, " T"]) -> Bool[np.ndarray, " T"]:
    """A root promotes another type, and no other promotes it."""
    promoting = graph.select(graph.called & (graph.direction == "promotes") & (graph.cause != graph.effect))
    return np.isin(types, np.setdiff1d(promoting.cause, promoting.effect))


def edges_of_pairs(run: Run, edges: TypeGraph) -> Int[np.ndarray, " C"]:
    """For each of `run.called`, the row of `edges` with its types and its direction, or -1."""
    cause, effect = run.log.events[run.called.cause], run.log.events[run.called.effect]
    rows = np.full(run.num_edges, -1)
    for direction in np.unique(edges.direction):
        (own,), (pairs,) = np.nonzero(edges.direction == direction), np.nonzero(run.directions == direction)
        codes = _codes(edges.cause[own], edges.effect[own], direction)
        wanted = _codes(cause[pairs], effect[pairs], direction)
        order = np.argsort(codes)
        nearest = order[np.searchsorted(codes, wanted, sorter=order).clip(max=len(own) - 1)]
        rows[pairs] = np.where(codes[nearest] == wanted, own[nearest], -1)
    return rows


def _codes(cause: np.ndarray, effect: np.ndarray, direction: str) -> Int[np.ndarray, " n"]:
    return pair_codes(*(np.sort([cause, effect], axis=0) if direction == "together" else (cause, effect)))
