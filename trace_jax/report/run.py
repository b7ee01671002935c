"""What `discover` returns: a log, the scores found in it, and the calls that follow from a threshold."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from trace_jax.error_bars import is_undecided
from trace_jax.errors import InputError
from trace_jax.graphs.findings import ScoredPairs, TypeGraph
from trace_jax.graphs.pair_codes import pair_codes
from trace_jax.logs.event_log import EventLog
from trace_jax.report.edges import INHIBITS, PROMOTES, TOGETHER, Edge, named_edges


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One run of `discover`. It unpacks as `edges, summary`.

    Attributes:
        pairs: every tested pair of events, called or not.
        graph: every scored pair of types. Its calls do not depend on the threshold.
        summary: the content of summary.json.
    """

    log: EventLog
    pairs: ScoredPairs
    graph: TypeGraph
    summary: dict[str, Any]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.edges, self.summary))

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
    def directions(self) -> Int[np.ndarray, " C"]:
        """Each called pair's direction, as an index into `DIRECTIONS`."""
        directions = np.where(self.called.sign > 0, np.int8(PROMOTES), np.int8(INHIBITS))
        if self.log.times is not None:
            tied = np.flatnonzero(self.log.times[self.called.cause] == self.log.times[self.called.effect])
            directions[tied[~self._is_directed(self.called.select(tied))]] = TOGETHER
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
        chosen = before | {"value": float(threshold), "why": why, "default": before.get("default", before["value"])}
        run = dataclasses.replace(self, summary=self.summary | {"threshold": chosen})
        run.summary["num_edges"] = run.num_edges
        return run

    def num_undecided(self, threshold: float | None = None) -> int:
        """How many pairs lie within two standard errors of a threshold, by default the run's own."""
        threshold = self.threshold if threshold is None else threshold
        return int(is_undecided(self.pairs.cmi, self.pairs.std_error, threshold).sum())

    def _is_directed(self, pairs: ScoredPairs) -> Bool[np.ndarray, " _"]:
        """Whether the graph knows from the rest of the log that these pairs' causes come first."""
        directed = self.graph.select(self.graph.called & (self.graph.direction != "together"))
        codes = pair_codes(self.log.events[pairs.cause], self.log.events[pairs.effect])
        return np.isin(codes, pair_codes(directed.cause, directed.effect))
