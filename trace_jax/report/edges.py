"""The called pairs in the log's own names, and edges.csv."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from trace_jax.cmi import CMIResult
from trace_jax.files import staged
from trace_jax.graphs import call_pairs
from trace_jax.logs import EventLog


class Edge(NamedTuple):
    """One called pair: a row of edges.csv. Positions count from 0 within the ordered sequence."""

    sequence: str
    cause_position: int
    effect_position: int
    cause: str
    effect: str
    lag: int
    cmi: float
    direction: Literal["promotes", "inhibits", "together"]


def named_edges(log: EventLog, results: Sequence[CMIResult], threshold: float) -> Iterator[Edge]:
    for name, tokens, moments, result in zip(log.sequence_names, log.sequences, log.moments, results, strict=True):
        for cause, column in np.argwhere(call_pairs(result, threshold)).tolist():
            effect = cause + column + 1
            promotes, tied = result.sign[cause, column] > 0, moments[cause] == moments[effect]
            yield Edge(
                sequence=name,
                cause_position=cause,
                effect_position=effect,
                cause=log.event_names[tokens[cause]],
                effect=log.event_names[tokens[effect]],
                lag=column + 1,
                cmi=float(result.cmi[cause, column]),
                direction="together" if tied else "promotes" if promotes else "inhibits",
            )


def write_edges(path: Path, edges: Iterable[Edge]) -> None:
    with staged(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(Edge._fields)
        writer.writerows(map(_cell, edge) for edge in edges)


def _cell(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run these as formulas.
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return f"{value:.6g}" if isinstance(value, float) else str(value)
