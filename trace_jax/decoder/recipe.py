"""Sizing a decoder and its training to a log. One rule serves every log."""

import math

import jax
import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from trace_jax.arrays.counts import count_z, follower_counts
from trace_jax.arrays.groups import rank_in_group
from trace_jax.cmi.protocol import Params
from trace_jax.decoder.lag_decoder import MLP_LAGS, LagDecoder
from trace_jax.decoder.model import Decoder
from trace_jax.decoder.rows import Rows, cut_events, rows_per_sequence
from trace_jax.decoder.steps import TrainingPlan

WINDOWS = (16, 32, 64, 128)
HELD_OUT_SHARE = 0.15
MAX_HELD_OUT_EVENTS = 100_000
MAX_TABLE_TYPES = 2048
MIN_TRAINED_COUNT = 5
MIN_RULE_Z = 4.0
SPARSITY = 6.0
# With more passes than this, training may well stop early, while its steps are still large.
MAX_PASSES_UNAVERAGED = 3
NUM_COMMON_TYPES = 512
MAX_RULE_ROWS = 60_000
# Tokens × (V + 600), about the arithmetic of forty million tokens at V = 1000.
MAX_WORK = 6.4e10


def cut_log(events: Int[np.ndarray, " E"], starts: Int[np.ndarray, " S+1"], max_lag: int) -> Rows:
    """Rows that overlap, so that every target has all its possible causes before it."""
    return cut_events(events, starts, choose_window(starts, max_lag), max(max_lag, MLP_LAGS))


def choose_window(starts: Int[np.ndarray, " S+1"], max_lag: int) -> int:
    """The window that covers the log with the least work: padding and overlap against wider attention."""
    lengths, overlap = np.diff(starts), max(max_lag, MLP_LAGS)

    def work(window: int) -> float:
        return rows_per_sequence(lengths, window, overlap).sum() * min(window, lengths.max()) * (1 + window / 128)

    return min((window for window in WINDOWS if window >= 2 * overlap), key=work)


def hold_out(rows: Rows, seed: int) -> tuple[Rows, Rows]:
    """The training rows and the held-out ones."""
    order = np.random.default_rng(seed).permutation(len(rows.tokens))
    count = math.ceil(len(order) * min(HELD_OUT_SHARE, MAX_HELD_OUT_EVENTS / max(rows.is_target.sum(), 1)))
    return rows.select(order[count:]), rows.select(order[:count])


def size_decoder(vocab_size: int, lengths: Int[np.ndarray, " S"], window: int, num_lags: int) -> LagDecoder:
    """One layer predicts real logs as well as two. Where the MLP sees whole sequences, none is needed."""
    width = 32 if vocab_size <= 64 and lengths.sum() <= 1_000_000 else 64
    num_layers, heads = int(lengths.max() > MLP_LAGS + 1), width // 16
    attention = Decoder(vocab_size, width, num_layers, heads, heads // 2, mlp_width=2 * width + 16, window=window)
    return LagDecoder(attention, max(num_lags, MLP_LAGS), mlp_width=96, has_table=vocab_size <= MAX_TABLE_TYPES)


def plan_training(rows: Rows, vocab_size: int) -> TrainingPlan:
    """About 25 passes over 15,000 events, 8 over 400,000 and 2 over 20 million. Copies of a row count little."""
    num_rows, num_events = len(rows.tokens), int(rows.is_target.sum())
    hashes = rows.tokens @ np.random.default_rng(0).integers(2**40, size=rows.tokens.shape[1])
    num_distinct = rows.is_target[np.unique(hashes, return_index=True)[1]].sum()
    num_tokens = min(4e5 * (float(np.sqrt(num_events * num_distinct)) / 15_000) ** 0.63, MAX_WORK / (vocab_size + 600))
    batch_events = np.clip(num_tokens / 1500, 512, 3000)
    batch_size = min(math.ceil(batch_events * num_rows / num_events), num_rows)
    averaged = num_tokens > MAX_PASSES_UNAVERAGED * num_events
    return TrainingPlan(
        max(round(num_tokens / batch_events), 200),
        batch_size,
        learning_rate=0.003,
        embedding_rate=0.02,
        head_rate=0.002,
        num_evaluations=20,
        patience=4 if averaged else 8,
        averaged=averaged,
        sparsity=SPARSITY / num_events,
    )


def event_frequencies(rows: Rows, vocab_size: int) -> Float[np.ndarray, " V"]:
    counts = np.bincount(rows.targets, minlength=vocab_size) + 0.5
    return counts / counts.sum()


def initial_params(decoder: LagDecoder, key: PRNGKeyArray, rows: Rows) -> Params:
    """Starts at the event frequencies, with a rule of weight 0 for the most surprising counts of each cause and lag."""
    frequencies = event_frequencies(rows, decoder.vocab_size)
    params = jax.device_get(decoder.init(key))
    tokens, is_target, _ = rows.select(np.arange(min(len(rows.tokens), MAX_RULE_ROWS)))
    effects = params["fixed"]["rule_effects"].copy()
    for lag in range(1, min(decoder.num_lags + 1, tokens.shape[1])):
        counted = is_target[:, lag - 1 :]
        cause, effect, z = _surprises(tokens[:, :-lag][counted], tokens[:, lag:][counted], frequencies)
        rank = rank_in_group(cause, z)
        kept = rank < decoder.num_rules
        effects[cause[kept], lag - 1, rank[kept]] = effect[kept]
    return params | {"bias": np.log(frequencies, dtype=np.float32), "fixed": {"rule_effects": effects}}


def freeze_rare_types(params: Params, rows: Rows) -> tuple[Params, Bool[np.ndarray, " V"] | None]:
    """Makes all rare types look alike and stay at their frequency, or the model would memorise each occurrence.

    Also returns the `trained_types` for training, or None where no type is rare.
    """
    embedding = params["trunk"]["embed"]["embedding"]
    counts = np.bincount(np.append(rows.targets, rows.tokens[:, 0]), minlength=len(embedding))
    is_rare = counts[:, None] < MIN_TRAINED_COUNT
    if not is_rare.any():
        return params, None
    alike = {
        "trunk": params["trunk"] | {"embed": {"embedding": np.where(is_rare, embedding[counts.argmin()], embedding)}},
        "mlp_embedding": np.where(is_rare, 0, params["mlp_embedding"]),
    }
    return params | alike, ~is_rare[:, 0]


def _surprises(causes: np.ndarray, effects: np.ndarray, frequencies: np.ndarray) -> tuple[np.ndarray, ...]:
    """The pairs of types whose count is far from chance, and how far."""
    counts = follower_counts(causes, effects, len(frequencies))
    trials = counts.sum(axis=1)
    # A pair that never occurs can only surprise if both its types are common.
    common = np.argsort(-frequencies, kind="stable")[:NUM_COMMON_TYPES]
    common_pairs = follower_counts(np.repeat(common, len(common)), np.tile(common, len(common)), len(frequencies))
    cause, effect = (counts + common_pairs).nonzero()
    observed, expected = counts[cause, effect], trials[cause] * frequencies[effect]
    z = np.abs(count_z(observed, expected, trials[cause]))
    # In a large vocabulary a pair seen once is often that far from chance.
    kept = (z > MIN_RULE_Z) & ((observed > 1) | (observed < expected))
    return cause[kept], effect[kept], z[kept]
