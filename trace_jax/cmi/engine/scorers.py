"""The two ways to keep the local devices busy: a fixed number of particles, or as many as each pair needs."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Float, PRNGKeyArray

from trace_jax.cmi.devices import AXIS, device_mesh
from trace_jax.cmi.engine.adaptive import AdaptiveBatch, first_particles, position_lists
from trace_jax.cmi.engine.buckets import CHUNKS_PER_COMPILATION, Batch, batches, bucket_by_length, even_size, round_size
from trace_jax.cmi.engine.chunks import chunked_vmap, scoring_chunk
from trace_jax.cmi.engine.continuations import Prefixes
from trace_jax.cmi.engine.parallel_calls import in_lanes, lanes_per_device
from trace_jax.cmi.estimators import Settings, sequence_cmi
from trace_jax.cmi.protocol import Params, Rerun, SharedPrefixModel
from trace_jax.cmi.strata import NUM_LISTS, independent_draws, stratified_draws

CHUNKS_PER_BATCH = 64
# An adaptive batch keeps its cache on the device until its last pair is decided.
CACHED_CHUNKS = 8
TYPICAL_PARTICLES = 10

type ScoredBatch = tuple[Batch, Float[np.ndarray, "3 S L K"]]
"""A batch, with the CMI, sign and standard error of its cells."""


@dataclasses.dataclass(frozen=True)
class Job:
    """Checked arguments, and the `share` of the sequences that this process scores."""

    model: SharedPrefixModel
    settings: Settings
    vocab_size: int
    params: Params
    key: PRNGKeyArray
    noise: Float[Array, " V"] | None
    sequences: list[np.ndarray]
    share: np.ndarray

    def buckets(
        self, chunks_for: Callable[[int], float], past_longest: bool = False
    ) -> Iterator[tuple[int, np.ndarray]]:
        lengths = np.array([len(self.sequences[number]) for number in self.share.tolist()], int)
        found = bucket_by_length(lengths, chunks_for, past_longest=past_longest)
        return ((length, self.share[members]) for length, members in found.items())


def score_fixed(job: Job) -> Iterator[ScoredBatch]:
    """One program scores a whole batch, split over the devices."""
    mesh = device_mesh(local=True)
    shared = jax.device_put((job.params, job.key, job.noise), NamedSharding(mesh, PartitionSpec()))
    num_lanes = lanes_per_device(job.params)

    def chunks_for(length: int) -> float:
        return _chunks_per_particle(job.model, job.settings, job.vocab_size, length) * job.settings.num_particles

    def score(program: Callable[..., Any], batch: Batch) -> ScoredBatch:
        return batch, np.array(jax.device_get(program(shared, batch)))

    def calls() -> Iterator[Callable[[], ScoredBatch]]:
        for length, members in job.buckets(chunks_for):
            size, program = even_size(len(members), CHUNKS_PER_BATCH / chunks_for(length), mesh.size, num_lanes), None
            for batch in batches(job.sequences, members, length, size):
                # Traced in the caller's thread, under the caller's settings.
                arguments = job.model, job.settings, job.vocab_size, mesh, shared, batch
                program = program or _score_batch.lower(*arguments).compile()
                yield functools.partial(score, program, batch)

    # With at least two lanes, the devices do not wait for the host.
    return in_lanes(calls(), max(num_lanes, 2))


def score_adaptively(job: Job, threshold: float) -> Iterator[ScoredBatch]:
    """The host decides each round, so each lane takes a batch through its rounds on one device."""
    rng = np.random.default_rng(np.asarray(jax.random.key_data(job.key)))
    weights = np.ones(job.vocab_size) if job.noise is None else np.asarray(job.noise, np.float64)
    arguments = rng, weights / weights.sum(), job.settings.num_particles
    # With no mediators the two interventions are the same.
    atomic = job.settings.intervention == "atomic" or job.settings.max_lag == 1
    draws, strata = stratified_draws(*arguments) if atomic else (independent_draws(*arguments), None)
    offsets = rng.integers(NUM_LISTS, size=len(job.sequences))
    chunk_tokens = scoring_chunk(job.vocab_size)
    placed = [jax.device_put((job.params, strata), device) for device in jax.local_devices()]
    num_lanes = len(placed) * lanes_per_device(job.params)

    def score(batch: Batch, single_depths: tuple[int, ...], params: Params, strata: Any) -> ScoredBatch:
        prefixes = Prefixes.of(job.model, params, chunk_tokens, batch.tokens)
        lists = position_lists(offsets[batch.numbers], batch.tokens.shape[1])
        adaptive = AdaptiveBatch(job.settings, threshold, batch, prefixes, draws, strata, lists, single_depths)
        return batch, adaptive.score()

    def chunks_for(length: int) -> float:
        """Padding costs a shared-prefix model its prefill alone."""
        rerun = TYPICAL_PARTICLES * length if isinstance(job.model, Rerun) else 1
        return rerun * length / chunk_tokens

    def calls() -> Iterator[Callable[[], ScoredBatch]]:
        devices = itertools.cycle(placed)
        # A model that sees a fixed way back accepts any length. With every lag, though, padding would deepen the rows.
        past_longest = hasattr(job.model, "reach") and job.settings.max_lag is not None
        for length, members in job.buckets(chunks_for, past_longest):
            single_depths = _single_depths(job, length, members, first_particles(strata) < draws.shape[1])
            size = round_size(-(-len(members) // num_lanes), CACHED_CHUNKS * chunk_tokens / length)
            for batch in batches(job.sequences, members, length, size):
                yield functools.partial(score, batch, single_depths, *next(devices))

    return in_lanes(calls(), num_lanes)


def _single_depths(job: Job, length: int, members: np.ndarray, has_later_rounds: bool) -> tuple[int, ...]:
    """Shorter rows for single pairs, where there is enough work to repay their compilation."""
    depth = job.settings.depth(length)
    num_events = sum(len(job.sequences[number]) for number in members.tolist())
    compilations = num_events * depth * TYPICAL_PARTICLES / scoring_chunk(job.vocab_size) / CHUNKS_PER_COMPILATION
    if isinstance(job.model, Rerun) or compilations < (1 if has_later_rounds else 16):
        return ()
    return tuple(sorted({1, depth} if compilations < 16 else {1, min(2, depth), -(-depth // 2), depth}))


@jax.jit(static_argnums=(0, 1, 2, 3))
def _score_batch(
    model: SharedPrefixModel, settings: Settings, vocab_size: int, mesh: Mesh, shared: Any, batch: Any
) -> tuple[Array, Array, Array]:
    def on_device(shared: Any, batch: Any) -> tuple[Array, Array, Array]:
        params, key, noise = shared

        def score(sequence: Any) -> tuple[Array, Array, Array]:
            number, tokens, length = sequence
            own_key = jax.random.fold_in(key, number)
            result = sequence_cmi(model, settings, vocab_size, params, own_key, tokens, length, noise)
            return result.cmi, result.sign, result.std_error

        chunks = _chunks_per_particle(model, settings, vocab_size, batch.tokens.shape[1]) * settings.num_particles
        return chunked_vmap(score, batch, int(1 / chunks))

    # Devices never talk to each other, and the check would refuse a user's model that has a `scan` in it.
    specs: dict[str, Any] = {"in_specs": (PartitionSpec(), PartitionSpec(AXIS)), "out_specs": PartitionSpec(AXIS)}
    return jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs)(shared, batch)


def _chunks_per_particle(model: SharedPrefixModel, settings: Settings, vocab_size: int, length: int) -> float:
    row_tokens = length if isinstance(model, Rerun) else max(settings.depth(length), 1)
    return length * row_tokens / scoring_chunk(vocab_size)
