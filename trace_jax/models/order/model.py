"""The order model as a `LogModel`."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from trace_jax.cmi.protocol import Params
from trace_jax.decoder import recipe
from trace_jax.decoder.checkpoints import read_decoder, write_decoder
from trace_jax.decoder.steps import AnyDecoder, event_losses
from trace_jax.decoder.training import train_on_rows
from trace_jax.models.options import ModelKind
from trace_jax.models.order.scoring import score_with_decoder, split_rows
from trace_jax.models.protocol import Findings, HeldOut, is_clear_gain
from trace_jax.models.task import Task
from trace_jax.terminal.errors import InputError


@dataclasses.dataclass(frozen=True)
class OrderModel:
    """`history` has the step and the held-out loss of each evaluation in training."""

    kind: ClassVar[ModelKind] = "order"

    decoder: AnyDecoder
    params: Params
    held_out: HeldOut
    history: list[list[float]]

    @classmethod
    def fit(cls, task: Task) -> Self:
        log, options, (rows, held_out) = task.log, task.options, split_rows(task)
        size, window = len(log.event_names), recipe.choose_window(log.starts, options.num_lags)
        if not len(rows.tokens):
            raise InputError(
                "The log is too small to train on and to hold a part out: that takes two sequences of two or more "
                f"events, or one of more than {window + 1}."
            )
        decoder = recipe.size_decoder(size, log.num_events, window, options.num_lags)
        params, trained_types = recipe.freeze_rare_types(
            recipe.initial_params(decoder, options.key(b"init"), rows), rows
        )
        plan, key, checkpoint = recipe.plan_training(rows, size), options.key(b"rows"), task.checkpoint("training")
        trained = train_on_rows(decoder, params, key, rows, held_out, plan, checkpoint, options.progress, trained_types)
        return cls(decoder, trained.params, _measure(decoder, trained.params, task), list(map(list, trained.history)))

    @classmethod
    def pretrained(cls, decoder: AnyDecoder, params: Params, task: Task) -> Self:
        """A decoder from elsewhere is trusted, whatever its loss on this log."""
        losses = _measure(decoder, params, task)[:2] if len(split_rows(task)[1].tokens) else (0.0, 0.0)
        return cls(decoder, params, HeldOut(*losses, learned=True), [])

    def applies_to(self, task: Task) -> bool:
        return task.options.links is None

    def score(self, task: Task) -> Findings:
        return score_with_decoder(task, self.decoder, self.params)

    def details(self) -> dict[str, Any]:
        return {"history": self.history}

    def fingerprint(self) -> Any:
        return self.params

    def save(self, folder: Path) -> dict[str, Any]:
        about = self.held_out._asdict() | {"history": self.history, "rates": None}
        return write_decoder(folder, self.decoder, self.params) | {"fit": about}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self | None:
        if "decoder" not in description:
            return None
        about, (decoder, params) = description["fit"], read_decoder(folder, description)
        if len(set(about["event_names"])) != decoder.vocab_size:
            raise ValueError("its event names do not match its size")
        return cls(decoder, params, HeldOut(*(about[name] for name in HeldOut._fields)), about["history"])


def _measure(decoder: AnyDecoder, params: Params, task: Task) -> HeldOut:
    rows, held_out = split_rows(task)
    losses = np.asarray(event_losses(decoder, params, held_out), np.float64)[held_out.is_target]
    by_frequency = -np.log(recipe.event_frequencies(rows, decoder.vocab_size))[held_out.targets]
    return HeldOut(float(losses.mean()), float(by_frequency.mean()), is_clear_gain(by_frequency - losses))
