"""Run folders of format 1, which hold the called pairs and a summary, but no log, scores or graph."""

import csv
from pathlib import Path
from typing import Any, cast

import numpy as np

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.type_graph import TypeGraph
from trace_jax.logs.event_log import EventLog
from trace_jax.runs.named_edges import Edge
from trace_jax.runs.run import Run
from trace_jax.runs.summary import Summary
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.text import FORMULA


class Format1Run(Run):
    """It has `edges` and `summary`. Whatever needs more says that the folder lacks it."""

    def __init__(self, edges: list[Edge], summary: Summary) -> None:
        vars(self).update(edges=edges, summary=summary)

    def __getattr__(self, name: str) -> Any:
        raise lacks_scores() if name in ("log", "pairs", "graph") else AttributeError(name)

    def __repr__(self) -> str:
        return f"<Run of format 1: {self.num_edges:,} called pairs>"

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    def for_chains(self) -> Run:
        """Enough of a run to follow chains: the directed pairs, in a log whose other events have no name."""
        lengths: dict[str, int] = {}
        for edge in self.edges:
            lengths[edge.sequence] = max(lengths.get(edge.sequence, 0), edge.effect_position + 1)
        starts = np.cumsum([0, *lengths.values()])
        start_of = dict(zip(lengths, starts.tolist(), strict=False))
        events, types, rows = np.zeros(starts[-1], np.int32), {"(not saved)": 0}, []
        for edge in self.edges:
            ends = [start_of[edge.sequence] + position for position in (edge.cause_position, edge.effect_position)]
            events[ends] = [types.setdefault(name, len(types)) for name in (edge.cause, edge.effect)]
            if edge.direction != "together":
                # The CMI was rounded after it was called, so it may now equal the threshold.
                rows.append((*ends, np.nextafter(edge.cmi, np.inf), 1 if edge.direction == "promotes" else -1, 0))
        table = np.array(rows, dtype="i8, i8, f8, i1, f8")
        pairs = ScoredPairs(*(table[f"f{index}"] for index in range(5)))
        no_graph = TypeGraph(*(np.zeros(0, bool) for _ in TypeGraph._fields))
        return Run(EventLog(events, starts, list(types), list(lengths)), pairs, no_graph, self.summary)


def lacks_scores() -> InputError:
    return InputError(
        "This run was saved in format 1, which holds only edges.csv and summary.json: no graph of types and no scores "
        "of uncalled pairs. `explain` can follow its chains within a sequence. For the rest, run `trace-jax discover` "
        "again with a new --out folder."
    )


def read_format_1(path: Path, summary: Summary) -> Format1Run:
    with path.open(newline="", encoding="utf-8") as file:
        edges = [_edge(row) for row in csv.DictReader(file, restval="")]
    if len(edges) != summary["num_edges"]:
        raise ValueError(f"it has {len(edges):,} rows, but summary.json counts {summary['num_edges']:,}")
    return Format1Run(edges, summary)


def _edge(row: dict[str, str]) -> Edge:
    sequence, cause, effect = (_as_typed(row[column]) for column in ("sequence", "cause", "effect"))
    first, second, lag = (int(row[column]) for column in ("cause_position", "effect_position", "lag"))
    direction = cast(Any, row["direction"])
    return Edge(sequence, first, second, cause, effect, lag, float(row["cmi"]), direction, None, sequence)


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell
