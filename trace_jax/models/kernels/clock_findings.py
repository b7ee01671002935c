"""What one task finds on one clock. Each part is made on first use, and shared by all its steps."""

import dataclasses
import functools

import jax
import numpy as np
from jaxtyping import Bool

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.edges.calling import call_edges
from trace_jax.edges.evidence import Evidence
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.clock import Clock, step_clock, time_clock
from trace_jax.models.kernels.fitting import fit_and_test
from trace_jax.models.kernels.prediction import Losses, trial_losses
from trace_jax.models.kernels.terms import Kernels, Windows
from trace_jax.models.kernels.timeline import Timeline
from trace_jax.models.task import Task
from trace_jax.storage.checkpoints import kept_arrays

TRIAL_EVENTS = 300_000


@dataclasses.dataclass(frozen=True)
class ClockFindings:
    """`name` is that of its checkpoint."""

    task: Task
    clock: Clock
    name: str

    @functools.cached_property
    def background(self) -> Background:
        return Background(Timeline(self.task.log, self.clock, self.task.options))

    @functools.cached_property
    def trial(self) -> Losses:
        """A large log is tried on its first sequences, unless links join them to the others."""
        log, options = self.task.log, self.task.options
        if log.num_events <= TRIAL_EVENTS or options.links is not None:
            return trial_losses(self.background)
        clock = self.clock._replace(times=self.clock.times[:TRIAL_EVENTS])
        return trial_losses(Background(Timeline(log.head(TRIAL_EVENTS), clock, options)))

    @functools.cached_property
    def tested(self) -> tuple[Kernels, Evidence]:
        arrays = kept_arrays(self.task.checkpoint(self.name), lambda: jax.tree.leaves(fit_and_test(self.background)))
        count = len(Windows._fields)
        return Kernels(Windows(*arrays[:count]), arrays[count]), Evidence(*arrays[count + 1 :])

    @functools.cached_property
    def called(self) -> TypeGraph:
        graph = call_edges(self.tested[1], len(self.task.log.event_names), *self.task.options.prior)
        return graph.select(graph.called)

    def promoted(self, pieces: Windows) -> Bool[np.ndarray, " G"]:
        """Whether the graph calls each piece's pair of types."""
        graph = self.called.select(self.called.direction == "promotes")
        return np.isin(pieces.codes, pair_codes(graph.cause, graph.effect))


def by_steps(task: Task) -> ClockFindings:
    return ClockFindings(task, step_clock(task.log, task.options.max_lag), "steps")


def by_time(task: Task) -> ClockFindings:
    return ClockFindings(task, time_clock(task.log, task.options.max_delay, task.options.links is not None), "times")
