"""scores.npz: the log and all that was scored in it, as plain arrays with checksums."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.logs.event_log import Columns, EventLog
from trace_jax.runs.run import Run
from trace_jax.runs.summary import Summary

_GRAPH_TEXTS = ("direction", "prior", "reason")
_LOG_ARRAYS = ("events", "starts", "times", "durations")
_LOG_TEXTS = ("event_names", "sequence_names", "time_unit", "time_origin", "columns", "unused_columns", "file_names")


def write_scores(path: Path, run: Run) -> None:
    texts = {name: getattr(run.log, name) for name in _LOG_TEXTS}
    # An array of Python strings would be pickled.
    graph = run.graph._replace(**{name: getattr(run.graph, name).astype("S") for name in _GRAPH_TEXTS})
    arrays: dict[str, Any] = {
        "texts": np.frombuffer(json.dumps(texts).encode(), np.uint8),
        **{f"log.{name}": getattr(run.log, name) for name in _LOG_ARRAYS if getattr(run.log, name) is not None},
        **{f"pairs.{name}": array for name, array in run.pairs._asdict().items()},
        **{f"graph.{name}": array for name, array in graph._asdict().items()},
    }
    if run.links is not None:
        arrays["links"] = run.links
    np.savez(path, **arrays)


def read_scores(path: Path, summary: Summary) -> Run:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        texts = json.loads(stored["texts"].tobytes())
        texts.pop("fingerprint", None)
        texts["columns"] = Columns(*texts["columns"])
        texts |= {name: tuple(texts.get(name, ())) for name in ("unused_columns", "file_names")}
        texts |= {name: stored.get(f"log.{name}") for name in ("times", "durations")}
        log = EventLog(stored["log.events"], stored["log.starts"], **texts)
        # Each array has a checksum, but damage to the list of arrays could hide the times.
        if log.fingerprint() != summary["log_fingerprint"]:
            raise ValueError("it is from another log than summary.json")
        links = stored.get("links")
        pairs = ScoredPairs(*(stored[f"pairs.{name}"] for name in ScoredPairs._fields))
        # Format 2 gave no reasons.
        columns = {"reason": np.full(len(stored["graph.cause"]), "")} if summary.get("format_version") == 2 else {}
        columns |= {name: stored[f"graph.{name}"] for name in TypeGraph._fields if name not in columns}
    graph = TypeGraph(**columns | {name: columns[name].astype(str) for name in _GRAPH_TEXTS})
    return Run(log, pairs, graph, summary, links)
