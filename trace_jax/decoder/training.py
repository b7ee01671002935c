"""Training a decoder to predict the next event: the batches, early stopping, and going on after a kill."""

import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import ArrayLike, Bool, Float, Int, PRNGKeyArray

from trace_jax.cmi.devices import device_mesh
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.rows import Rows, cut_sequences
from trace_jax.decoder.steps import AnyDecoder, TrainingPlan, event_losses, initial_state, take_steps
from trace_jax.storage.checkpoints import read_arrays, write_arrays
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


class _Progress(NamedTuple):
    """All that training needs to go on. `losses[call]` is infinite where there was no evaluation."""

    num_calls: int
    params: Params
    state: optax.OptState
    mean_params: Params
    best_params: Params
    losses: Float[np.ndarray, " calls"]

    @property
    def evaluations_since_best(self) -> int:
        return int(np.isfinite(self.losses[self.losses.argmin() + 1 :]).sum())


def train_decoder(
    decoder: AnyDecoder,
    key: PRNGKeyArray,
    sequences: Iterable[Int[ArrayLike, " _"]],
    validation_sequences: Iterable[Int[ArrayLike, " _"]],
    plan: TrainingPlan,
    *,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> Trained:
    """Trains from scratch on sequences of any lengths, on all devices. Raises `TrainingDivergedError` on a NaN loss.

    `checkpoint` names a file that is rewritten every few seconds. The same call goes on from it, and any
    other call is refused.
    """
    rows = cut_sequences(sequences, decoder.vocab_size, decoder.window, "training")
    validation_rows = cut_sequences(validation_sequences, decoder.vocab_size, decoder.window, "validation")
    init_key, order_key = jax.random.split(key)
    params = decoder.init(init_key)
    return train_on_rows(decoder, params, order_key, rows, validation_rows, plan, checkpoint, progress)


def train_on_rows(
    decoder: AnyDecoder,
    params: Params,
    key: PRNGKeyArray,
    rows: Rows,
    validation_rows: Rows,
    plan: TrainingPlan,
    checkpoint: Path | None = None,
    progress: bool = True,
    trained_types: Bool[np.ndarray, " V"] | None = None,
) -> Trained:
    """`train_decoder` from given parameters, on rows that are already cut.

    Of a `LagDecoder`, what belongs to a type outside `trained_types` stays as it is.
    """
    calls = _batch_order(key, len(rows.tokens), plan)
    steps = np.minimum(np.arange(len(calls) + 1) * calls.shape[1], plan.num_steps).tolist()
    evaluate_after = {math.ceil(len(calls) * (i + 1) / plan.num_evaluations) for i in range(plan.num_evaluations)}
    now = _Progress(0, params, initial_state(plan, params), params, params, np.full(len(calls) + 1, np.inf))
    job = digest((repr((decoder, plan)), calls, rows, validation_rows)) if checkpoint else ""
    if checkpoint and checkpoint.exists():
        now = _restore(checkpoint, job, now)
    mesh, saved_at = device_mesh(), time.monotonic()
    params, state = jax.device_put(jax.device_get((now.params, now.state)), NamedSharding(mesh, PartitionSpec()))

    with progress_bar("Training", plan.num_steps, show=progress) as advance:
        advance(steps[now.num_calls])
        while now.num_calls < len(calls) and now.evaluations_since_best < plan.patience:
            call = now.num_calls + 1
            count = steps[call] - steps[call - 1]
            batches = rows.select(calls[call - 1])
            params, state, loss = take_steps(decoder, plan, mesh, params, state, batches, count, trained_types)
            advance(count, f"loss {_require_finite(float(loss), steps[call]):.3f}")
            mean = _toward(now.mean_params, params, min(MEAN_RECENCY / call, 1)) if plan.averaged else params
            now = now._replace(num_calls=call, params=params, state=state, mean_params=mean)
            if call in evaluate_after:
                weights = jax.device_get(mean)
                now.losses[call] = _require_finite(_mean_loss(decoder, weights, validation_rows), steps[call])
                now = now._replace(best_params=weights) if now.losses.argmin() == call else now
            if checkpoint and time.monotonic() - saved_at > SECONDS_PER_CHECKPOINT:
                write_arrays(checkpoint, [job, *jax.tree.leaves(now)])
                saved_at = time.monotonic()

    history = tuple((step, loss) for step, loss in zip(steps, now.losses.tolist(), strict=True) if loss < math.inf)
    return Trained(jax.device_put(now.best_params), float(now.losses.min()), steps[now.losses.argmin()], history)


def next_event_loss(decoder: AnyDecoder, params: Params, sequences: Iterable[Int[ArrayLike, " _"]]) -> float:
    """The cross-entropy in nats per event, measured as the validation loss is."""
    return _mean_loss(decoder, params, cut_sequences(sequences, decoder.vocab_size, decoder.window, "evaluation"))


def _mean_loss(decoder: AnyDecoder, params: Params, rows: Rows) -> float:
    return float(np.asarray(event_losses(decoder, params, rows)).sum(dtype=np.float64) / rows.is_target.sum())


def _batch_order(key: PRNGKeyArray, num_rows: int, plan: TrainingPlan) -> Int[np.ndarray, "calls steps batch"]:
    """Row numbers for every step: whole passes over the data, each shuffled anew."""
    steps_per_call = min(STEPS_PER_CALL, math.ceil(plan.num_steps / plan.num_evaluations))
    shape = (math.ceil(plan.num_steps / steps_per_call), steps_per_call, plan.batch_size)
    passes = np.tile(np.arange(num_rows), (math.ceil(math.prod(shape) / num_rows), 1))
    shuffled = np.random.default_rng(np.asarray(jax.random.bits(key, (2,)))).permuted(passes, axis=1)
    return shuffled.ravel()[: math.prod(shape)].reshape(shape)


def _toward(mean: Params, params: Params, share: float) -> Params:
    def moved(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return old + share * (new - old) if new.dtype.kind == "f" else new

    return jax.tree.map(moved, *jax.device_get((mean, params)))


def _restore(checkpoint: Path, job: str, like: _Progress) -> _Progress:
    stored = read_arrays(checkpoint)
    if [str(array) for array in stored[:1]] != [job]:
        raise InputError(f"{checkpoint} is the checkpoint of another training. Delete it, or name another file.")
    restored = jax.tree.unflatten(jax.tree.structure(like), stored[1:])
    return restored._replace(num_calls=int(restored.num_calls))


def _require_finite(loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise TrainingDivergedError(f"Training stopped: the loss was {loss} by step {step}. Lower the learning rates.")
    return loss
