"""Which model a log gets."""

import dataclasses
from collections.abc import Sequence
from typing import cast

import numpy as np

from trace_jax.cmi.engine.parallel_calls import on_cores
from trace_jax.logs.event_log import EventLog
from trace_jax.models.options import ModelKind, has_clock
from trace_jax.models.order.model import OrderModel
from trace_jax.models.protocol import LogModel
from trace_jax.models.rates.model import RatesModel
from trace_jax.models.task import Task

KINDS: tuple[type[LogModel], ...] = (RatesModel, OrderModel)
# Order cannot tell steps that run side by side from steps that cause each other, so it must gain clearly more.
ORDER_MARGIN = 1.15


def choose_model(task: Task, given: Sequence[LogModel] = ()) -> tuple[LogModel, str]:
    """The model for this log and these options, and why. A `given` one that applies is not fitted again."""
    options, usable = task.options, {model.kind: model for model in given if model.applies_to(task)}

    def model_of(kind: ModelKind) -> LogModel:
        if kind in usable:
            return usable[kind].measured_on(task)
        return next(each for each in KINDS if each.kind == kind).fit(task)

    if options.intervention == "staircase":
        return model_of("order"), "the staircase uses the order alone"
    if options.model_kind:
        return model_of(options.model_kind), "it was asked for"
    if given and given[0].kind in usable:
        return model_of(given[0].kind), "it was given, and its loss is measured on this log"
    if options.links is not None:
        return model_of("rates"), "only times relate the events of linked sequences"
    if not has_clock(task.log) or _is_evenly_spaced(task.log):
        return model_of("order"), "the log gives only the order of its events"

    by_time, by_order = on_cores(lambda kind: kind.trial(task), KINDS)
    why = f"the held-out loss is {by_time.validation_loss:.3f} by time, and {by_order.validation_loss:.3f} by order"
    of_time, of_order = (trial.frequency_loss - trial.validation_loss for trial in (by_time, by_order))
    if ORDER_MARGIN * of_time >= of_order:
        return model_of("rates"), why + ", which is too close to prefer order" * (of_time < of_order)
    return dataclasses.replace(cast(OrderModel, model_of("order")), held_out=by_order), why


def _is_evenly_spaced(log: EventLog) -> bool:
    assert log.times is not None
    gaps = np.diff(log.times)[np.diff(log.sequence_of) == 0]
    return bool(np.allclose(gaps[gaps > 0], gaps.max(initial=0), rtol=1e-4, atol=0))
