"""A few real occurrences of each edge, and the events around them."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.groups import rank_in_group
from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.report.before_after import BeforeAfter, Sightings
from trace_jax.report.ruler import Ruler
from trace_jax.runs.run import Run

MAX_PER_EDGE = 4
MAX_OCCURRENCES = 6_000
MAX_WITH_CONTEXT = 400
MAX_ARCS = 5_000
CONTEXT = 4
"""How many events are kept on each side of a cause and of an effect."""

CANDIDATES_PER_EDGE = 50


class Examples(NamedTuple):
    """`events` are all those of the log that the examples show, and `arcs` the rows of `run.called` between them."""

    occurrences: Sightings
    events: Int[np.ndarray, " n"]
    arcs: Int[np.ndarray, " a"]


def choose_examples(
    run: Run, pair_edges: Int[np.ndarray, " C"], sightings: Sightings, counted: BeforeAfter, ruler: Ruler
) -> Examples:
    """At random among each edge's called pairs. Sightings stand in where those are too few or too far apart."""
    rng = np.random.default_rng(0)
    is_raised = (pair_edges >= 0) & (run.directions != "inhibits")
    called = np.stack([pair_edges, run.called.cause, run.called.effect])[:, is_raised]
    called, sighted = _thinned(called, rng), _thinned(np.stack(sightings), rng)
    distances = ruler.places[called[2]] - ruler.places[called[1]]
    is_near = distances <= (counted.width * counted.reach)[called[0]]
    merits = np.append(np.where(is_near, 2, 0), np.ones(sighted.shape[1]))
    candidates = Sightings(*np.concatenate([called, sighted], axis=1))
    most = int(np.clip(MAX_OCCURRENCES // max(len(counted.width), 1), 1, MAX_PER_EDGE))
    occurrences = _best(run, candidates, merits + rng.random(len(merits)), most)
    events = _with_context(run, occurrences)
    (arcs,) = np.nonzero((pair_edges >= 0) & np.isin(run.called.cause, events) & np.isin(run.called.effect, events))
    return Examples(occurrences, events, arcs[np.argsort(-run.called.cmi[arcs], kind="stable")[:MAX_ARCS]])


def _thinned(candidates: Int[np.ndarray, "3 n"], rng: np.random.Generator) -> Int[np.ndarray, "3 m"]:
    edge = candidates[0]
    return candidates[:, rng.random(len(edge)) * np.bincount(edge)[edge] < CANDIDATES_PER_EDGE]


def _best(run: Run, candidates: Sightings, merits: Float[np.ndarray, " n"], most: int) -> Sightings:
    """An edge uses each cause once, and a sequence again only when it has no other of the same merit."""
    edge, cause, _ = candidates
    (fresh,) = np.nonzero(rank_in_group(pair_codes(edge, cause), merits) == 0)
    edge, cause, merits = edge[fresh], cause[fresh], merits[fresh]
    repeats = rank_in_group(pair_codes(edge, run.log.sequence_of[cause]), merits)
    (chosen,) = np.nonzero(rank_in_group(edge, np.floor(merits) + merits % 1 / 2 + (repeats == 0) / 2) < most)
    chosen = chosen[np.lexsort((cause[chosen], edge[chosen]))]
    return Sightings(*np.stack(candidates)[:, fresh[chosen]])


def _with_context(run: Run, occurrences: Sightings) -> Int[np.ndarray, " n"]:
    """The events of all occurrences, and the neighbours of those of the clearest edges."""
    ends, log = np.stack([occurrences.cause, occurrences.effect]), run.log
    centres = ends[:, :MAX_WITH_CONTEXT][ends[:, :MAX_WITH_CONTEXT] >= 0, None]
    sequences = log.sequence_of[centres]
    around = (centres + np.arange(-CONTEXT, CONTEXT + 1)).clip(log.starts[sequences], log.starts[sequences + 1] - 1)
    return np.union1d(ends[ends >= 0], around)
