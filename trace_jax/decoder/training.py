"""Training the decoder to predict the next event."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from trace_jax.cmi.checks import check_count
from trace_jax.cmi.chunks import chunked_vmap, tokens_per_chunk
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.rows import Rows, cut_into_rows
from trace_jax.errors import TrainingDivergedError
from trace_jax.progress import progress_bar

STEPS_PER_CALL = 20
WARMUP_SHARE = 0.02
DECAY_SHARE = 0.7


@dataclasses.dataclass(frozen=True)
class TrainingPlan:
    """How long and how fast to train. Muon moves the blocks' matrices, and Adam everything else.

    Attributes:
        batch_size: rows per step, each of at most one attention window.
        num_evaluations: how often the validation loss is measured. The best parameters are kept.
        patience: stop after this many evaluations in a row with no new best.
    """

    num_steps: int
    batch_size: int = 32
    learning_rate: float = 0.01
    embedding_rate: float = 0.3
    head_rate: float = 0.012
    num_evaluations: int = 4
    patience: int = 4

    def __post_init__(self) -> None:
        for name in ("num_steps", "batch_size", "num_evaluations", "patience"):
            check_count(name, getattr(self, name), 1)


class Trained(NamedTuple):
    """The parameters with the lowest validation loss, that loss in nats per event, and their step."""

    params: Params
    validation_loss: float
    step: int


def train_decoder(
    decoder: Decoder,
    key: PRNGKeyArray,
    sequences: Iterable[Int[ArrayLike, " _"]],
    validation_sequences: Iterable[Int[ArrayLike, " _"]],
    plan: TrainingPlan,
    *,
    progress: bool = True,
) -> Trained:
    """Trains from scratch on sequences of any lengths. Raises `TrainingDivergedError` on a NaN loss."""
    rows = cut_into_rows(decoder, sequences, "training")
    validation_rows = cut_into_rows(decoder, validation_sequences, "validation")
    init_key, order_key = jax.random.split(key)
    params = decoder.init(init_key)
    state = jax.jit(_optimizer(plan).init)(params)
    calls = _batch_order(order_key, len(rows.tokens), plan)
    evaluate_after = {math.ceil(len(calls) * (i + 1) / plan.num_evaluations) for i in range(plan.num_evaluations)}

    best, since_best, step = Trained(params, math.inf, 0), 0, 0
    with progress_bar("Training", plan.num_steps, show=progress) as advance:
        for call, batches in enumerate(calls, 1):
            count = min(len(batches), plan.num_steps - step)
            params, state, loss = _train_steps(decoder, plan, params, state, rows.select(batches), count)
            step += count
            advance(count, f"loss {_require_finite(loss, step):.3f}")
            if call in evaluate_after:
                held_out = _require_finite(_mean_loss(decoder, params, validation_rows), step)
                since_best += 1
                if held_out < best.validation_loss:
                    best, since_best = Trained(params, held_out, step), 0
                if since_best >= plan.patience:
                    break
    return best


def next_event_loss(decoder: Decoder, params: Params, sequences: Iterable[Int[ArrayLike, " _"]]) -> float:
    """The cross-entropy in nats per event, measured as the validation loss is."""
    return float(_mean_loss(decoder, params, cut_into_rows(decoder, sequences, "evaluation")))


def _batch_order(key: PRNGKeyArray, num_rows: int, plan: TrainingPlan) -> Int[np.ndarray, "calls steps batch"]:
    """Row numbers for every step: whole passes over the data, each shuffled anew."""
    steps_per_call = min(STEPS_PER_CALL, math.ceil(plan.num_steps / plan.num_evaluations))
    shape = (math.ceil(plan.num_steps / steps_per_call), steps_per_call, plan.batch_size)
    passes = np.tile(np.arange(num_rows), (math.ceil(math.prod(shape) / num_rows), 1))
    shuffled = np.random.default_rng(np.asarray(jax.random.bits(key, (2,)))).permuted(passes, axis=1)
    return shuffled.ravel()[: math.prod(shape)].reshape(shape)


def _optimizer(plan: TrainingPlan) -> optax.GradientTransformation:
    def rate(peak: float) -> optax.Schedule:
        warmup, decay = 1 + WARMUP_SHARE * plan.num_steps, DECAY_SHARE * plan.num_steps
        return lambda step: peak * jnp.minimum(jnp.minimum((step + 1) / warmup, 1), (plan.num_steps - step) / decay)

    def group(path: tuple[Any, ...], leaf: Array) -> str:
        if path[-1].key == "embedding":
            return "embedding"
        return "blocks" if path[0].key == "trunk" and leaf.ndim == 2 else "head"

    return optax.partition(
        {
            "blocks": optax.contrib.muon(rate(plan.learning_rate)),
            "embedding": optax.adam(rate(plan.embedding_rate), b2=0.99),
            "head": optax.adam(rate(plan.head_rate), b2=0.99),
        },
        lambda params: jax.tree.map_with_path(group, params),
    )


def _row_loss(decoder: Decoder, params: Params, row: Rows) -> Float[Array, ""]:
    losses = optax.softmax_cross_entropy_with_integer_labels(decoder(params, row.tokens[:-1]), row.tokens[1:])
    return jnp.where(jnp.arange(len(losses)) < row.num_targets, losses, 0.0).sum()


@jax.jit(static_argnums=0)
def _mean_loss(decoder: Decoder, params: Params, rows: Rows) -> Float[Array, ""]:
    chunk_size = tokens_per_chunk(decoder.vocab_size) // rows.tokens.shape[1]
    totals = chunked_vmap(lambda row: _row_loss(decoder, params, row), rows, chunk_size)
    return totals.sum() / rows.num_targets.sum().astype(jnp.float32)


@jax.jit(static_argnums=(0, 1))
def _train_steps(
    decoder: Decoder, plan: TrainingPlan, params: Params, state: optax.OptState, batches: Rows, count: int
) -> tuple[Params, optax.OptState, Float[Array, ""]]:
    """Takes a step on each of the first `count` batches. One call reuses its buffers, which a CPU needs."""

    def step(index: Array, carry: tuple[Params, optax.OptState, Array]) -> tuple[Params, optax.OptState, Array]:
        params, state, total = carry
        loss, grads = jax.value_and_grad(_mean_loss, 1)(decoder, params, batches.select(index))
        updates, state = _optimizer(plan).update(grads, state, params)
        return optax.apply_updates(params, updates), state, total + loss

    params, state, total = jax.lax.fori_loop(0, count, step, (params, state, jnp.zeros((), jnp.float32)))
    return params, state, total / count


def _require_finite(loss: Float[Array, ""], step: int) -> float:
    if not math.isfinite(loss):
        raise TrainingDivergedError(f"Training stopped: the loss was {loss} by step {step}. Lower the learning rates.")
    return float(loss)
