"""Scoring many sequences: the checks, each process's share, progress, and one result per sequence."""

from collections.abc import Iterable

import jax
import numpy as np
from jaxtyping import ArrayLike, Float, Int, PRNGKeyArray

from trace_jax.cmi import checks
from trace_jax.cmi.devices import check_same_job, merge_shares, own_share
from trace_jax.cmi.engine.buckets import Batch
from trace_jax.cmi.engine.job import Job
from trace_jax.cmi.engine.scorers import score_within_memory
from trace_jax.cmi.estimators import Settings
from trace_jax.cmi.interventions import Intervention
from trace_jax.cmi.model_checks import check_once
from trace_jax.cmi.noise import Noise, NoiseArgument, as_noise, check_rows
from trace_jax.cmi.protocol import CausalModel, Inputs, Params, SharedPrefixModel, with_shared_prefix
from trace_jax.cmi.reductions import Reduction
from trace_jax.cmi.results import CMIResult
from trace_jax.terminal.progress import progress_bar

DEFAULT_REDUCTIONS: dict[str, Reduction] = {"staircase": "mean_kl", "atomic": "kl_of_means"}
FIXED_PARTICLES = 8
MOST_PARTICLES = 128


def score_sequences(
    model: CausalModel | SharedPrefixModel,
    params: Params,
    key: PRNGKeyArray,
    sequences: Iterable[Int[ArrayLike, " _"]],
    *,
    intervention: Intervention = "staircase",
    max_lag: int | None = 6,
    num_particles: int | None = None,
    threshold: float | None = None,
    context: int = 0,
    reduction: Reduction | None = None,
    noise: NoiseArgument = None,
    inputs: Iterable[Inputs] | None = None,
    progress: bool = True,
) -> list[CMIResult]:
    """Scores sequences of any lengths on all devices, and returns one result each, as NumPy arrays.

    Without a `threshold`, every pair gets `num_particles` (8), and result `i` is what `staircase_cmi` or
    `atomic_cmi` gives sequence `i` with `jax.random.fold_in(key, i)`. With one, every pair starts with a few
    particles, and gets more, up to `num_particles` (128), while its error bar crosses the threshold.
    Neither depends on how the work is split. `reduction=None` is the intervention's own default.

    `inputs` has one entry for each sequence. A `noise` of shape `[L, V]` is shared: row `t` is for position `t` of
    every sequence. The first call with a model also runs `check_model` on the longest sequence.

    >>> def repeats(strength, tokens):
    ...     return strength * jax.nn.one_hot(tokens, 50)
    >>> results = score_sequences(repeats, 6.0, jax.random.key(0), [[3, 3, 7], [4]], max_lag=2)
    >>> [int(result.tested.sum()) for result in results]
    [3, 0]
    """
    reduction = DEFAULT_REDUCTIONS.get(intervention, "mean_kl") if reduction is None else reduction
    if num_particles is None:
        num_particles = FIXED_PARTICLES if threshold is None else MOST_PARTICLES
    settings = Settings(intervention, reduction, max_lag, num_particles, context)
    checks.check_threshold(threshold)
    arrays = checks.as_sequences(sequences)
    if not arrays:
        return []
    prefix_model = with_shared_prefix(model)
    lengths = np.array(list(map(len, arrays)))
    longest, joined = int(lengths.argmax()), checks.joined_inputs(inputs, lengths)
    vocab_size = checks.model_vocab_size(prefix_model, params, max(len(arrays[longest]), 1), joined)
    checks.check_all_ids(arrays, vocab_size)
    weights = _shared_noise(noise, vocab_size, len(arrays[longest]))
    own_rows = slice(lengths[:longest].sum(), lengths[: longest + 1].sum())
    check_once(prefix_model, params, arrays[longest], jax.tree.map(lambda rows: rows[own_rows], joined))

    check_same_job(
        [np.asarray(jax.random.key_data(key)), lengths, *arrays],
        "sequences or keys. Make the same call in every process.",
    )
    share = own_share(lengths)
    share = share[lengths[share] > context + 1]
    job = Job(prefix_model, settings, vocab_size, params, key, weights, arrays, lengths, joined, share)
    table = _Table(settings, lengths)
    with progress_bar(f"Scoring ({intervention})", int(lengths[share].sum()), show=progress) as advance:
        for batch, scores in score_within_memory(job, threshold):
            table.fill(batch, scores)
            advance(int(batch.lengths.sum()))
    merge_shares(table.values)
    return table.results()


def _shared_noise(noise: NoiseArgument, vocab_size: int, length: int) -> Noise:
    """Equal rows become one, so that adaptive particles draw from them as from a single row."""
    weights = as_noise(noise, vocab_size, length)
    check_rows(weights, length)
    if not isinstance(weights, jax.Array) or weights.ndim == 1 or length == 0:
        return weights
    rows = np.asarray(weights)[:length]
    return weights[0] if (rows == rows[0]).all() else weights


class _Table:
    """Every sequence's cells, end to end: the CMI, the sign, the standard error and whether they were tested."""

    def __init__(self, settings: Settings, lengths: Int[np.ndarray, " S"]) -> None:
        self.settings, self.lengths = settings, lengths
        self.widths = (
            np.maximum(lengths - 1, 0) if settings.max_lag is None else np.full_like(lengths, settings.max_lag)
        )
        self.ends = np.cumsum(lengths * self.widths)
        self.starts = self.ends - lengths * self.widths
        self.values = np.zeros((4, self.ends[-1]), np.float32)

    def fill(self, batch: Batch, scores: Float[np.ndarray, "3 S L K"]) -> None:
        length = batch.tokens.shape[1]
        rows, causes, steps = np.nonzero(self.settings.tested(np.arange(length), batch.lengths[:, None], length))
        numbers = batch.numbers[rows]
        cells = self.starts[numbers] + causes * self.widths[numbers] + steps
        self.values[:3, cells], self.values[3, cells] = scores[:, rows, causes, steps], 1

    def results(self) -> list[CMIResult]:
        fields = self.values[0], self.values[3] > 0, self.values[1], self.values[2]
        layout = zip(*(array.tolist() for array in (self.starts, self.ends, self.lengths, self.widths)), strict=True)
        return [CMIResult(*[field[start:end].reshape(shape) for field in fields]) for start, end, *shape in layout]
