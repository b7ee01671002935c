"""The compiled parts of training: the loss, the optimizer and its steps, spread over the devices."""

import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Bool, Float

from trace_jax.cmi.checks import check_count
from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.chunks import chunked_vmap, repeat_first, tokens_per_chunk
from trace_jax.cmi.precision import true_float32
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.lag_decoder import LagDecoder, only_for_types
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.rows import Rows

type AnyDecoder = Decoder | LagDecoder

WARMUP_SHARE = 0.02
DECAY_SHARE = 0.7
SPARSE_PATHS = ("table", "rules")
SMALL_WEIGHT = 0.5


@dataclasses.dataclass(frozen=True)
class TrainingPlan:
    """How long and how fast to train. Muon moves the blocks' matrices, and Adam everything else.

    Attributes:
        batch_size: rows per step, each of at most one attention window.
        num_evaluations: how often the validation loss is measured. The best parameters are kept.
        patience: stop after this many evaluations in a row with no new best.
        averaged: evaluate a running mean of the parameters. It is far less noisy when training stops early.
        table_rate, sparsity: for a `LagDecoder`'s table and rules. Each of their weights `w` adds
            `sparsity · ln(1 + 2|w|)` to the mean loss, which zeroes small weights and spares large ones.
    """

    num_steps: int
    batch_size: int = 32
    learning_rate: float = 0.01
    embedding_rate: float = 0.3
    head_rate: float = 0.012
    num_evaluations: int = 4
    patience: int = 4
    averaged: bool = False
    table_rate: float = 0.08
    sparsity: float = 0.0

    def __post_init__(self) -> None:
        for name in ("num_steps", "batch_size", "num_evaluations", "patience"):
            check_count(name, getattr(self, name), 1)


@jax.jit(static_argnums=0)
def event_losses(decoder: AnyDecoder, params: Params, rows: Rows) -> Float[Array, "R T"]:
    """Each target's cross-entropy in nats, and 0 elsewhere."""

    def row_losses(params: Params, tokens: Array) -> Float[Array, " T"]:
        return optax.softmax_cross_entropy_with_integer_labels(decoder(params, tokens[:-1]), tokens[1:])

    chunk_size = tokens_per_chunk(decoder.vocab_size) // rows.tokens.shape[1]
    if (free := memory.free_bytes(params)) < math.inf:
        chunk_size = min(chunk_size, int(free / 2 / memory.working_bytes(row_losses, params, rows.tokens[0])))
    return jnp.where(rows.is_target, chunked_vmap(functools.partial(row_losses, params), rows.tokens, chunk_size), 0.0)


@jax.jit(static_argnums=0)
def initial_state(plan: TrainingPlan, params: Params) -> optax.OptState:
    return _optimizer(plan).init(_trainable(params))


@jax.jit(static_argnums=(0, 1, 2))
def take_steps(
    decoder: AnyDecoder,
    plan: TrainingPlan,
    mesh: Mesh,
    params: Params,
    state: optax.OptState,
    batches: Rows,
    count: int,
    trained_types: Bool[Array, " V"] | None,
) -> tuple[Params, optax.OptState, Float[Array, ""]]:
    """Takes a step on each of the first `count` batches. One call reuses its buffers, which a CPU needs."""

    def on_device(params: Params, batch: Rows, num_targets: Array) -> tuple[Array, Params]:
        def loss(trainable: Params) -> Float[Array, ""]:
            return event_losses(decoder, params | trainable, batch).sum() / num_targets

        return jax.lax.psum(jax.value_and_grad(loss)(_trainable(params)), mesh.axis_names)

    whole, split = PartitionSpec(), PartitionSpec(mesh.axis_names)
    loss_and_grads = jax.shard_map(
        on_device, mesh=mesh, in_specs=(whole, split, whole), out_specs=whole, check_vma=False
    )

    def step(index: Array, carry: tuple[Params, optax.OptState, Array]) -> tuple[Params, optax.OptState, Array]:
        params, state, total = carry
        batch = _fill_devices(batches.select(index), mesh.size)
        loss, grads = loss_and_grads(params, batch, batch.is_target.sum(dtype=jnp.float32))
        for name in grads.keys() & SPARSE_PATHS:
            grads[name] += plan.sparsity * jnp.sign(params[name]) / (SMALL_WEIGHT + jnp.abs(params[name]))
        updates, state = _optimizer(plan).update(grads, state, _trainable(params))
        if trained_types is not None:
            updates = only_for_types(updates, trained_types)
        return params | optax.apply_updates(_trainable(params), updates), state, total + loss

    with true_float32():
        params, state, total = repeat_first(count, len(batches.tokens), step, (params, state, jnp.float32(0)))
    return params, state, total / count


def _trainable(params: Params) -> Params:
    return {name: part for name, part in params.items() if name != "fixed"}


def _fill_devices(batch: Rows, num_devices: int) -> Rows:
    """Adds rows with no target until every device has equally many."""
    return jax.tree.map(lambda x: jnp.pad(x, [(0, -len(x) % num_devices)] + [(0, 0)] * (x.ndim - 1)), batch)


def _optimizer(plan: TrainingPlan) -> optax.GradientTransformation:
    def rate(peak: float) -> optax.Schedule:
        warmup, decay = 1 + WARMUP_SHARE * plan.num_steps, DECAY_SHARE * plan.num_steps
        return lambda step: peak * jnp.minimum(jnp.minimum((step + 1) / warmup, 1), (plan.num_steps - step) / decay)

    def group(path: tuple[Any, ...], leaf: Array) -> str:
        if path[0].key in SPARSE_PATHS:
            return "table"
        if path[-1].key in ("embedding", "mlp_embedding", "gates"):
            return "embedding"
        return "blocks" if path[0].key in ("trunk", "mlp_hidden") and leaf.ndim == 2 else "head"

    return optax.partition(
        {
            "blocks": optax.contrib.muon(rate(plan.learning_rate)),
            "embedding": optax.adam(rate(plan.embedding_rate), b2=0.99),
            "head": optax.adam(rate(plan.head_rate), b2=0.99),
            # A long memory, since a rare event's row gets a gradient only now and then.
            "table": optax.adam(rate(plan.table_rate), b2=0.999),
        },
        lambda params: jax.tree.map_with_path(group, params),
    )
