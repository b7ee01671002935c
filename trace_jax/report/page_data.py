"""What the scripts of report.html draw. Its size is bounded, however large the run."""

from typing import Any

import numpy as np
from jaxtyping import Int

from trace_jax.edges import calling
from trace_jax.edges.edge_test import FALSE_DISCOVERY_RATE
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.logs.event_log import elapsed
from trace_jax.report.activity import activity
from trace_jax.report.before_after import count_before_after
from trace_jax.report.examples import CONTEXT, Examples, choose_examples
from trace_jax.report.page_edges import are_roots, best_edges, distinct_edges, edges_of_pairs
from trace_jax.report.page_values import distinct_names, listed, real_times, shown_name, shown_times
from trace_jax.report.profiles import delay_profile, lag_profile
from trace_jax.report.ruler import ruler_of
from trace_jax.runs.run import Run

MAX_COMMON_TYPES = 1_000
MAX_HISTORY = 400
CMI_BINS = np.geomspace(1e-6, 100, 41)
PLAIN_REASONS = {calling.UNORDERED: "it does not clearly beat a control that cannot be causal"}


def page_data(run: Run) -> dict[str, Any]:
    """Tables are held by column. A type, an edge, an event or a sequence is known by its row in its table."""
    log, edges, ruler = run.log, best_edges(run.graph), ruler_of(run)
    pair_edges = edges_of_pairs(run, edges)
    counted, sightings = count_before_after(run, edges, pair_edges, ruler)
    examples = choose_examples(run, pair_edges, sightings, counted, ruler)
    counts = np.bincount(log.events, minlength=len(log.event_names))
    common = np.argsort(-counts, kind="stable")[:MAX_COMMON_TYPES]
    types = np.unique(np.concatenate([edges.cause, edges.effect, log.events[examples.events], common]))
    return {
        "types": {
            "name": distinct_names(log.event_names[index] for index in types),
            "count": listed(counts[types]),
            "isRoot": listed(are_roots(run.graph, types)),
        },
        **_edges(edges, types),
        "evidence": {name: listed(column, 3) for name, column in counted._asdict().items()},
        **_examples(run, examples, pair_edges, types),
        "lags": lag_profile(run, pair_edges, len(edges.cause)),
        "delays": delay_profile(run, pair_edges, len(edges.cause)),
        "activity": activity(log),
        "numEdges": len(distinct_edges(run.graph).cause),
        "numTypes": len(log.event_names),
        "hasClock": real_times(log) is not None,
        "isByTime": ruler.is_time,
        "timeUnit": log.time_unit and shown_name(log.time_unit),
        "errorRate": run.summary["settings"].get("false_discovery_rate", FALSE_DISCOVERY_RATE),
        **_fit(run),
    }


def _edges(edges: TypeGraph, types: Int[np.ndarray, " T"]) -> dict[str, Any]:
    reasons, reason = np.unique(edges.reason, return_inverse=True)
    cause, effect = np.searchsorted(types, [edges.cause, edges.effect])
    columns = edges._replace(cause=cause, effect=effect, reason=reason)._asdict()
    return {
        "edges": {name: listed(column) for name, column in columns.items()},
        "reasons": [PLAIN_REASONS.get(each, each) for each in reasons.tolist()],
    }


def _examples(run: Run, examples: Examples, pair_edges: np.ndarray, types: Int[np.ndarray, " T"]) -> dict[str, Any]:
    """The events are in time order, and those of one moment in the file's."""
    log, (edge, cause, effect), arcs = run.log, examples.occurrences, run.called.select(examples.arcs)
    times = real_times(log)
    order = np.arange(len(examples.events)) if times is None else np.argsort(times[examples.events], kind="stable")
    events, rows = examples.events[order], np.argsort(order)
    sequences, sequence = np.unique(log.sequence_of[events], return_inverse=True)

    def rows_of(chosen: np.ndarray) -> list[int | None]:
        return listed(np.where(chosen < 0, np.nan, rows[np.searchsorted(examples.events, chosen)]))

    occurrences = {"edge": listed(edge), "cause": rows_of(cause), "effect": rows_of(effect)}
    table = {
        "type": listed(np.searchsorted(types, log.events[events])),
        "sequence": listed(sequence),
        "position": listed(events - log.starts[log.sequence_of[events]]),
    }
    if times is not None:
        occurrences["delay"] = listed(np.where(effect < 0, np.nan, elapsed(times, cause, effect)))
        table["time"] = shown_times(log, times[events])
    return {
        "occurrences": occurrences,
        "events": table,
        "arcs": {
            "edge": listed(pair_edges[examples.arcs]),
            "cause": rows_of(arcs.cause),
            "effect": rows_of(arcs.effect),
        },
        "sequences": [shown_name(log.sequence_names[index]) for index in sequences],
        "context": CONTEXT,
    }


def _fit(run: Run) -> dict[str, Any]:
    fit = run.summary["fit"]
    history = fit.get("history", []) if fit else []
    # The first and last bins take in all that lies beyond them.
    counts = np.histogram(run.pairs.cmi, [-np.inf, *CMI_BINS[1:-1], np.inf])[0]
    return {
        "cmi": {"bins": listed(CMI_BINS), "counts": listed(counts), "threshold": run.threshold},
        "history": history[:: len(history) // MAX_HISTORY + 1],
        "frequencyLoss": fit and fit["frequency_loss"],
    }
