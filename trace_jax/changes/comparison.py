"""`diff`: from two logs to what changed between them."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from trace_jax.changes.files import write_changes
from trace_jax.changes.pooling import pooled, pooled_links, read_both
from trace_jax.changes.result import Change, ChangeKind, Changes
from trace_jax.changes.shifts import VANISHING_FACTOR, Taken, delay_shifts, share_shifts
from trace_jax.changes.steps import MARKS, UNCAUSED, edge_steps, is_traced, trace_steps
from trace_jax.changes.surprises import surprising_sequences
from trace_jax.discovery import discover
from trace_jax.logs.formats.files import Source
from trace_jax.models.options import LogSource
from trace_jax.runs.clock_times import has_clock
from trace_jax.storage.folder_locks import claim_folder


def diff(
    before: LogSource,
    after: LogSource,
    out: str | os.PathLike[str] | None = None,
    *,
    links: Source | None = None,
    seed: int = 0,
    progress: bool = True,
    **columns: Any,
) -> Changes:
    """Ranks the steps that became slower, faster, new, missing, stronger or weaker.

    In traces of calls, a step runs from one start or end to the next. In other logs it is an edge of the graph that
    `discover` finds in both together. With `out`, it writes changes.csv and a report there. `columns` go to `read_log`.
    """
    logs = read_both(before, after, columns)
    log, identity = pooled(*logs), {"compared": [each.fingerprint() for each in logs], "seed": seed}
    with nullcontext() if out is None else claim_folder(Path(out), identity):
        if is_traced(log):
            steps = trace_steps(log)
        else:
            linked = None if links is None else pooled_links(links, *logs)
            kind = "rates" if has_clock(log) else None
            steps = edge_steps(discover(log, model_kind=kind, links=linked, seed=seed, progress=progress))  # type: ignore[arg-type]
        taken = Taken.of(log, steps, logs[0].num_events)
        ranked = sorted(_changes(taken), key=lambda change: -change.score)
        changes = Changes(ranked, surprising_sequences(taken, logs[1].sequence_names), len(taken.first), log.time_unit)
        if out is not None:
            write_changes(Path(out), changes, *logs)
    return changes


def _changes(taken: Taken) -> Iterator[Change]:
    log, steps, delays, shares = taken.log, taken.steps, delay_shifts(taken), share_shifts(taken)
    vanishes = (shares.score > 0) & (VANISHING_FACTOR * shares.values.min(axis=1) < shares.values.max(axis=1))
    # The few steps that are left of one that vanished came by chance, so their delays say nothing.
    for shifts, is_listed in ((delays, ~vanishes), (shares, True)):
        for kind in np.flatnonzero(shifts.score * is_listed):
            step, (before, after), rose = taken.first[kind], shifts.values[kind].tolist(), shifts.shift[kind] > 0
            change: ChangeKind = "stronger" if rose else "weaker"
            if shifts is delays:
                change = "slower" if rose else "faster"
            elif vanishes[kind]:
                change = "new" if rose else "missing"
            cause, effect = (log.event_names[log.events[end[step]]] for end in (steps.cause, steps.effect))
            cause = "" if steps.marks[step] == UNCAUSED else cause
            yield Change(cause, effect, change, before, after, float(shifts.score[kind]), MARKS[steps.marks[step]])
