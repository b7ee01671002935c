"""A folder of training checkpoints, laid out as Orbax's `CheckpointManager` reads it.

<step>/params, optimizer, best_params, and mean_params if the plan averages
<step>/model.json: the decoder, the losses so far and the checksums, so that `load_pretrained` opens a step too
"""

import dataclasses
import time
from pathlib import Path
from typing import NamedTuple

import jax
import optax

from trace_jax.cmi.protocol import Params
from trace_jax.decoder.checkpoints import describe_decoder
from trace_jax.decoder.steps import AnyDecoder
from trace_jax.decoder.stored_params import read_params, write_step
from trace_jax.storage.files import discard, staged
from trace_jax.storage.folder_locks import locked
from trace_jax.storage.model_description import DESCRIPTION, opened_description, write_description
from trace_jax.terminal.errors import InputError, TraceError

TREES = ("params", "optimizer", "best_params", "mean_params")
# A large model is saved less often, so that saving takes no more than this share of the time.
SAVING_SHARE = 0.05


class Progress(NamedTuple):
    """All that training needs to go on. `history` has the step and the validation loss of each evaluation."""

    step: int
    history: tuple[tuple[int, float], ...]
    params: Params
    optimizer: optax.OptState
    best_params: Params
    mean_params: Params | None

    @property
    def best(self) -> tuple[int, float]:
        return min(self.history, key=lambda evaluation: evaluation[1])

    @property
    def evaluations_since_best(self) -> int:
        return len(self.history) - 1 - self.history.index(self.best) if self.history else 0


@dataclasses.dataclass
class Checkpoints:
    """`job` is a digest of all that must stay the same for training to go on."""

    folder: Path
    decoder: AnyDecoder
    job: str
    saved_at: float = dataclasses.field(default_factory=time.monotonic)
    saving_seconds: float = 0.0

    def latest(self, start: Progress) -> Progress:
        """Or `start`, if there is none."""
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file, but checkpoints need a folder. Delete it, or name a folder.")
        if not (steps := self._steps()):
            return start
        folder = self.folder / str(steps[-1])
        try:
            with opened_description(folder) as description:
                about = description.get("training", {})
                if about.get("job") == self.job:
                    trees = {name: read_params(folder / name, like) for name, like in _trees(start).items()}
                    return start._replace(step=steps[-1], history=tuple(map(tuple, about["history"])), **trees)
        except TraceError as error:
            raise InputError(
                f"The checkpoint {folder} is damaged or not ours. Delete it, or name another folder. {error}"
            ) from error
        raise InputError(f"{self.folder} holds the checkpoint of another training. Delete it, or name another folder.")

    def is_due(self, seconds: float) -> bool:
        return time.monotonic() - self.saved_at > max(seconds, self.saving_seconds / SAVING_SHARE)

    def save(self, now: Progress) -> None:
        """The earlier steps go once this one is whole. Of several hosts, the first writes."""
        if jax.process_index() > 0 or now.step in self._steps():
            return
        started, about = time.monotonic(), {"job": self.job, "history": now.history}
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            with staged(self.folder / str(now.step)) as draft:
                write_step(draft, _trees(now))
                write_description(draft, describe_decoder(self.decoder) | {"training": about})
            for earlier in (self.folder / str(step) for step in self._steps() if step < now.step):
                if (earlier / DESCRIPTION).exists():
                    discard(earlier)
        self.saved_at = time.monotonic()
        self.saving_seconds = self.saved_at - started

    def _steps(self) -> list[int]:
        return sorted(int(path.name) for path in self.folder.glob("*") if path.name.isdecimal())


def _trees(progress: Progress) -> dict[str, Params]:
    return {name: tree for name in TREES if (tree := getattr(progress, name)) is not None}
