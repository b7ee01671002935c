"""How the page measures the distance between two events: as the edges were tested, by time or in steps."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from trace_jax.arrays.distinct import distinct
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.logs.event_log import elapsed
from trace_jax.models.kernels.clock import step_clock
from trace_jax.runs.run import Run


class Ruler(NamedTuple):
    """`places` has each event's time, or its step, which events at the same time share. `tick` is the finest gap."""

    places: Float[np.ndarray, " E"]
    tick: float
    is_time: bool
    unit: str | None

    def typical_distances(self, edges: TypeGraph) -> Float[np.ndarray, " G"]:
        """A pair that has none of its own takes that of the others."""
        distances = np.where(edges.direction == "together", 0, edges.delay if self.is_time else edges.lag)
        known = distances[distances > 0]
        return np.nan_to_num(distances, nan=np.median(known) if len(known) else self.tick)


def ruler_of(run: Run) -> Ruler:
    log, fit = run.log, run.summary["fit"]
    if log.times is None or not fit or fit.get("model") != "rates":
        return Ruler(step_clock(log, None).times.astype(float), 1.0, False, None)
    moments = distinct(log.times)
    gaps = elapsed(moments, np.arange(len(moments) - 1), np.arange(1, len(moments)))
    return Ruler(log.times, float(gaps[gaps > 0].min()) if gaps.any() else 1.0, True, log.time_unit)
