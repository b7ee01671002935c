"""Which model a log gets."""

from collections.abc import Sequence

from trace_jax.models.options import ModelKind, has_clock
from trace_jax.models.order.model import OrderModel
from trace_jax.models.protocol import LogModel
from trace_jax.models.rates.model import RatesModel
from trace_jax.models.rates.timeline import is_watched_throughout, times_tell_types
from trace_jax.models.task import Task

KINDS: tuple[type[LogModel], ...] = (RatesModel, OrderModel)


def choose_model(task: Task, given: Sequence[LogModel] = (), why_given: str = "") -> tuple[LogModel, str]:
    """The model for this log and these options, and why. A `given` one that applies is not fitted again."""
    options, usable = task.options, {model.kind: model for model in given if model.applies_to(task)}

    def model_of(kind: ModelKind) -> LogModel:
        return usable.get(kind) or next(each for each in KINDS if each.kind == kind).fit(task)

    if options.intervention == "staircase":
        return model_of("order"), "the staircase uses the order alone"
    if options.model_kind:
        return model_of(options.model_kind), "it was asked for"
    if given and given[0].kind in usable:
        return given[0], why_given
    if not has_clock(task.log):
        return model_of("order"), "the log gives only the order of its events"
    rates = RatesModel.fit(task)
    if options.links is not None:
        return rates, "only times relate the events of linked sequences"
    if is_watched_throughout(task.log) and times_tell_types(task.log):
        return rates, "the sequences run through most of the log's time, and their gaps depend on the types"
    order = model_of("order")
    if not (rates.held_out.learned and rates.fitted.tells_types):
        return order, "the times do not help to predict which event comes"
    gain, order_gain = (each.frequency_loss - each.validation_loss for each in (rates.held_out, order.held_out))
    why = f"times tell {gain:.2f} nats about which event comes, and order tells {order_gain:.2f}"
    return rates if gain > max(order_gain, 0) else order, why
