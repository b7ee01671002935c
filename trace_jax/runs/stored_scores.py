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

_LOG_ARRAYS = ("events", "starts", "times")
_LOG_TEXTS = ("event_names", "sequence_names", "time_unit", "time_origin", "columns", "unused_columns")


def write_scores(path: Path, run: Run) -> None:
    texts = {name: getattr(run.log, name) for name in _LOG_TEXTS} | {"fingerprint": run.summary["log_fingerprint"]}
    graph = run.graph._replace(direction=_as_ascii(run.graph.direction), prior=_as_ascii(run.graph.prior))
    arrays: dict[str, Any] = {
        "texts": np.frombuffer(json.dumps(texts).encode(), np.uint8),
        **{f"log.{name}": getattr(run.log, name) for name in _LOG_ARRAYS if getattr(run.log, name) is not None},
        **{f"pairs.{name}": array for name, array in run.pairs._asdict().items()},
        **{f"graph.{name}": array for name, array in graph._asdict().items()},
    }
    np.savez(path, **arrays)


def read_scores(path: Path, summary: Summary) -> Run:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        texts = json.loads(stored["texts"].tobytes())
        if texts.pop("fingerprint") != summary["log_fingerprint"]:
            raise ValueError("it is from another log than summary.json")
        texts |= {"columns": Columns(*texts["columns"]), "unused_columns": tuple(texts["unused_columns"])}
        log = EventLog(stored["log.events"], stored["log.starts"], times=stored.get("log.times"), **texts)
        pairs = ScoredPairs(*(stored[f"pairs.{name}"] for name in ScoredPairs._fields))
        graph = TypeGraph(*(stored[f"graph.{name}"] for name in TypeGraph._fields))
    return Run(
        log, pairs, graph._replace(direction=graph.direction.astype(str), prior=graph.prior.astype(str)), summary
    )


def _as_ascii(words: np.ndarray) -> np.ndarray:
    """An array of Python strings would be pickled."""
    return words.astype("S")
