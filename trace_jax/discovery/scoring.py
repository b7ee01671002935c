"""Scoring a log with either model: the threshold, each pair of events, and the evidence for each pair of types."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from trace_jax.cmi import score_sequences
from trace_jax.cmi.expected import expected_counts
from trace_jax.cmi.interventions import Intervention
from trace_jax.decoder import LagDecoder, recipe
from trace_jax.discovery.fitting import split_rows
from trace_jax.discovery.model_folder import Fit
from trace_jax.discovery.options import Options
from trace_jax.files import kept_arrays
from trace_jax.graphs.findings import ScoredPairs
from trace_jax.graphs.followers import Followers
from trace_jax.graphs.noise import AT_MARGIN, Threshold, threshold_above_noise
from trace_jax.graphs.order_evidence import order_evidence
from trace_jax.graphs.type_graph import NO_PAIRS, Evidence, blank_evidence
from trace_jax.logs import EventLog
from trace_jax.rates import Rates, Timeline, rate_evidence, score_occurrences, tie_evidence

NOISE_EVENTS = 3000
EVENTS_PER_CHECKPOINT = 100_000


class Findings(NamedTuple):
    threshold: Threshold
    pairs: ScoredPairs
    evidence: Evidence
    ties: Evidence


NOTHING = Findings(
    AT_MARGIN,
    ScoredPairs(*(np.zeros(0, dtype) for dtype in (np.int64, np.int64, np.float32, np.int8, np.float32))),
    blank_evidence(*NO_PAIRS.T),
    blank_evidence(*NO_PAIRS.T),
)


def score_with_rates(log: EventLog, rates: Rates, options: Options) -> Findings:
    def timeline(log: EventLog) -> Timeline:
        return Timeline(log, options.links, max_lag=options.max_lag, bin_ends=rates.bin_ends)

    noise = score_occurrences(timeline(_at_random_times(log, options.seed)), rates)
    real = timeline(log)
    pairs = score_occurrences(real, rates)
    threshold = threshold_above_noise(pairs, noise, log.num_events)
    return Findings(threshold, pairs, rate_evidence(real, rates), tie_evidence(real))


def _at_random_times(log: EventLog, seed: int) -> EventLog:
    """The same events, each at any time between its sequence's first and last."""
    assert log.times is not None
    first, last = log.times[log.starts[:-1]], log.times[log.starts[1:] - 1]
    times = np.random.default_rng(seed).uniform(first[log.sequence_of], last[log.sequence_of])
    order = np.lexsort((times, log.sequence_of))
    return dataclasses.replace(log, events=log.events[order], times=times[order])


def score_with_decoder(
    log: EventLog, fitted: Fit, intervention: Intervention, options: Options, work: Path | None
) -> Findings:
    """The log holds the decoder's ids, and one more if it has events that the decoder never saw."""
    decoder, params, num_known, noise = fitted.decoder, fitted.params, fitted.decoder.vocab_size, None
    if len(log.event_names) > num_known:
        assert isinstance(decoder, LagDecoder)
        decoder, params = decoder.with_unknown_event(params)
        noise = np.arange(num_known + 1) < num_known

    def score(sequences: Sequence[np.ndarray], threshold: float, stream: int) -> ScoredPairs:
        results = score_sequences(
            decoder,
            params,
            jax.random.fold_in(options.key(b"draw"), stream),
            sequences,
            intervention=intervention,
            max_lag=options.num_lags,
            threshold=threshold,
            noise=noise if noise is None else noise.astype(np.float32),
            progress=options.progress,
        )
        cmi, tested, sign, std_error = map(np.concatenate, zip(*results, strict=True))
        cause, step = np.nonzero(tested)
        return ScoredPairs(cause, cause + step + 1, cmi[tested], sign[tested].astype(np.int8), std_error[tested])

    def expect() -> list[np.ndarray]:
        tokens, is_target, _ = recipe.cut_log(log.events, log.starts, options.num_lags)
        rows = tokens, is_target & (tokens[:, 1:] < num_known)
        key = options.key(b"type")
        return list(expected_counts(decoder, params, key, *rows, counts.watched, options.num_lags, options.progress))

    threshold = _measure_threshold(log, options, score)
    pairs = _score_in_parts(log, lambda sequences, part: score(sequences, threshold.value, part + 1), work)
    if options.max_delay and log.times is not None:
        pairs = pairs.select(log.times[pairs.effect] - log.times[pairs.cause] <= options.max_delay)

    followers = Followers(log.events, log.sequence_of, log.times, num_known, options.num_lags, options.max_delay)
    counts = followers.count()
    evidence, ties = order_evidence(counts, *kept_arrays(work and work / "expected.npz", expect))
    delays = followers.median_delays(evidence.cause, evidence.effect, np.where(evidence.z > 0, evidence.lag, 0))
    return Findings(threshold, pairs, evidence._replace(delay=delays), ties)


def _measure_threshold(
    log: EventLog, options: Options, score: Callable[[Sequence[np.ndarray], float, int], ScoredPairs]
) -> Threshold:
    """Scores some held-out stretches, and the same events shuffled among them."""
    _, (tokens, is_target, _) = split_rows(log, options)
    lengths = is_target.shape[1] + 1 - is_target[:, ::-1].argmax(axis=1)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), NOISE_EVENTS) + 1]
    real = [row[:length] for row, length in zip(tokens, lengths, strict=False)]
    events = np.random.default_rng(options.seed).permutation(np.concatenate(real))
    pairs = score(real + np.split(events, np.cumsum(lengths)[:-1]), AT_MARGIN.value, 0)
    is_real = pairs.cause < len(events)
    return threshold_above_noise(pairs.select(is_real), pairs.select(~is_real), len(events))


def _score_in_parts(
    log: EventLog, score: Callable[[Sequence[np.ndarray], int], ScoredPairs], work: Path | None
) -> ScoredPairs:
    """Keeps each part's scores, so that an interrupted run loses only one."""
    firsts = np.unique(log.sequence_of[::EVENTS_PER_CHECKPOINT]).tolist()
    parts = []
    for number, (first, stop) in enumerate(zip(firsts, [*firsts[1:], None], strict=True)):
        compute = functools.partial(score, log.sequences[first:stop], number)
        cause, effect, *scores = kept_arrays(work and work / f"pairs-{number}.npz", compute)
        parts.append((cause + log.starts[first], effect + log.starts[first], *scores))
    return ScoredPairs(*map(np.concatenate, zip(*parts, strict=True)))
