"""A run's graph of types, which knows the types' names."""

from typing import TYPE_CHECKING

import numpy as np

from trace_jax.edges.type_graph import TypeGraph
from trace_jax.runs.named_edges import as_objects

if TYPE_CHECKING:
    import pandas as pd


class NamedGraph(TypeGraph):
    event_names: list[str]

    @classmethod
    def of(cls, graph: TypeGraph, event_names: list[str]) -> "NamedGraph":
        named = cls(*graph)
        named.event_names = event_names
        return named

    def select(self, chosen: np.ndarray) -> "NamedGraph":
        return NamedGraph.of(super().select(chosen), self.event_names)

    def to_frame(self) -> "pd.DataFrame":
        """The rows and columns of graph.csv."""
        import pandas as pd

        names = as_objects(self.event_names)
        return pd.DataFrame(self._asdict() | {"cause": names[self.cause], "effect": names[self.effect]})
