"""How often each edge's effect comes before and after its cause, counted in the log with no model."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.distinct import numbered
from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.time_index import LONGEST_TIME, TimeIndex
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.report.lookouts import Lookouts, are_linked, choose_lookouts
from trace_jax.report.round_spans import rounded_up
from trace_jax.report.ruler import Ruler
from trace_jax.runs.run import Run

BARS_A_SIDE = 8
BARS_TO_TYPICAL = 3
LOOKOUTS_AT_ONCE = 50_000

# The bounds of the bars, in widths from the cause. The two zeros enclose the middle bar, which holds the ties.
_SIDES = np.repeat([-1, 1], BARS_A_SIDE + 1)
_BOUNDS = np.append(np.arange(-BARS_A_SIDE, 1), np.arange(BARS_A_SIDE + 1))


class BeforeAfter(NamedTuple):
    """A row for each edge.

    Attributes:
        counts: the pairs of a cause and an effect, by how far the effect lies before or after.
        chance: the same, if each sequence's effects were spread evenly over it.
        width: of a bar, on the ruler.
        reach: how many bars on each side hold twice the typical distance.
        num_causes: around how many events of the cause the effects were counted.
        is_linked: whether those in linked sequences count too.
    """

    counts: Int[np.ndarray, "G B"]
    chance: Float[np.ndarray, "G B"]
    width: Float[np.ndarray, " G"]
    reach: Int[np.ndarray, " G"]
    num_causes: Int[np.ndarray, " G"]
    is_linked: Bool[np.ndarray, " G"]


class Sightings(NamedTuple):
    """Causes that behave as their edge says, each with its next effect. After one that inhibits, that may be -1."""

    edge: Int[np.ndarray, " n"]
    cause: Int[np.ndarray, " n"]
    effect: Int[np.ndarray, " n"]


def count_before_after(
    run: Run, edges: TypeGraph, pair_edges: Int[np.ndarray, " C"], ruler: Ruler
) -> tuple[BeforeAfter, Sightings]:
    is_linked = are_linked(run, edges, pair_edges)
    lookouts, num_causes = choose_lookouts(run, edges, is_linked)
    counter = _Counter(run, edges, ruler)
    parts = np.array_split(np.stack(lookouts), len(lookouts.edge) // LOOKOUTS_AT_ONCE + 1, axis=1)
    counts, chance, sightings = zip(*(counter.look(Lookouts(*part)) for part in parts), strict=True)
    found = BeforeAfter(
        np.sum(counts, axis=0).astype(int), np.sum(chance, axis=0), counter.width, counter.reach, num_causes, is_linked
    )
    return found, Sightings(*np.concatenate(sightings, axis=1))


class _Counter:
    def __init__(self, run: Run, edges: TypeGraph, ruler: Ruler) -> None:
        self.log, self.edges, self.ruler = run.log, edges, ruler
        self.typical = ruler.typical_distances(edges)
        self.width = rounded_up(np.maximum(self.typical / BARS_TO_TYPICAL, ruler.tick), ruler.unit)
        self.reach = np.ceil(2 * self.typical / self.width).clip(1, BARS_A_SIDE).astype(int)
        (self.events,) = np.nonzero(np.isin(run.log.events, edges.effect))
        self.moments, ranks = numbered(ruler.places[self.events])
        # An event on a bound belongs to the bar nearer the cause, however its time was rounded.
        self.rounding = 2 * np.spacing(ruler.places.max() + BARS_A_SIDE * self.width.max(initial=0))
        self.index = TimeIndex(pair_codes(run.log.events, run.log.sequence_of)[self.events], ranks)

    def look(self, lookouts: Lookouts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """These lookouts' share of the counts, of the chance and of the sightings."""
        origins = self.index.locate(pair_codes(self.edges.effect[lookouts.edge], lookouts.sequence))
        (has_effects,) = np.nonzero(origins >= 0)
        lookouts, origins = Lookouts(*np.stack(lookouts)[:, has_effects]), origins[has_effects]
        edge, cause, sequence = lookouts
        first, stop = (self.index.place(origins, np.array(end)) for end in (0, LONGEST_TIME))
        is_itself = (self.edges.cause == self.edges.effect)[edge] & (self.log.sequence_of[cause] == sequence)

        bounds = self.ruler.places[cause, None] + _BOUNDS * self.width[edge, None]
        places = self.index.place(origins[:, None], np.searchsorted(self.moments, bounds + _SIDES * self.rounding))
        counts = np.diff(places)
        counts[:, BARS_A_SIDE] -= is_itself
        chance = self._shares_of_sequence(bounds, sequence) * (stop - first - is_itself)[:, None]
        return self._by_edge(edge, counts), self._by_edge(edge, chance), self._sightings(lookouts, places, stop)

    def _shares_of_sequence(self, bounds: Float[np.ndarray, "L B+1"], sequence: np.ndarray) -> Float[np.ndarray, "L B"]:
        """Each moment stands for the tick around it, so that ties have a chance too."""
        half, starts = self.ruler.tick / 2, self.log.starts
        start = self.ruler.places[starts[sequence], None] - half
        end = self.ruler.places[starts[sequence + 1] - 1, None] + half
        return np.diff((bounds + _SIDES * half).clip(start, end)) / (end - start)

    def _by_edge(self, edge: np.ndarray, values: np.ndarray) -> Float[np.ndarray, "G B"]:
        return np.stack([np.bincount(edge, bar, len(self.width)) for bar in values.T], axis=1)

    def _sightings(self, lookouts: Lookouts, places: Int[np.ndarray, "L B+1"], stop: np.ndarray) -> np.ndarray:
        edge, cause, _ = lookouts
        rows, direction = np.arange(len(edge)), self.edges.direction
        following = places[rows, BARS_A_SIDE + (self.typical > 0)[edge]]
        is_followed = following < places[rows, BARS_A_SIDE + 1 + (self.reach * (direction != "together"))[edge]]
        effect = np.where(following < stop, self.events[self.index.order[following.clip(max=stop - 1)]], -1)
        is_seen = (is_followed != (direction == "inhibits")[edge]) & (effect != cause)
        return np.stack([edge, cause, effect])[:, is_seen]
