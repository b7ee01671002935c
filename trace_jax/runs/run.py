"""What `discover` returns: a log, the scores found in it, and the calls that follow from a threshold."""

import dataclasses
import functools
import math

import numpy as np
from jaxtyping import Bool, Int, Shaped

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.cmi.error_bars import is_undecided
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.logs.event_log import EventLog
from trace_jax.runs.named_edges import Edge, named_edges
from trace_jax.runs.named_graph import NamedGraph
from trace_jax.runs.notebook import run_html
from trace_jax.runs.summary import Summary
from trace_jax.terminal.errors import InputError

# Earlier runs keep the directions that they were saved with.
DISPLACING_FORMAT = 3


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One run of `discover`.

    Attributes:
        pairs: every tested pair of events, called or not.
        graph: every scored pair of types. Its calls do not depend on the threshold. `graph.to_frame()` has the names.
        summary: the content of summary.json.
        links: the pairs of linked sequences, if the run has them.
    """

    log: EventLog
    pairs: ScoredPairs
    graph: TypeGraph
    summary: Summary
    links: Int[np.ndarray, "n 2"] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "graph", NamedGraph.of(self.graph, self.log.event_names))

    def _repr_html_(self) -> str:
        return run_html(NamedGraph.of(self.graph, self.log.event_names), self.log.num_events)

    def __repr__(self) -> str:
        return f"<Run of {self.log.num_events:,} events: {self.num_edges:,} called pairs>"

    @property
    def threshold(self) -> float:
        return self.summary["threshold"]["value"]

    @property
    def learned(self) -> bool:
        """Whether the model predicts better than the event frequencies. One that does not calls no pair."""
        return bool(self.summary["fit"] and self.summary["fit"]["learned"])

    @property
    def has_links(self) -> bool:
        return bool(self.summary["settings"].get("links"))

    @functools.cached_property
    def called(self) -> ScoredPairs:
        """The pairs above the threshold."""
        return self.pairs.select(np.flatnonzero(self.pairs.cmi > (self.threshold if self.learned else np.inf)))

    @property
    def num_edges(self) -> int:
        return len(self.called.cause)

    @functools.cached_property
    def directions(self) -> Shaped[np.ndarray, " C"]:
        """Each called pair's `Direction`."""
        directions = np.where(self.called.sign > 0, "promotes", "inhibits").astype("U9")
        if self.summary.get("format_version", DISPLACING_FORMAT) >= DISPLACING_FORMAT:
            lowered = np.flatnonzero(self.called.sign <= 0)
            directions[lowered[self._is_crowded_out(self.called.select(lowered))]] = "displaces"
        if self.log.times is not None:
            tied = np.flatnonzero(self.log.times[self.called.cause] == self.log.times[self.called.effect])
            directions[tied[~self._is_directed(self.called.select(tied))]] = "together"
        return directions

    @functools.cached_property
    def edges(self) -> list[Edge]:
        """The rows of edges.csv."""
        return self.edges_at(np.arange(self.num_edges))

    def edges_at(self, rows: Int[np.ndarray, " _"]) -> list[Edge]:
        """Some of the called pairs, in the log's own names."""
        return named_edges(self.log, self.called.select(rows), self.directions[rows])

    def with_threshold(self, threshold: float, why: str = "chosen by the user") -> "Run":
        """The same scores, called at another threshold."""
        if not (math.isfinite(threshold) and threshold >= 0):
            raise InputError(f"The threshold must be a finite number of nats, 0 or more, but is {threshold}.")
        before = self.summary["threshold"]
        run = dataclasses.replace(self, summary=self.summary.copy())
        default = before.get("default", before["value"])
        run.summary["threshold"] = {**before, "value": float(threshold), "why": why, "default": default}
        run.summary["num_edges"] = run.num_edges
        return run

    def num_undecided(self, threshold: float | None = None) -> int:
        """How many pairs lie within two standard errors of a threshold, by default the run's own."""
        threshold = self.threshold if threshold is None else threshold
        return int(is_undecided(self.pairs.cmi, self.pairs.std_error, threshold).sum())

    def for_chains(self) -> "Run":
        """The run in which to follow chains of single events."""
        return self

    def _is_crowded_out(self, pairs: ScoredPairs) -> Bool[np.ndarray, " _"]:
        """Whether each pair's cause promotes some other type, and the graph does not call the pair inhibiting."""
        graph, cause, effect = self.graph.select(self.graph.called), *self.log.events[[pairs.cause, pairs.effect]]
        promoting, inhibiting = (graph.select(graph.direction == way) for way in ("promotes", "inhibits"))
        codes, promoted = pair_codes(cause, effect), pair_codes(promoting.cause, promoting.effect)
        num_others = np.bincount(promoting.cause, minlength=len(self.log.event_names))[cause] - np.isin(codes, promoted)
        return (num_others > 0) & ~np.isin(codes, pair_codes(inhibiting.cause, inhibiting.effect))

    def _is_directed(self, pairs: ScoredPairs) -> Bool[np.ndarray, " _"]:
        """Whether the graph knows from the rest of the log that these pairs' causes come first."""
        directed = self.graph.select(self.graph.called & (self.graph.direction != "together"))
        codes = pair_codes(self.log.events[pairs.cause], self.log.events[pairs.effect])
        return np.isin(codes, pair_codes(directed.cause, directed.effect))
