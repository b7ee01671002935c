"""Runs that are written out by hand, so that the tests need no model."""

import dataclasses

import numpy as np

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.logs.event_log import Columns, EventLog
from trace_jax.runs.run import Run

AWKWARD_NAMES = [
    "=SUM(1)",
    'b, "c"\nd',
    "007",
    "</script><img src=x onerror=\"document.title='ran'\">",
    "\x1b[2J\x00",
    "警報 & Störung {{7*7}}",
]


def make_log(sequences, times=None):
    """From {sequence name: its events' names}."""
    names = list(dict.fromkeys(name for events in sequences.values() for name in events))
    return EventLog(
        np.array([names.index(name) for events in sequences.values() for name in events], np.int32),
        np.cumsum([0, *map(len, sequences.values())]),
        names,
        list(sequences),
        times=None if times is None else np.array(times, float),
        time_unit=None if times is None else "s",
        columns=Columns("case", "event", None if times is None else "time"),
    )


def make_pairs(rows):
    """From (cause, effect, signed CMI)."""
    cause, effect, signed = np.array(sorted(rows), float).reshape(-1, 3).T
    cmi = np.abs(signed).astype(np.float32)
    return ScoredPairs(cause.astype(int), effect.astype(int), cmi, np.sign(signed).astype(np.int8), cmi * 0 + 0.01)


def make_graph(log, rows):
    """From (cause, effect, score) and, if the score's sign does not give it, the direction. 3 or more is called."""
    rows = sorted(rows, key=lambda row: -row[2])
    cause, effect = (np.array([log.event_names.index(row[end]) for row in rows], int) for end in (0, 1))
    score = np.array([row[2] for row in rows], float)
    direction = [row[3] if len(row) > 3 else "promotes" if row[2] > 0 else "inhibits" for row in rows]
    strength, ones = score / 20, np.ones(len(rows))
    return TypeGraph(
        *(cause, effect, score, np.abs(score) >= 3, np.array(direction, object)),
        *(strength, strength - 0.1, strength + 0.1, (12 * ones).astype(int), 2.5 * ones, ones),
        *(ones * (np.nan if log.times is None else 1.5), np.exp(-np.abs(score)), np.full(len(rows), "", object)),
        np.full(len(rows), "", object),
    )


def make_run(log, pairs=(), graph=(), *, links=False, learned=True):
    summary = {
        "log_fingerprint": log.fingerprint(),
        "settings": {
            "intervention": "atomic",
            "max_lag": 3,
            "max_delay": None,
            "seed": 0,
            "links": links,
            "false_discovery_rate": 0.05,
        },
        "versions": {"trace-jax": "0.1.0"},
        "log": {
            "columns": log.columns._asdict(),
            "num_events": log.num_events,
            "num_sequences": len(log.sequence_names),
            "num_event_types": len(log.event_names),
            "time_unit": log.time_unit,
            "unknown_events": {},
        },
        "fit": {
            "model": "order",
            "validation_loss": 1.0 if learned else 1.5,
            "frequency_loss": 1.5,
            "learned": learned,
            "history": [[10, 1.7], [20, 1.0 if learned else 1.5]],
            "why": "the log has no times",
        },
        "threshold": {"value": 0.05, "noise_floor": 0.01, "why": "δ"},
        "seconds": {"fit": 1.0},
    }
    pairs = pairs if isinstance(pairs, ScoredPairs) else make_pairs(pairs)
    return Run(log, pairs, graph if isinstance(graph, TypeGraph) else make_graph(log, graph), summary)


def awkward_run():
    """Two linked sequences with a tie, a call of each direction, and names that could run."""
    a, b, c, d, e, f = AWKWARD_NAMES
    log = make_log({"@x": [a, b, c, d], "NA": [e, f]}, times=[0.1, 0.3, 0.3, 7, 0, 8])
    pairs = [(0, 1, 0.5), (0, 2, -0.25), (0, 3, 0.04), (1, 2, 1), (1, 3, 0.75), (3, 5, 2), (4, 0, 0.125)]
    graph = [(a, b, 9), (b, d, 8), (d, f, 7), (e, a, 6), (b, c, 5, "together"), (c, b, 5, "together")]
    return make_run(log, pairs, [*graph, (a, d, 1), (a, c, -4)], links=True)


def random_run(num_types, num_edges, seed=0):
    """Many types with random edges, and one sequence that holds them all."""
    rng = np.random.default_rng(seed)
    names = [f"alarm {index}" for index in range(num_types)]
    log = make_log({"s": names})
    ends = np.divmod(rng.choice(num_types**2, num_edges, replace=False), num_types)
    scores = rng.uniform(3, 20, num_edges) * rng.choice([1, 1, 1, -1], num_edges)
    graph = [(names[cause], names[effect], score) for cause, effect, score in zip(*ends, scores, strict=True)]
    return make_run(log, [(index, index + 1, rng.normal()) for index in range(num_types - 1)], graph)


def alarm_run(rows, *, links=(), graph=(), **about):
    """From (device, type, time) in any order. `about` replaces fields of the log, such as its `time_origin`."""
    rows = sorted(rows, key=lambda row: (row[0], row[2]))
    sequences = {}
    for device, name, _ in rows:
        sequences.setdefault(device, []).append(name)
    log = dataclasses.replace(make_log(sequences, [row[2] for row in rows]), **about)
    links = np.array([[log.sequence_names.index(end) for end in link] for link in links], int).reshape(-1, 2)
    return dataclasses.replace(make_run(log, graph=graph, links=bool(len(links))), links=links)


def flood_run(made):
    """Simulated floods with no called pair, so that repeats and timing must do all the work."""
    rows = zip(made.devices.tolist(), made.types.tolist(), made.times.tolist(), strict=True)
    return alarm_run(
        [(f"{device:03}", str(kind), time) for device, kind, time in rows],
        links=[[f"{end:03}" for end in link] for link in made.links],
    )
