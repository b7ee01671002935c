"""F1 of the graph of types on alarm logs with a known graph."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from jaxtyping import Int

import trace_jax as tj
from accuracy import baselines
from common.event_logs import numbered_log
from trace_jax.logs import EventLog, read_known_edges, read_links
from trace_jax.synthetic.alarms import simulate_alarms

SIMULATIONS: dict[str, dict[str, Any]] = {
    "ours, calm": {"num_types": 50, "edge_share": 0.1, "delay": 40, "spread": 0.7, "flapping": 0, "storms": 0},
    "ours, flapping and ties": {"num_devices": 300, "edge_share": 0.45, "delay": 1, "spread": 0.15, "flapping": 0.2},
}


class Labelled(NamedTuple):
    log: EventLog
    links: Path | None
    edges: Int[np.ndarray, "n 2"]


def public_logs(folder: Path) -> Iterator[tuple[str, Labelled]]:
    """Each subfolder with events.csv, true_graph.csv and perhaps topology.csv."""
    for truth in sorted(folder.glob("*/true_graph.csv")):
        log, links = tj.read_log(truth.with_name("events.csv")), truth.with_name("topology.csv")
        edges = read_known_edges(truth, log.event_names)
        yield truth.parent.name, Labelled(log, links if links.exists() else None, edges)


def simulated_log(name: str, seed: int, num_faults: int, links: Path) -> Labelled:
    """Writes the log's links to `links`."""
    alarms = simulate_alarms(np.random.default_rng(seed), num_faults=num_faults, **SIMULATIONS[name])
    devices, starts = np.unique(alarms.devices, return_index=True)
    log = numbered_log(alarms.types, np.append(starts, len(alarms.types)), alarms.times - alarms.times.min())
    log.sequence_names[:] = map(str, devices)
    np.savetxt(links, alarms.links, "%d", ",", header="device_a,device_b", comments="")
    return Labelled(log, links, alarms.edges[alarms.edges.max(axis=1) < len(log.event_names)])


def alarm_figures(data: Labelled, seed: int, with_peer: bool) -> dict[str, dict[str, float]]:
    log, size = data.log, len(data.log.event_names)
    graph = tj.discover(log, links=data.links, seed=seed).graph
    ours = baselines.TypeScores(np.zeros((size, size)), called := np.zeros((size, size), bool))
    ours.scores[graph.cause, graph.effect] = graph.score
    called[graph.cause, graph.effect] = graph.called & (graph.direction == "promotes")
    methods = {
        "trace-jax": ours,
        "next-event counts": baselines.next_event_counts(log),
        "Hawkes": baselines.hawkes(log, read_links(data.links, log) if data.links else None),
    }
    if with_peer:
        from accuracy.peer import peer_type_scores

        methods["seq2cause"] = peer_type_scores(log, seed)
    return {name: _figures(scores, data.edges) for name, scores in methods.items()}


def _figures(found: baselines.TypeScores, edges: Int[np.ndarray, "n 2"]) -> dict[str, float]:
    """Over ordered pairs of distinct types. "best F1" picks its threshold with the labels. A draw is half right."""
    truth, distinct = np.zeros(found.scores.shape, bool), ~np.eye(len(found.scores), dtype=bool)
    truth[tuple(edges.T)] = True
    scores, is_true = found.scores[distinct], truth[distinct]

    def f1(called: np.ndarray) -> float:
        return 2 * (called & is_true).sum() / (called.sum() + is_true.sum())

    wins = scipy.stats.mannwhitneyu(scores[is_true], scores[~is_true]).statistic
    figures: dict[str, Any] = (
        {}
        if found.called is None
        else {"F1": f1(called := found.called[distinct]), "called": called.sum(), "right": (called & is_true).sum()}
    )
    return figures | {
        "AUROC": wins / (is_true.sum() * (~is_true).sum()),
        "best F1": max(f1(scores >= threshold) for threshold in np.unique(scores[is_true])),
        "right way round": float((1 + np.sign(found.scores - found.scores.T))[truth].mean() / 2),
    }
