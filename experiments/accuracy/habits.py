"""False and missed edges on logs with the habits of real ones, and how true the stated error rate is."""

import collections
import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import trace_jax as tj
from common.event_logs import numbered_log
from trace_jax.edges.edge_test import FALSE_DISCOVERY_RATE
from trace_jax.logs import EventLog
from trace_jax.report.plots import panels
from trace_jax.runs.run import Run
from trace_jax.synthetic.habits import KnownLog, simulate_habit

# The default settings were chosen on the seeds below this one.
FIRST_TEST_SEED = 1000
LEVELS = (0.001, 0.003, 0.01, 0.05, 0.1, 0.2, 0.5)
# Here an alarm's repeats really depend on it, so an edge from a type to itself is neither asked for nor false.
REPEATING = ("chatter", "flapping")


def as_log(known: KnownLog) -> EventLog:
    types, sequences, times = known.events[np.lexsort(known.events.T[[2, 1]])].T
    starts = np.append(np.unique(sequences, return_index=True)[1], len(types))
    return numbered_log(types.astype(int), starts, times - times.min() if known.is_timed else None)


def habit_figures(name: str, seed: int, with_rules: bool) -> dict[str, float]:
    known = simulate_habit(name, FIRST_TEST_SEED + seed, with_rules=with_rules)
    truth = {(*pair, "promotes") for pair in known.promotes} | {(*pair, "inhibits") for pair in known.inhibits}
    return _figures(tj.discover(as_log(known), seed=seed), truth, skip_repeats=name in REPEATING)


def shuffled_figures(log: EventLog, links: Path | None, seed: int) -> dict[str, float]:
    """The types are shuffled within each sequence, so every edge is false."""
    draws = np.random.default_rng(FIRST_TEST_SEED + seed).random(log.num_events)
    shuffled = dataclasses.replace(log, events=log.events[np.lexsort((draws, log.sequence_of))])
    return _figures(tj.discover(shuffled, links=links, seed=seed), set(), skip_repeats=False)


def _figures(run: Run, truth: set[tuple[int, int, str]], skip_repeats: bool) -> dict[str, float]:
    """A call is right only with the right direction. The figures that start with _ are for the calibration."""
    graph = run.graph.select((run.graph.cause != run.graph.effect) | (not skip_repeats))
    rows = zip(graph.cause.tolist(), graph.effect.tolist(), graph.direction.tolist(), strict=True)
    is_false = np.array([row not in truth for row in rows], bool)
    figures: dict[str, Any] = {
        "true": len(truth),
        "found": (graph.called & ~is_false).sum(),
        "false": (graph.called & is_false).sum(),
    }
    for level in LEVELS:
        is_called = graph.q_value <= level
        figures[f"_{level}"] = (is_called & is_false).sum() / max(is_called.sum(), 1)
    return figures


def plot_calibration(rows: Iterable[tuple[str, list[dict[str, float]]]], path: Path) -> None:
    """One line for each kind of log. With no causes, the false share is the share of runs that call anything."""
    by_kind: dict[str, list[dict[str, float]]] = collections.defaultdict(list)
    for kind, seeds in rows:
        by_kind[kind] += seeds
    with panels(path) as (axes,):
        axes.plot(LEVELS, LEVELS, "k--", linewidth=0.8, label="as stated")
        for kind, runs in by_kind.items():
            shares = [np.mean([figures[f"_{level}"] for figures in runs]) for level in LEVELS]
            axes.plot(LEVELS, shares, "o-", label=f"{kind} ({len(runs)} runs)")
        axes.axvline(FALSE_DISCOVERY_RATE, color="grey", linestyle=":")
        axes.set(xscale="log", xlabel="stated false discovery rate", ylabel="mean share of the calls that are false")
        axes.set_yscale("symlog", linthresh=LEVELS[0])
        axes.set_ylim(0, 1)
