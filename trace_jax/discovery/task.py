"""One call of `fit` or `discover`: its log and options, and what its steps share."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import jax

from trace_jax.decoder import recipe
from trace_jax.decoder.rows import Rows
from trace_jax.discovery.options import Options
from trace_jax.logs import EventLog
from trace_jax.rates import Timeline


@dataclasses.dataclass(frozen=True)
class Task:
    """`work` is the folder for checkpoints, inside the claimed output folder."""

    log: EventLog
    options: Options
    work: Path | None = None

    @property
    def out(self) -> Path | None:
        return self.work and self.work.parent

    def checkpoint(self, name: str) -> Path | None:
        # The other hosts could not follow the first from its checkpoints.
        return self.work / f"{name}.npz" if self.work and jax.process_count() == 1 else None

    @functools.cached_property
    def rows(self) -> Rows:
        return recipe.cut_log(self.log.events, self.log.starts, self.options.num_lags)

    def split_rows(self) -> tuple[Rows, Rows]:
        """The rows to train on, and those held out."""
        return recipe.hold_out(self.rows, self.options.seed)

    @functools.cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.log, self.options.links, self.options.max_delay, self.options.max_lag)


@contextmanager
def claimed_task(
    log: EventLog,
    options: Options,
    out: str | os.PathLike[str] | None,
    claim: Callable[[Path], AbstractContextManager[Path]],
) -> Iterator[Task]:
    """Of several hosts, only the first writes."""
    if out is None or jax.process_index() > 0:
        yield Task(log, options)
    else:
        with claim(Path(out)) as work:
            yield Task(log, options, work)
