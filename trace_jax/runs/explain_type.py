"""Explaining an event type from the called edges of the graph of types."""

__lazy_modules__ = ["scipy.sparse"]

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from trace_jax.edges.type_graph import Direction, TypeGraph
from trace_jax.runs.named_edges import as_objects
from trace_jax.runs.run import Run
from trace_jax.terminal.printable import printable
from trace_jax.terminal.text import amount, counted, duration, section

MAX_CHAIN_SHOWN = 9


class TypeEdge(NamedTuple):
    """A called row of graph.csv. `TypeGraph` describes the fields."""

    cause: str
    effect: str
    score: float
    direction: Direction
    strength: float
    strength_low: float
    strength_high: float
    support: int
    expected: float
    lag: float
    delay: float
    q_value: float
    prior: str


@dataclasses.dataclass(frozen=True)
class TypeExplanation:
    """What leads to a type over the whole log, and what follows from it.

    Attributes:
        causes, effects: the edges that promote or inhibit, the best evidence first.
        together: the types that it occurs with, in an order that the log cannot tell.
        chains: the shortest chain of promoting edges from each root to the type. A root has no cause but itself,
            or lies on a loop that nothing else leads into; the type of such a loop that is nearest stands for it.
        loops: for each root on such a loop, and for the type if it is on one, the loop's other types.
        onward: chains from the type that cover all it leads to, each type by its shortest way.
    """

    event: str
    count: int
    causes: list[TypeEdge]
    effects: list[TypeEdge]
    together: list[TypeEdge]
    chains: list[list[str]]
    loops: dict[str, list[str]]
    onward: list[list[str]]
    time_unit: str | None

    @property
    def roots(self) -> list[str]:
        return [chain[0] for chain in self.chains]

    def __str__(self) -> str:
        lines = [f"{printable(self.event)}: {counted(self.count, 'event')}"]
        lines += section("What leads to it", [self._row(edge.cause, edge) for edge in self.causes], "nothing called")
        lines += section("Chains from its roots", [(_arrows(chain),) for chain in self.chains])
        loops = [(printable(name), f"is on a loop with {_listed(others)}") for name, others in self.loops.items()]
        lines += section("Loops", loops)
        effects = [self._row(edge.effect, edge) for edge in self.effects]
        lines += section("What follows from it", effects, "nothing called")
        lines += section("Chains onward", [(_arrows(chain),) for chain in self.onward if len(chain) > 2])
        together = [(printable(edge.effect), counted(edge.support, "time")) for edge in self.together]
        return "\n".join(lines + section("At the same time, in no known order", together))

    def _row(self, other: str, edge: TypeEdge) -> tuple[str, ...]:
        notes = [f"seen {counted(edge.support, 'time')}, {amount(edge.expected)} expected"]
        notes += [] if math.isnan(edge.lag) else [f"lag {amount(edge.lag)}"]
        notes += [] if math.isnan(edge.delay) else [f"delay {duration(edge.delay, self.time_unit)}"]
        notes += [f"{edge.prior} by the prior"] if edge.prior else []
        interval = f"({amount(edge.strength_low)} to {amount(edge.strength_high)})"
        return edge.direction, printable(other), f"strength {amount(edge.strength)} {interval}", ", ".join(notes)


def explain_type(run: Run, event: int) -> TypeExplanation:
    names = as_objects(run.log.event_names)
    called = run.graph.select(run.graph.called)
    directed, promoting = called.direction != "together", called.select(called.direction == "promotes")
    chains, loops = _upstream(promoting, event, len(names))
    return TypeExplanation(
        event=names[event],
        count=int(np.count_nonzero(run.log.events == event)),
        causes=_named(called.select(directed & (called.effect == event)), names),
        effects=_named(called.select(directed & (called.cause == event)), names),
        together=_named(called.select(~directed & (called.cause == event)), names),
        chains=[names[chain].tolist() for chain in chains],
        loops={names[member]: names[others].tolist() for member, others in loops.items()},
        onward=[names[chain].tolist() for chain in _downstream(promoting, event)],
        time_unit=run.log.time_unit,
    )


def _upstream(edges: TypeGraph, event: int, num_types: int) -> tuple[list[list[int]], dict[int, np.ndarray]]:
    matrix = coo_array((np.ones(len(edges.cause)), (edges.cause, edges.effect)), shape=(num_types, num_types))
    _, loop_of = csgraph.connected_components(matrix, connection="strong")
    entered = set(loop_of[edges.effect[loop_of[edges.cause] != loop_of[edges.effect]]].tolist())
    toward = _search(edges.effect, edges.cause, event)
    roots: dict[int, int] = {}
    for reached in toward:
        if loop_of[reached] not in entered:
            roots.setdefault(loop_of[reached], reached)
    sizes = np.bincount(loop_of)
    on_loops = [member for member in (event, *roots.values()) if sizes[loop_of[member]] > 1]
    loops = {member: np.setdiff1d(np.flatnonzero(loop_of == loop_of[member]), member) for member in on_loops}
    return [_path(toward, root) for root in roots.values() if root != event], loops


def _downstream(edges: TypeGraph, event: int) -> list[list[int]]:
    toward = _search(edges.cause, edges.effect, event)
    passed = set(toward.values())
    return [_path(toward, last)[::-1] for last in toward if last not in passed]


def _search(sources: np.ndarray, targets: np.ndarray, start: int) -> dict[int, int]:
    """Each type reached and the one that it was reached from: the nearest first, and then by evidence."""
    neighbours: dict[int, list[int]] = {}
    for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
        neighbours.setdefault(source, []).append(target)
    toward, queue = {start: start}, [start]
    for source in queue:
        fresh = [target for target in neighbours.get(source, []) if target not in toward]
        toward |= dict.fromkeys(fresh, source)
        queue += fresh
    return toward


def _path(toward: dict[int, int], first: int) -> list[int]:
    path = [first]
    while toward[path[-1]] != path[-1]:
        path.append(toward[path[-1]])
    return path


def _named(edges: TypeGraph, names: np.ndarray) -> list[TypeEdge]:
    edges = edges.select(np.argsort(-np.abs(edges.score), kind="stable"))
    edges = edges._replace(cause=names[edges.cause], effect=names[edges.effect])
    return list(map(TypeEdge, *(getattr(edges, field).tolist() for field in TypeEdge._fields)))


def _arrows(chain: list[str]) -> str:
    if len(chain) > MAX_CHAIN_SHOWN:
        half = MAX_CHAIN_SHOWN // 2
        chain = [*chain[:half], f"({len(chain) - 2 * half:,} more)", *chain[-half:]]
    return " -> ".join(map(printable, chain))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MAX_CHAIN_SHOWN:,} more" if len(names) > MAX_CHAIN_SHOWN else ""
    return ", ".join(map(printable, names[:MAX_CHAIN_SHOWN])) + more
