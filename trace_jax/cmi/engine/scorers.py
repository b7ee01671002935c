"""The two ways to keep the local devices busy: a fixed number of particles, or as many as each pair needs."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Float

from trace_jax.cmi.devices import AXIS, device_mesh
from trace_jax.cmi.engine.adaptive import AdaptiveBatch, first_particles, position_lists
from trace_jax.cmi.engine.buckets import CHUNKS_PER_COMPILATION, Batch, even_size, round_size
from trace_jax.cmi.engine.budget import Budget
from trace_jax.cmi.engine.chunks import chunked_vmap, scoring_chunk
from trace_jax.cmi.engine.continuations import Prefixes, observe_batch
from trace_jax.cmi.engine.job import Job
from trace_jax.cmi.engine.memory import is_out_of_memory
from trace_jax.cmi.engine.parallel_calls import in_lanes, lanes_per_device
from trace_jax.cmi.estimators import Settings, sequence_cmi
from trace_jax.cmi.noise import differs_by_position
from trace_jax.cmi.protocol import Params, Rerun, SharedPrefixModel
from trace_jax.cmi.strata import NUM_LISTS, Strata, independent_draws, stratified_draws
from trace_jax.terminal.errors import InputError

CHUNKS_PER_BATCH = 64
TYPICAL_PARTICLES = 10
# Each try divides the budget by the next of these. The steps are large, because each compiles again.
DIVISORS = (1, 4, 16, 64, 256)

type ScoredBatch = tuple[Batch, Float[np.ndarray, "3 S L K"]]
"""A batch, with the CMI, sign and standard error of its cells."""


def score_within_memory(job: Job, threshold: float | None) -> Iterator[ScoredBatch]:
    """When the device runs out of memory, what is left goes on in smaller pieces. No score depends on their size."""
    is_left = np.isin(np.arange(len(job.lengths)), job.share)
    for divisor in DIVISORS:
        rest = dataclasses.replace(job, share=np.flatnonzero(is_left), divisor=divisor)
        try:
            for batch, scores in score_fixed(rest) if threshold is None else score_adaptively(rest, float(threshold)):
                is_left[batch.numbers[batch.lengths > 0]] = False
                yield batch, scores
            return
        except (RuntimeError, ValueError) as error:
            if not is_out_of_memory(error):
                raise
    raise InputError(
        f"The device is out of memory, even in small pieces. It must hold the model and one whole sequence, and the "
        f"longest has {job.lengths[is_left].max():,} events. Cut the sequences, or free the device."
    )


def score_fixed(job: Job) -> Iterator[ScoredBatch]:
    """One program scores a whole batch, split over the devices."""
    mesh = device_mesh(local=True)
    shared = jax.device_put((job.params, job.key, job.noise), NamedSharding(mesh, PartitionSpec()))
    num_lanes = lanes_per_device(job.params)
    tokens_for = functools.partial(_fixed_tokens, job.model, job.settings)

    def score(program: Callable[..., Any], batch: Batch) -> ScoredBatch:
        return batch, np.array(jax.device_get(program(shared, batch)))

    def calls() -> Iterator[Callable[[], ScoredBatch]]:
        for length, members in job.buckets(tokens_for, job.lengths[job.share].max(initial=1)):
            chunk_tokens, program = job.budget(length).chunk_tokens, None
            size = even_size(len(members), CHUNKS_PER_BATCH * chunk_tokens / tokens_for(length), mesh.size, num_lanes)
            for batch in job.batches(members, length, size):
                # Traced in the caller's thread, under the caller's settings.
                arguments = job.model, job.settings, job.vocab_size, chunk_tokens, mesh, shared, batch
                program = program or _score_batch.lower(*arguments).compile()
                yield functools.partial(score, program, batch)

    # With at least two lanes, the devices do not wait for the host.
    return in_lanes(calls(), max(num_lanes, 2))


def score_adaptively(job: Job, threshold: float) -> Iterator[ScoredBatch]:
    """The host decides each round, so each lane takes a batch through its rounds on one device."""
    rng = np.random.default_rng(np.asarray(jax.random.key_data(job.key)))
    shared_draws, strata = _shared_draws(job, rng)
    offsets = rng.integers(NUM_LISTS, size=len(job.sequences))
    drawing = (job.key, job.noise) if shared_draws is None else None
    most = job.settings.num_particles if shared_draws is None else shared_draws.shape[1]
    placed = [jax.device_put((job.params, strata, drawing), device) for device in jax.local_devices()]
    num_lanes = len(placed) * lanes_per_device(job.params)

    def score(
        batch: Batch, budget: Budget, single_depths: tuple[int, ...], params: Params, strata: Any, drawing: Any
    ) -> ScoredBatch:
        sizes = job.vocab_size, most, budget.chunk_tokens
        observed, cache, own_draws = observe_batch(job.model, *sizes, params, batch, drawing)
        prefixes = Prefixes(job.model, params, budget, cache, np.asarray(observed))
        if shared_draws is None:
            draws, lists = np.asarray(own_draws).reshape(-1, most), np.arange(batch.tokens.size, dtype=np.int32)
        else:
            draws, lists = shared_draws, position_lists(offsets[batch.numbers], batch.tokens.shape[1])
        parts = batch, prefixes, draws, strata, lists, single_depths
        return batch, AdaptiveBatch(job.settings, job.vocab_size, threshold, *parts).score()

    def tokens_for(length: int) -> float:
        """Padding costs a shared-prefix model its prefill alone."""
        return length * (TYPICAL_PARTICLES * length if isinstance(job.model, Rerun) else 1)

    def calls() -> Iterator[Callable[[], ScoredBatch]]:
        devices = itertools.cycle(placed)
        # A model that sees a fixed way back accepts any length, and powers of two let later calls find their programs
        # compiled. With every lag, though, padding would deepen the rows.
        past_longest = hasattr(job.model, "reach") and job.settings.max_lag is not None
        limit = getattr(job.model, "max_length", math.inf) if past_longest else job.lengths[job.share].max(initial=1)
        for length, members in job.buckets(tokens_for, limit):
            single_depths, budget = (
                _single_depths(job, length, members, first_particles(strata) < most),
                job.budget(length),
            )
            size = round_size(-(-len(members) // num_lanes), budget.cached_tokens / length)
            for batch in job.batches(members, length, size):
                yield functools.partial(score, batch, budget, single_depths, *next(devices))

    return in_lanes(calls(), num_lanes)


def _shared_draws(job: Job, rng: np.random.Generator) -> tuple[np.ndarray | None, Strata | None]:
    """The lists that all positions draw from, unless each has a noise of its own; and their strata, if any."""
    if differs_by_position(job.noise):
        return None, None
    weights = np.ones(job.vocab_size) if job.noise is None else np.asarray(job.noise, np.float64)
    arguments = rng, weights / weights.sum(), job.settings.num_particles
    if job.settings.redraws_mediators or callable(job.settings.reduction):
        return independent_draws(*arguments), None
    return stratified_draws(*arguments)


def _single_depths(job: Job, length: int, members: np.ndarray, has_later_rounds: bool) -> tuple[int, ...]:
    """Shorter rows for single pairs, where there is enough work to repay their compilation."""
    depth = job.settings.depth(length)
    num_events = job.lengths[members].sum()
    compilations = num_events * depth * TYPICAL_PARTICLES / scoring_chunk(job.vocab_size) / CHUNKS_PER_COMPILATION
    if isinstance(job.model, Rerun) or compilations < (1 if has_later_rounds else 16):
        return ()
    return tuple(sorted({1, depth} if compilations < 16 else {1, min(2, depth), -(-depth // 2), depth}))


@jax.jit(static_argnums=(0, 1, 2, 3, 4))
def _score_batch(
    model: SharedPrefixModel,
    settings: Settings,
    vocab_size: int,
    chunk_tokens: int,
    mesh: Mesh,
    shared: Any,
    batch: Any,
) -> tuple[Array, Array, Array]:
    def on_device(shared: Any, batch: Any) -> tuple[Array, Array, Array]:
        params, key, noise = shared

        def score(sequence: Any) -> tuple[Array, Array, Array]:
            own_key = jax.random.fold_in(key, sequence.numbers)
            result = sequence_cmi(model, settings, vocab_size, chunk_tokens, params, own_key, noise, *sequence[1:])
            return result.cmi, result.sign, result.std_error

        return chunked_vmap(score, batch, chunk_tokens // _fixed_tokens(model, settings, batch.tokens.shape[1]))

    # Devices never talk to each other, and the check would refuse a user's model that has a `scan` in it.
    specs: dict[str, Any] = {"in_specs": (PartitionSpec(), PartitionSpec(AXIS)), "out_specs": PartitionSpec(AXIS)}
    return jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(shared, batch)


def _fixed_tokens(model: SharedPrefixModel, settings: Settings, length: int) -> int:
    row_tokens = length if isinstance(model, Rerun) else max(settings.depth(length), 1)
    return settings.num_particles * length * row_tokens
