"""What the scripts of report.html draw. Its size is bounded, however large the run."""

import math
from typing import Any

import numpy as np

from trace_jax.edges.type_graph import DIRECTIONS, TypeGraph
from trace_jax.logs.event_log import elapsed
from trace_jax.report.examples import choose_examples
from trace_jax.runs.run import Run
from trace_jax.terminal.printable import printable

MAX_CALLED_EDGES = 10_000
MAX_UNCALLED_EDGES = 500
MAX_NAME_LENGTH = 120
MAX_LAG_BARS = 32
MAX_DELAY_BARS = 24
MAX_HISTORY = 400
CMI_BINS = np.geomspace(1e-6, 100, 41)


def shown_name(name: Any) -> str:
    text, half = str(name), MAX_NAME_LENGTH // 2
    return printable(text if len(text) <= MAX_NAME_LENGTH else f"{text[:half]}…{text[1 - half :]}")


def page_data(run: Run) -> dict[str, Any]:
    graph, fit = _best_edges(run.graph), run.summary["fit"]
    types, ends = np.unique(np.stack([graph.cause, graph.effect]), return_inverse=True)
    graph = graph._replace(cause=ends[0], effect=ends[1])
    history = fit.get("history", []) if fit else []
    return {
        "names": [shown_name(run.log.event_names[index]) for index in types],
        "counts": np.bincount(run.log.events, minlength=len(run.log.event_names))[types].tolist(),
        "isRoot": np.isin(types, _promoted_by_others(run.graph), invert=True).tolist(),
        "edges": {name: _listed(column) for name, column in graph._asdict().items()},
        "timeUnit": run.log.time_unit and shown_name(run.log.time_unit),
        "hasTimes": run.log.times is not None,
        "lags": _lag_profile(run),
        "delays": _delay_profile(run),
        "cmi": {"bins": _listed(CMI_BINS), "counts": _cmi_counts(run.pairs.cmi), "threshold": run.threshold},
        "history": history[:: len(history) // MAX_HISTORY + 1],
        "frequencyLoss": fit and fit["frequency_loss"],
        "examples": [_example(run, *chosen) for chosen in choose_examples(run)],
    }


def _best_edges(graph: TypeGraph) -> TypeGraph:
    order = np.argsort(-np.abs(graph.score), kind="stable")
    is_called = graph.called[order]
    return graph.select(np.concatenate([order[is_called][:MAX_CALLED_EDGES], order[~is_called][:MAX_UNCALLED_EDGES]]))


def _promoted_by_others(graph: TypeGraph) -> np.ndarray:
    return graph.effect[graph.called & (graph.direction == "promotes") & (graph.cause != graph.effect)]


def _listed(column: np.ndarray) -> list:
    if column.dtype.kind != "f":
        return column.tolist()
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in column.tolist()]


def _cmi_counts(cmi: np.ndarray) -> list[int]:
    """The first and last bins take in all that lies beyond them."""
    return np.histogram(cmi, [-np.inf, *CMI_BINS[1:-1], np.inf])[0].tolist()


def _lag_profile(run: Run) -> dict[str, Any] | None:
    within = run.log.sequence_of[run.called.cause] == run.log.sequence_of[run.called.effect]
    lags = (run.called.effect - run.called.cause)[within]
    if not len(lags):
        return None
    longest = max(int(lags.max()), run.summary["settings"].get("max_lag") or 1)
    labels = [str(lag) for lag in range(1, min(longest, MAX_LAG_BARS) + 1)]
    labels[-1] += "+" if longest > MAX_LAG_BARS else ""
    counts = _by_direction(np.minimum(lags, MAX_LAG_BARS) - 1, run.directions[within], len(labels))
    return {"labels": labels, "counts": counts}


def _delay_profile(run: Run) -> dict[str, Any] | None:
    """Bars for ties, and then up to each power of two."""
    if run.log.times is None or not run.num_edges:
        return None
    waits = elapsed(run.log.times, run.called.cause, run.called.effect)
    powers = np.ceil(np.log2(waits[waits > 0])) if waits.max() > 0 else np.zeros(1)
    limits = np.append(0, 2 ** np.arange(powers.min(), powers.max() + 1)[-MAX_DELAY_BARS:])
    bars = np.searchsorted(limits[:-1], waits)
    return {"limits": _listed(limits), "counts": _by_direction(bars, run.directions, len(limits))}


def _by_direction(bars: np.ndarray, directions: np.ndarray, num_bars: int) -> dict[str, list[int]]:
    return {way: np.bincount(bars[directions == way], minlength=num_bars).tolist() for way in DIRECTIONS}


def _example(run: Run, sequence: int, events: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    log, place_of = run.log, {event: place for place, event in enumerate(events.tolist())}
    pairs, sequences = run.called.select(rows), log.sequence_of[events]
    arcs = zip(pairs.cause.tolist(), pairs.effect.tolist(), _listed(pairs.cmi), run.directions[rows], strict=True)
    return {
        "sequence": shown_name(log.sequence_names[sequence]),
        "length": int(log.starts[sequence + 1] - log.starts[sequence]),
        "names": [shown_name(log.event_names[index]) for index in log.events[events]],
        "positions": (events - log.starts[sequences]).tolist(),
        "linked": [None if index == sequence else shown_name(log.sequence_names[index]) for index in sequences],
        "arcs": [[place_of[cause], place_of[effect], cmi, str(way)] for cause, effect, cmi, way in arcs],
    }
