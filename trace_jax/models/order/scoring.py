"""Scoring a log with the decoder. It goes part by part, so that an interrupted run loses only one."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from trace_jax.cmi import score_sequences
from trace_jax.cmi.engine.budget import cache_bytes
from trace_jax.cmi.protocol import Params
from trace_jax.decoder import LagDecoder, recipe
from trace_jax.decoder.rows import Rows
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import AT_MARGIN, Threshold, threshold_above_shuffled
from trace_jax.logs.event_log import EventLog
from trace_jax.models.order.stretches import Stretches, cut_stretches
from trace_jax.models.task import Task
from trace_jax.storage.checkpoints import kept_arrays
from trace_jax.terminal.progress import progress_bar

SHUFFLED_EVENTS = 3000
EVENTS_PER_CHECKPOINT = 100_000


def all_rows(task: Task) -> Rows:
    return recipe.cut_log(task.log.events, task.log.starts, task.options.num_lags)


def split_rows(task: Task) -> tuple[Rows, Rows]:
    """The rows to train on, and those held out."""
    return recipe.hold_out(task.once(all_rows), task.options.seed)


def for_log(decoder: AnyDecoder, params: Params, log: EventLog) -> tuple[AnyDecoder, Params]:
    """The log holds the decoder's ids, and one more if it has events that the decoder never saw."""
    if len(log.event_names) == decoder.vocab_size:
        return decoder, params
    assert isinstance(decoder, LagDecoder)
    return decoder.with_unknown_event(params)


def score_with_decoder(task: Task, decoder: AnyDecoder, params: Params) -> tuple[Threshold, ScoredPairs]:
    log, options = task.log, task.options
    scorer = _Scorer(task, *for_log(decoder, params, log), decoder.vocab_size)

    threshold = scorer.measure_threshold()
    pairs = scorer.all_pairs(threshold.value)
    if options.max_delay and log.times is not None:
        pairs = pairs.select(log.times[pairs.effect] - log.times[pairs.cause] <= options.max_delay)
    return threshold, pairs


@dataclasses.dataclass(frozen=True)
class _Scorer:
    task: Task
    decoder: AnyDecoder
    params: Params
    num_known: int

    def measure_threshold(self) -> Threshold:
        """Scores some held-out rows, and the same events shuffled among them."""
        _, (tokens, is_target, _) = split_rows(self.task)
        lengths = is_target.shape[1] + 1 - is_target[:, ::-1].argmax(axis=1)
        lengths = lengths[: np.searchsorted(np.cumsum(lengths), SHUFFLED_EVENTS) + 1]
        real = [row[:length] for row, length in zip(tokens, lengths, strict=False)]
        events = np.random.default_rng(self.task.options.seed).permutation(np.concatenate(real))
        sequences = real + np.split(events, np.cumsum(lengths)[:-1])
        pairs = self._score(sequences, AT_MARGIN.value, 0, self.task.options.progress)
        is_real = pairs.cause < len(events)
        return threshold_above_shuffled(pairs.select(is_real), pairs.select(~is_real), len(events))

    def all_pairs(self, threshold: float) -> ScoredPairs:
        log = self.task.log
        token_bytes = cache_bytes(self.decoder, self.params, self.decoder.window) / self.decoder.window
        stretches = cut_stretches(log.starts, self.decoder.reach, self.task.options.num_lags, token_bytes)
        originals = stretches.originals(log.events)
        parts = stretches.select(np.unique(originals)).in_parts(EVENTS_PER_CHECKPOINT)

        def score(part: Stretches, number: int, progress: bool) -> ScoredPairs:
            return part.own_pairs(self._score(part.sequences(log.events), threshold, number + 1, progress))

        scored = [
            kept_arrays(self.task.checkpoint(f"pairs-{number}"), functools.partial(score, parts[number], number, shown))
            for number, shown in self._numbers("Scoring", len(parts))
        ]
        pairs = ScoredPairs(*map(np.concatenate, zip(*scored, strict=True)))
        scored.clear()
        return stretches.with_copies(pairs, originals)

    def _numbers(self, description: str, num_parts: int) -> Iterator[tuple[int, bool]]:
        """Each part's number, and whether it shows a bar of its own. Several parts share one."""
        show = self.task.options.progress
        with progress_bar(description, num_parts, show=show and num_parts > 1) as advance:
            for number in range(num_parts):
                yield number, show and num_parts == 1
                advance(1)

    def _score(self, sequences: Sequence[np.ndarray], threshold: float, stream: int, progress: bool) -> ScoredPairs:
        """The pairs' positions count through the sequences, end to end."""
        is_known = np.arange(self.decoder.vocab_size) < self.num_known
        results = score_sequences(
            self.decoder,
            self.params,
            jax.random.fold_in(self.task.options.key(b"draw"), stream),
            sequences,
            intervention=self.task.options.intervention,
            max_lag=self.task.options.num_lags,
            threshold=threshold,
            noise=None if is_known.all() else is_known.astype(np.float32),
            progress=progress,
        )
        cmi, tested, sign, std_error = map(np.concatenate, zip(*results, strict=True))
        cause, step = np.nonzero(tested)
        return ScoredPairs(cause, cause + step + 1, cmi[tested], sign[tested].astype(np.int8), std_error[tested])
