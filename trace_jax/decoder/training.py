"""Training a decoder to predict the next event: the batches, early stopping, and going on after a kill."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from trace_jax.cmi.devices import check_same_job, device_mesh
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.checkpoints import checked_params
from trace_jax.decoder.rows import Rows, cut_sequences
from trace_jax.decoder.steps import AnyDecoder, TrainingPlan, event_losses, initial_state, take_steps
from trace_jax.decoder.training_checkpoints import Checkpoints, Progress
from trace_jax.storage.digests import digest
from trace_jax.terminal.errors import InputError, TrainingDivergedError
from trace_jax.terminal.progress import progress_bar

STEPS_PER_CALL = 20
# The running mean covers about the last third of the steps so far.
MEAN_RECENCY = 3
SECONDS_PER_CHECKPOINT = 5.0


class Trained(NamedTuple):
    """The parameters with the lowest validation loss, that loss in nats per event, and their step.

    `history` has the step and the validation loss of every evaluation.
    """

    params: Params
    validation_loss: float
    step: int
    history: tuple[tuple[int, float], ...] = ()


def train_decoder(
    decoder: AnyDecoder,
    key: PRNGKeyArray,
    sequences: Iterable[Int[ArrayLike, " _"]],
    validation_sequences: Iterable[Int[ArrayLike, " _"]],
    plan: TrainingPlan,
    *,
    params: Params | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Trained:
    """Trains on sequences of any lengths, on all devices. Raises `TrainingDivergedError` on a NaN loss.

    Args:
        params: where to start; by default `decoder.init`.
        checkpoint: a folder for Orbax checkpoints. It keeps the latest step, saved every few seconds and at the end.
            The same call goes on from it, also with more `num_steps`, or other `num_evaluations` or `patience`.
            Any other call is refused.
    """
    init_key, order_key = jax.random.split(key)
    params = decoder.init(init_key) if params is None else checked_params(decoder, params)
    rows = cut_sequences(sequences, decoder.vocab_size, decoder.window, "training")
    validation_rows = cut_sequences(validation_sequences, decoder.vocab_size, decoder.window, "validation")
    return train_on_rows(decoder, params, order_key, rows, validation_rows, plan, checkpoint, progress)


def train_on_rows(
    decoder: AnyDecoder,
    params: Params,
    key: PRNGKeyArray,
    rows: Rows,
    validation_rows: Rows,
    plan: TrainingPlan,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
    trained_types: Bool[np.ndarray, " V"] | None = None,
) -> Trained:
    """`train_decoder` on rows that are already cut.

    Of a `LagDecoder`, what belongs to a type outside `trained_types` stays as it is.
    """
    now = Progress(0, (), params, initial_state(plan, params), params, params if plan.averaged else None)
    checkpoints = None
    if checkpoint is not None:
        lasting = dataclasses.replace(plan, num_steps=1, num_evaluations=1, patience=1)
        job = digest((repr((decoder, lasting)), jax.random.key_data(key), params, rows, validation_rows))
        checkpoints = Checkpoints(Path(checkpoint), decoder, job)
        now = checkpoints.latest(now)
        check_same_job([np.array(now.step)], "checkpoints. Name a folder that all of them see.")
    if now.step > plan.num_steps:
        raise InputError(
            f"{checkpoint} has been trained for {now.step} steps, so num_steps cannot be {plan.num_steps}."
        )
    mesh = device_mesh()
    moving = jax.device_get((now.params, now.optimizer, now.mean_params))
    params, state, mean = jax.device_put(moving, NamedSharding(mesh, PartitionSpec()))

    with progress_bar("Training", plan.num_steps, show=progress) as advance:
        advance(now.step)
        unread: list[tuple[Array, int, int]] = []
        for call in _calls(key, len(rows.tokens), plan, now.step):
            if now.evaluations_since_best >= plan.patience:
                break
            count, batches = call.stop - now.step, rows.select(call.batches)
            params, state, loss = take_steps(decoder, plan, mesh, params, state, batches, count, trained_types)
            mean = _toward(mean, params, min(MEAN_RECENCY / call.number, 1.0)) if plan.averaged else None
            now = now._replace(step=call.stop, params=params, optimizer=state, mean_params=mean)
            is_saved = checkpoints is not None and checkpoints.is_due(SECONDS_PER_CHECKPOINT)
            # The device is given its next call before the host waits for the last one's loss.
            unread.append((loss, count, call.stop))
            while len(unread) > (0 if call.is_evaluated or is_saved else 1):
                loss, count, step = unread.pop(0)
                advance(count, f"loss {_require_finite(float(loss), step):.3f}")
            if call.is_evaluated:
                now = _evaluated(decoder, now, validation_rows)
            if checkpoints and is_saved:
                checkpoints.save(now)
    if not now.history or (now.step == plan.num_steps != now.history[-1][0]):
        now = _evaluated(decoder, now, validation_rows)
    if checkpoints:
        checkpoints.save(now)
    return Trained(jax.device_put(now.best_params), now.best[1], now.best[0], now.history)


def next_event_loss(decoder: AnyDecoder, params: Params, sequences: Iterable[Int[ArrayLike, " _"]]) -> float:
    """The cross-entropy in nats per event, measured as the validation loss is."""
    return _mean_loss(decoder, params, cut_sequences(sequences, decoder.vocab_size, decoder.window, "evaluation"))


def _mean_loss(decoder: AnyDecoder, params: Params, rows: Rows) -> float:
    return float(np.asarray(event_losses(decoder, params, rows)).sum(dtype=np.float64) / rows.is_target.sum())


def _evaluated(decoder: AnyDecoder, now: Progress, rows: Rows) -> Progress:
    weights = jax.device_get(now.params if now.mean_params is None else now.mean_params)
    loss = _require_finite(_mean_loss(decoder, weights, rows), now.step)
    now = now._replace(history=(*now.history, (now.step, loss)))
    return now._replace(best_params=weights) if now.best[0] == now.step else now


class _Call(NamedTuple):
    """The steps up to `stop` that one compiled call takes. `batches` may go on past them."""

    number: int
    stop: int
    batches: Int[np.ndarray, "steps batch"]
    is_evaluated: bool


def _calls(key: PRNGKeyArray, num_rows: int, plan: TrainingPlan, first_step: int) -> Iterator[_Call]:
    """Whole passes over the data, each shuffled anew. A longer plan begins with the batches of a shorter one."""
    size = min(STEPS_PER_CALL, math.ceil(plan.num_steps / plan.num_evaluations))
    num_calls, num_taken = math.ceil(plan.num_steps / size), (plan.num_steps + size) * plan.batch_size
    passes = np.tile(np.arange(num_rows), (math.ceil(num_taken / num_rows), 1))
    shuffled = np.random.default_rng(np.asarray(jax.random.bits(key, (2,)))).permuted(passes, axis=1)
    batches = shuffled.ravel()[:num_taken].reshape(-1, plan.batch_size)
    evaluated = {math.ceil(num_calls * (i + 1) / plan.num_evaluations) for i in range(plan.num_evaluations)}
    for number in range(1, num_calls + 1):
        start, stop = max((number - 1) * size, first_step), min(number * size, plan.num_steps)
        if start < stop:
            yield _Call(number, stop, batches[start : start + size], number in evaluated)


@jax.jit
def _toward(mean: Params, params: Params, share: float) -> Params:
    return jax.tree.map(lambda old, new: old + share * (new - old) if new.dtype.kind == "f" else new, mean, params)


def _require_finite(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise TrainingDivergedError(f"Training stopped: the loss was {loss} by step {step}. Lower the learning rates.")
    return loss
