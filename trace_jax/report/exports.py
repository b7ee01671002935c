"""The files that other programs read: edges.csv, graph.csv and graph.graphml."""

import csv
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from trace_jax.edges.type_graph import TypeGraph
from trace_jax.runs.clock_times import has_clock
from trace_jax.runs.named_edges import Edge, as_objects, edge_columns
from trace_jax.runs.run import Run
from trace_jax.terminal.printable import printable
from trace_jax.terminal.text import formula_safe

ROWS_AT_ONCE = 200_000
_GRAPHML_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def write_edges(path: Path, run: Run) -> None:
    types, sequences = _safe_names(run.log.event_names), _safe_names(run.log.sequence_names)
    absent = {"delay": run.log.times is None, "cause_sequence": not run.has_links}
    absent |= dict.fromkeys(["cause_time", "effect_time"], not has_clock(run.log))

    def columns(rows: np.ndarray) -> dict[str, np.ndarray]:
        return edge_columns(run.log, run.called.select(rows), run.directions[rows], types, sequences)

    _write_csv(path, [name for name in Edge._fields if not absent.get(name)], run.num_edges, columns)


def write_graph(path: Path, run: Run) -> None:
    types = _safe_names(run.log.event_names)

    def columns(rows: np.ndarray) -> dict[str, np.ndarray]:
        part = run.graph.select(rows)
        return part._asdict() | {"cause": types[part.cause], "effect": types[part.effect]}

    _write_csv(path, list(TypeGraph._fields), len(run.graph.cause), columns)


def write_graphml(path: Path, run: Run) -> None:
    """Every type as a node, and the called pairs of types as edges."""
    called = run.graph.select(run.graph.called)
    counts = np.bincount(run.log.events, minlength=len(run.log.event_names))
    nodes = {"label": as_objects([printable(name) for name in run.log.event_names]), "count": counts}
    edges = {
        name: column for name, column in called._asdict().items() if name not in ("cause", "effect", "called", "reason")
    }

    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for owner, columns in (("node", nodes), ("edge", edges)):
        for name, column in columns.items():
            kind = _GRAPHML_TYPES.get(column.dtype.kind, "string")
            ElementTree.SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    graph = ElementTree.SubElement(root, "graph", edgedefault="directed")
    _add_elements(graph, "node", [{"id": f"n{index}"} for index in range(len(counts))], nodes)
    ends = zip(called.cause.tolist(), called.effect.tolist(), strict=True)
    _add_elements(graph, "edge", [{"source": f"n{cause}", "target": f"n{effect}"} for cause, effect in ends], edges)
    ElementTree.indent(root, " ")
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _add_elements(
    graph: ElementTree.Element, tag: str, attributes: list[dict[str, str]], columns: dict[str, np.ndarray]
) -> None:
    elements = [ElementTree.SubElement(graph, tag, each) for each in attributes]
    for name, column in columns.items():
        for element, cell in zip(elements, _cells(name, column), strict=True):
            if cell != "":
                ElementTree.SubElement(element, "data", key=name).text = str(cell)


def _write_csv(
    path: Path, header: list[str], num_rows: int, columns: Callable[[np.ndarray], dict[str, np.ndarray]]
) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for start in range(0, num_rows, ROWS_AT_ONCE):
            part = columns(np.arange(start, min(start + ROWS_AT_ONCE, num_rows)))
            writer.writerows(zip(*(_cells(name, part[name]) for name in header), strict=True))


def _cells(name: str, column: np.ndarray) -> list:
    if column.dtype.kind == "b":
        return np.where(column, "true", "false").tolist()
    if column.dtype.kind != "f":
        return column.tolist()
    # A delay is a reading and keeps its digits; the rest are estimates.
    pattern = "%.15g" if name == "delay" else "%.6g"
    return [pattern % value if value == value else "" for value in column.tolist()]


def _safe_names(names: list[str]) -> np.ndarray:
    return as_objects([formula_safe(name) for name in names])
