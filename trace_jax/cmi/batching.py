"""The host-side loop over many sequences: buckets, batches, devices and progress."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from trace_jax.cmi import checks
from trace_jax.cmi.bernoulli import Reduction
from trace_jax.cmi.chunks import chunked_vmap, tokens_per_chunk
from trace_jax.cmi.estimators import CMIResult, Settings, sequence_cmi
from trace_jax.cmi.interventions import Intervention
from trace_jax.cmi.protocol import CausalModel, Params, Rerun, SharedPrefixModel, with_shared_prefix
from trace_jax.progress import progress_bar

DEFAULT_REDUCTIONS: dict[str, Reduction] = {"staircase": "mean_kl", "atomic": "kl_of_means"}
SMALLEST_BUCKET = 16
CHUNKS_PER_BATCH = 32


def score_sequences(
    model: CausalModel | SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    sequences: Iterable[Int[ArrayLike, " _"]],
    *,
    intervention: Intervention = "staircase",
    max_lag: int | None = 6,
    num_particles: int = 8,
    context: int = 0,
    reduction: Reduction | None = None,
    noise: Float[ArrayLike, " V"] | None = None,
    progress: bool = True,
) -> list[CMIResult]:
    """Scores sequences of any lengths on all local devices, and returns one result each, as NumPy arrays.

    Result `i` is what `staircase_cmi` or `atomic_cmi` gives sequence `i` with `jax.random.fold_in(key, i)`,
    however the work is split. `reduction=None` is the intervention's own default.

    >>> def repeats(strength, tokens):
    ...     return strength * jax.nn.one_hot(tokens, 50)
    >>> results = score_sequences(repeats, 6.0, jax.random.key(0), [[3, 3, 7], [4]], max_lag=2)
    >>> [int(result.tested.sum()) for result in results]
    [3, 0]
    """
    reduction = DEFAULT_REDUCTIONS.get(intervention, "mean_kl") if reduction is None else reduction
    settings = Settings(intervention, reduction, max_lag, num_particles, context)
    arrays = checks.as_sequences(sequences)
    if not arrays:
        return []
    prefix_model = with_shared_prefix(model)
    buckets = _bucket_by_length(arrays)
    vocab_size = checks.model_vocab_size(prefix_model, params, max(buckets))
    checks.check_all_ids(arrays, vocab_size)

    mesh = Mesh(np.array(jax.local_devices()), ("sequences",))
    shared = jax.device_put((params, key, checks.as_noise(noise, vocab_size)), NamedSharding(mesh, PartitionSpec()))

    def launch() -> Iterator[tuple[list[int], CMIResult]]:
        for length, members in buckets.items():
            per_device = CHUNKS_PER_BATCH * _sequences_per_chunk(prefix_model, settings, vocab_size, length)
            size = _batch_size(len(members), per_device, mesh.size)
            for first in range(0, len(members), size):
                indices = members[first : first + size]
                batch = _pad_batch(arrays, indices, size, length)
                yield indices, _score_batch(prefix_model, settings, vocab_size, mesh, shared, batch)

    results: dict[int, CMIResult] = {}
    with progress_bar(f"Scoring ({intervention})", sum(map(len, arrays)), show=progress) as advance:
        for indices, scores in _one_ahead(launch()):
            scores = jax.device_get(scores)
            for row, index in enumerate(indices):
                length = len(arrays[index])
                results[index] = CMIResult(*(field[row, :length, : settings.num_lags(length)] for field in scores))
            advance(sum(len(arrays[index]) for index in indices))
    return [results[index] for index in range(len(arrays))]


@jax.jit(static_argnums=(0, 1, 2, 3))
def _score_batch(
    model: SharedPrefixModel, settings: Settings, vocab_size: int, mesh: Mesh, shared: Any, batch: Any
) -> CMIResult:
    def on_device(shared: Any, batch: Any) -> CMIResult:
        params, key, noise = shared

        def score(sequence: tuple[Array, Array, Array]) -> CMIResult:
            index, tokens, length = sequence
            return sequence_cmi(
                model, settings, vocab_size, params, jax.random.fold_in(key, index), tokens, length, noise
            )

        per_chunk = _sequences_per_chunk(model, settings, vocab_size, batch[1].shape[1])
        return chunked_vmap(score, batch, max(int(per_chunk), 1))

    split = PartitionSpec("sequences")
    # Devices never talk to each other, and the check would refuse a user's model that has a `scan` in it.
    specs: dict[str, Any] = {"in_specs": (PartitionSpec(), split), "out_specs": split, "check_vma": False}
    return jax.shard_map(on_device, mesh=mesh, **specs)(shared, batch)


def _bucket_by_length(sequences: list[np.ndarray]) -> dict[int, list[int]]:
    """Groups indices by padded length: a power of two, or the longest length, which the model must accept."""
    longest = max(1, *map(len, sequences))
    buckets = collections.defaultdict(list)
    for index, sequence in enumerate(sequences):
        buckets[min(max(SMALLEST_BUCKET, 1 << (len(sequence) - 1).bit_length()), longest)].append(index)
    return buckets


def _sequences_per_chunk(model: SharedPrefixModel, settings: Settings, vocab_size: int, length: int) -> float:
    row_tokens = length if isinstance(model, Rerun) else max(settings.depth(length), 1)
    return tokens_per_chunk(vocab_size) / (length * settings.num_particles * row_tokens)


def _batch_size(num_sequences: int, most_per_device: float, num_devices: int) -> int:
    """A multiple of the device count that splits the sequences into nearly equal batches."""
    num_batches = -(-num_sequences // (max(int(most_per_device), 1) * num_devices))
    return -(-num_sequences // (num_batches * num_devices)) * num_devices


def _pad_batch(sequences: list[np.ndarray], indices: list[int], size: int, length: int) -> tuple[np.ndarray, ...]:
    numbers, lengths = np.zeros((2, size), np.int32)
    tokens = np.zeros((size, length), np.int32)
    for row, index in enumerate(indices):
        numbers[row], lengths[row] = index, len(sequences[index])
        tokens[row, : lengths[row]] = sequences[index]
    return numbers, tokens, lengths


def _one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Starts each batch before the last is fetched, so the devices do not wait for the host."""
    current = next(items)
    for following in items:
        yield current
        current = following
    yield current
