"""One call of `fit` or `discover`: its log and options, and what its steps share."""

import dataclasses
import os
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import jax

from trace_jax.cmi.precision import matrix_dtype
from trace_jax.logs import EventLog
from trace_jax.models.options import Options, check_memory


@dataclasses.dataclass(frozen=True)
class Task:
    """`work` is the folder for checkpoints, inside the claimed output folder."""

    log: EventLog
    options: Options
    work: Path | None = None
    _made: dict[Any, Any] = dataclasses.field(default_factory=dict, init=False)

    @property
    def out(self) -> Path | None:
        return self.work and self.work.parent

    def checkpoint(self, name: str, suffix: str = ".npz") -> Path | None:
        # The other hosts could not follow the first from its checkpoints.
        return self.work / f"{name}{suffix}" if self.work and jax.process_count() == 1 else None

    def with_max_lag(self, max_lag: int) -> "Task":
        options = dataclasses.replace(self.options, max_lag=max_lag)
        if options.is_scored:
            check_memory(self.log, options)
        return dataclasses.replace(self, options=options)

    def once[Result](self, make: Callable[["Task"], Result]) -> Result:
        """`make(self)`, kept so that fitting and scoring share it."""
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]


def arithmetic(decoder: object = None) -> dict[str, str]:
    """Where and how the sums are done. Results differ with both, so a job never goes on from the other's work."""
    dtype = matrix_dtype(getattr(decoder, "precision", "auto"))
    products = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
    return {
        "device": jax.local_devices()[0].device_kind,
        "precision": dtype.name + f", with products in {products}" * bool(products),
    }


@contextmanager
def claimed_task(
    log: EventLog,
    options: Options,
    out: str | os.PathLike[str] | None,
    claim: Callable[[Path], AbstractContextManager[Path]],
) -> Generator[Task]:
    """Of several hosts, only the first writes."""
    if out is None or jax.process_index() > 0:
        yield Task(log, options)
    else:
        with claim(Path(out)) as work:
            yield Task(log, options, work)
