"""What `fit` returns, and its folder."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.checkpoints import load_pretrained
from trace_jax.decoder.huggingface import is_huggingface_folder
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.logs.event_log import EventLog
from trace_jax.models.choice import KINDS
from trace_jax.models.order.model import OrderModel
from trace_jax.models.protocol import HeldOut, LogModel
from trace_jax.models.task import Task
from trace_jax.models.vocabulary import UNKNOWN, names_of_ids
from trace_jax.storage.digests import digest
from trace_jax.storage.files import staged_files
from trace_jax.storage.model_description import DESCRIPTION, opened_description, write_description


@dataclasses.dataclass(frozen=True)
class Fit:
    """A model of a log, with the names of its ids. The losses are on held-out events, in nats each.

    Attributes:
        models: the chosen model. A folder of format 2 holds a decoder beside its rates, which comes second.
        why: the reason for that choice.
    """

    models: tuple[LogModel, ...]
    why: str
    event_names: list[str]
    time_unit: str | None = None

    @property
    def validation_loss(self) -> float:
        return self.models[0].held_out.validation_loss

    @property
    def frequency_loss(self) -> float:
        """The loss of the event frequencies alone."""
        return self.models[0].held_out.frequency_loss

    @property
    def learned(self) -> bool:
        """Whether the model predicts clearly better than the frequencies."""
        return self.models[0].held_out.learned

    @property
    def decoder(self) -> AnyDecoder | None:
        """With `params`, the order model as the estimators take it; None for a log that is modelled by time."""
        return getattr(self.models[-1], "decoder", None)

    @property
    def params(self) -> Params:
        return getattr(self.models[-1], "params", None)

    @property
    def rates(self) -> LogModel | None:
        """The model of when events happen, if that was chosen."""
        return self.models[0] if self.models[0].kind == "rates" else None

    def fingerprint(self) -> str:
        return digest(([model.fingerprint() for model in reversed(self.models)], self.event_names))

    def save(self, folder: Path) -> None:
        """The caller holds the folder's claim."""
        with staged_files(folder, last=DESCRIPTION) as draft:
            self.write(draft)

    def write(self, draft: Path) -> None:
        """Writes the files in a folder that the caller will move into place."""
        draft.mkdir(exist_ok=True)
        description = self.models[0].save(draft)
        description["fit"] |= {"event_names": self.event_names, "time_unit": self.time_unit, "why": self.why}
        write_description(draft, description)


def as_fit(model: LogModel, why: str, task: Task, names: list[str], given: Fit | None = None) -> Fit:
    """Names the ids of the model that was chosen for a task. One that was fitted to it has the task's unknown id."""
    was_given = given and any(each.kind == model.kind and each.applies_to(task) for each in given.models)
    has_unknown = not was_given and len(task.log.event_names) > len(names)
    return Fit((model,), why, names + [UNKNOWN] * has_unknown, task.log.time_unit)


def describe_model(model: LogModel, why: str) -> Any:
    """The "fit" of summary.json."""
    return {"model": model.kind, "why": why} | model.held_out._asdict() | model.details()


def load_fit(folder: str | os.PathLike[str]) -> Fit | None:
    """Opens a folder that `fit` wrote. None for any other model, which has no names."""
    folder = Path(folder)
    if is_huggingface_folder(folder) and not (folder / DESCRIPTION).exists():
        return None
    with opened_description(folder) as description:
        if not (about := description.get("fit")):
            return None
        models = tuple(model for kind in KINDS if (model := kind.load(folder, description)))
        return Fit(models, about["why"], about["event_names"], about["time_unit"])


def open_fit(source: Fit | str | os.PathLike[str], log: EventLog) -> Fit:
    """What `--model` names. A model with no names takes the log's events for its ids."""
    if isinstance(source, Fit):
        return source
    if fitted := load_fit(source):
        return fitted
    decoder, params = load_pretrained(source)
    model = OrderModel(decoder, params, HeldOut(0.0, 0.0, False), [])
    return Fit((model,), "it was given", names_of_ids(log, decoder.vocab_size))
