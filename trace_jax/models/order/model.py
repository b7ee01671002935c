"""The order model as a `LogModel`."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jaxtyping import Float

from trace_jax.arrays.groups import group_quantiles
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.cmi.protocol import Params
from trace_jax.decoder import recipe
from trace_jax.decoder.checkpoints import read_decoder, write_decoder
from trace_jax.decoder.rows import Rows
from trace_jax.decoder.steps import AnyDecoder, event_losses
from trace_jax.decoder.training import train_on_rows
from trace_jax.edges.evidence import Evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import Threshold
from trace_jax.models.kernels.clock_findings import by_steps
from trace_jax.models.kernels.terms import Kernels
from trace_jax.models.options import DEFAULT_MAX_LAG, ModelKind
from trace_jax.models.order.rare_types import OwnTypes
from trace_jax.models.order.scoring import all_rows, for_log, score_with_decoder, split_rows
from trace_jax.models.protocol import HeldOut
from trace_jax.models.task import Task
from trace_jax.storage.model_description import NEWEST_FORMAT
from trace_jax.terminal.errors import InputError

EVERY_TYPE = OwnTypes()
NOT_LEARNED = HeldOut(0.0, 0.0, False)


@dataclasses.dataclass(frozen=True)
class OrderModel:
    """The decoder scores single events. The graph of types is tested on the log's steps.

    Attributes:
        history: the step and the held-out loss of each evaluation in training.
        max_lag: how many events back it looks unless told otherwise.
    """

    kind: ClassVar[ModelKind] = "order"

    decoder: AnyDecoder
    params: Params
    held_out: HeldOut
    history: list[list[float]]
    max_lag: int = DEFAULT_MAX_LAG
    own_types: OwnTypes = EVERY_TYPE

    @classmethod
    def trial(cls, task: Task) -> HeldOut:
        return HeldOut.of(*task.once(by_steps).trial)

    @classmethod
    def fit(cls, task: Task) -> Self:
        found = task.once(by_steps)
        called = found.tested[0].select(found.promoted(found.tested[0].pieces))
        own = OwnTypes.of(task.log, np.append(found.called.cause, found.called.effect))
        max_lag = task.options.max_lag or _needed_lag(called)
        decoder, params, measured, history = _train(own.narrowed(task.with_max_lag(max_lag)))
        held_out = cls._or_trial(_with_shared_loss(measured, own.shared_loss(task.log)), task)
        return cls(decoder, params, held_out, history, max(max_lag, DEFAULT_MAX_LAG), own)

    def measured_on(self, task: Task) -> Self:
        narrow = self.own_types.narrowed(task)
        rows, measured = all_rows(narrow), NOT_LEARNED
        some = rows.select(np.arange(0, len(rows.tokens), 1 + task.log.num_events // recipe.MAX_HELD_OUT_EVENTS))
        some = some._replace(is_target=some.is_target & (some.tokens[:, 1:] < self.decoder.vocab_size))
        if some.is_target.any():
            measured = HeldOut.of(*_measure(*for_log(self.decoder, self.params, narrow.log), rows, some)[:2])
        measured = _with_shared_loss(measured, self.own_types.shared_loss(task.log))
        return dataclasses.replace(self, held_out=self._or_trial(measured, task))

    @classmethod
    def _or_trial(cls, of_decoder: HeldOut, task: Task) -> HeldOut:
        """The steps' kernels may find a rule that the decoder missed."""
        return of_decoder if of_decoder.learned or not (trial := cls.trial(task)).learned else trial

    def applies_to(self, task: Task) -> bool:
        return task.options.links is None

    def score_pairs(self, task: Task) -> tuple[Threshold, ScoredPairs]:
        narrow = self.own_types.narrowed(task.with_max_lag(task.options.max_lag or self.max_lag))
        threshold, pairs = score_with_decoder(narrow, self.decoder, self.params)
        return threshold, self.own_types.own_pairs(pairs, task.log)

    def evidence(self, task: Task) -> Evidence:
        return task.once(by_steps).tested[1]

    def details(self) -> dict[str, Any]:
        return {"history": self.history, "max_lag": self.max_lag}

    def fingerprint(self) -> Any:
        return self.params

    def save(self, folder: Path) -> dict[str, Any]:
        about = self.held_out._asdict() | {"history": self.history, "rates": None}
        description = write_decoder(folder, self.decoder, self.params) | {"max_lag": self.max_lag, "fit": about}
        if (types := self.own_types.types) is not None:
            description |= {"format_version": NEWEST_FORMAT, "own_types": types.tolist()}
        return description

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self | None:
        if "decoder" not in description:
            return None
        about, (decoder, params) = description["fit"], read_decoder(folder, description)
        own = OwnTypes(np.array(description["own_types"], int) if "own_types" in description else None)
        if own.ids(len(set(about["event_names"]))).max() + 1 != decoder.vocab_size:
            raise ValueError("its event names do not match its size")
        held_out = HeldOut(*(about[name] for name in HeldOut._fields))
        return cls(decoder, params, held_out, about["history"], description.get("max_lag", DEFAULT_MAX_LAG), own)


def _needed_lag(called: Kernels) -> int:
    """The usual reach, or one that covers every called edge whose causes mostly lie further back."""
    pieces, heights = called.select(called.pieces.cause != called.pieces.effect)
    codes, pair = np.unique(pieces.codes, return_inverse=True)
    lengths = pieces.stop - pieces.start
    lags, pair, heights = joined_ranges(pieces.start, lengths), np.repeat(pair, lengths), np.repeat(heights, lengths)
    typical, longest = (group_quantiles(pair, lags, len(codes), heights, level) for level in (0.5, 0.95))
    return int(longest[typical > DEFAULT_MAX_LAG].max(initial=DEFAULT_MAX_LAG))


def _train(task: Task) -> tuple[AnyDecoder, Params, HeldOut, list[list[float]]]:
    log, options, (rows, held_out) = task.log, task.options, split_rows(task)
    size, window = len(log.event_names), recipe.choose_window(log.starts, options.num_lags)
    if not len(rows.tokens):
        raise InputError(
            "The log is too small to train on and to hold a part out: that takes two sequences of two or more "
            f"events, or one of more than {window + 1}."
        )
    decoder, key = recipe.size_decoder(size, np.diff(log.starts), window, options.num_lags), options.key(b"init")
    if size == 1:
        # Any weights predict the only type perfectly.
        shapes = jax.eval_shape(decoder.init, key)
        return decoder, jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes), NOT_LEARNED, []
    params, trained_types = recipe.freeze_rare_types(recipe.initial_params(decoder, key, rows), rows)
    plan, key, checkpoint = recipe.plan_training(rows, size), options.key(b"rows"), task.checkpoint("training", "")
    trained = train_on_rows(decoder, params, key, rows, held_out, plan, checkpoint, options.progress, trained_types)
    return decoder, trained.params, _measure(decoder, trained.params, rows, held_out), list(map(list, trained.history))


def _with_shared_loss(measured: HeldOut, shared: float) -> HeldOut:
    return HeldOut(measured.validation_loss + shared, measured.frequency_loss + shared, measured.learned)


def _measure(decoder: AnyDecoder, params: Params, rows: Rows, held_out: Rows) -> HeldOut:
    """The frequencies are those of `rows`."""
    losses = np.asarray(event_losses(decoder, params, held_out), np.float64)[held_out.is_target]
    by_frequency = -np.log(recipe.event_frequencies(rows, decoder.vocab_size))[held_out.targets]
    return HeldOut(float(losses.mean()), float(by_frequency.mean()), _is_clear_gain(by_frequency - losses))


def _is_clear_gain(gains: Float[np.ndarray, " n"]) -> bool:
    """Whether the mean of held-out gains in log-likelihood is more than three standard errors above 0."""
    return bool(len(gains) > 1 and gains.mean() > max(3 * gains.std(ddof=1) / np.sqrt(len(gains)), 1e-4))
