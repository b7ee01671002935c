"""Explaining an event type from the called edges of the graph of types."""

__lazy_modules__ = ["scipy.sparse"]

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.edges.type_graph import Direction, TypeGraph
from trace_jax.runs.clock_times import readable, unit_of
from trace_jax.runs.named_edges import as_objects
from trace_jax.runs.routes import Routes, find_routes
from trace_jax.runs.run import Run
from trace_jax.terminal.printable import printable
from trace_jax.terminal.text import amount, counted, section

MAX_CHAIN_SHOWN = 9
MAX_TYPES_EXPLAINED = 10
LEAST_SHARE_ON_LOOP = 0.1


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
        chains, chain_counts: the chains that led to it, each from a root, and how many of its events each led to. The
            most common is first. A chain is only listed if single events took every step of it.
        loops: for the type and each root that is on a loop, the loop's other types.
        onward, onward_counts: the same for the chains from it, each to an event that caused no other.
    """

    event: str
    count: int
    causes: list[TypeEdge]
    effects: list[TypeEdge]
    together: list[TypeEdge]
    chains: list[list[str]]
    chain_counts: list[int]
    loops: dict[str, list[str]]
    onward: list[list[str]]
    onward_counts: list[int]
    time_unit: str | None

    @property
    def roots(self) -> list[str]:
        return list(dict.fromkeys(chain[0] for chain in self.chains))

    def __str__(self) -> str:
        lines = [f"{printable(self.event)}: {counted(self.count, 'event')}"]
        lines += section("What leads to it", [self._row(edge.cause, edge) for edge in self.causes], "nothing called")
        lines += section("Chains from its roots", _chain_rows(self.chains, self.chain_counts, 2))
        loops = [(printable(name), f"is on a loop with {_listed(others)}") for name, others in self.loops.items()]
        lines += section("Loops", loops)
        effects = [self._row(edge.effect, edge) for edge in self.effects]
        lines += section("What follows from it", effects, "nothing called")
        lines += section("Chains onward", _chain_rows(self.onward, self.onward_counts, 3))
        together = [(printable(edge.effect), counted(edge.support, "time")) for edge in self.together]
        return "\n".join(lines + section("At the same time, in no known order", together))

    def _row(self, other: str, edge: TypeEdge) -> tuple[str, ...]:
        notes = [f"seen {counted(edge.support, 'time')}, {amount(edge.expected)} expected"]
        notes += [] if math.isnan(edge.lag) else [f"lag {amount(edge.lag)}"]
        notes += [] if math.isnan(edge.delay) else [f"delay {readable(edge.delay, self.time_unit)}"]
        notes += [f"{edge.prior} by the prior"] if edge.prior else []
        interval = f"({amount(edge.strength_low)} to {amount(edge.strength_high)})"
        return edge.direction, printable(other), f"strength {amount(edge.strength)} {interval}", ", ".join(notes)


@dataclasses.dataclass(frozen=True)
class PatternExplanation:
    """The types that match a pattern, the most frequent first. Only the first few are explained."""

    matches: list[str]
    types: list[TypeExplanation]

    def __str__(self) -> str:
        title = f"{counted(len(self.matches), 'event type')} match."
        title += f" These are the {len(self.types)} most frequent." * (len(self.types) < len(self.matches))
        return "\n\n\n".join([title, *map(str, self.types)])


def explain_types(run: Run, events: list[int]) -> TypeExplanation | PatternExplanation:
    routes, counts = find_routes(run), np.bincount(run.log.events, minlength=len(run.log.event_names))
    events, loop_of = sorted(events, key=lambda event: -counts[event]), _loops(run, routes)
    types = [_explain_type(run, event, routes, loop_of) for event in events[:MAX_TYPES_EXPLAINED]]
    return PatternExplanation([run.log.event_names[event] for event in events], types) if events[1:] else types[0]


def _explain_type(run: Run, event: int, routes: Routes, loop_of: np.ndarray) -> TypeExplanation:
    names, called = as_objects(run.log.event_names), run.graph.select(run.graph.called)
    directed, chains, onward = called.direction != "together", routes.leading_to(event), routes.leading_from(event)
    members = dict.fromkeys([event, *(route[0] for route, _ in chains)])
    loops = {member: np.setdiff1d(np.flatnonzero(loop_of == loop_of[member]), member) for member in members}
    return TypeExplanation(
        event=names[event],
        count=int(np.count_nonzero(run.log.events == event)),
        causes=_named(called.select(directed & (called.effect == event)), names),
        effects=_named(called.select(directed & (called.cause == event)), names),
        together=_named(called.select(~directed & (called.cause == event)), names),
        chains=[names[[*route]].tolist() for route, _ in chains],
        chain_counts=[count for _, count in chains],
        loops={names[member]: names[others].tolist() for member, others in loops.items() if len(others)},
        onward=[names[[*route]].tolist() for route, _ in onward],
        onward_counts=[count for _, count in onward],
        time_unit=unit_of(run.log),
    )


def _loops(run: Run, routes: Routes) -> np.ndarray:
    """A label for each type, shared by those on one loop of edges that each cause a good part of their effect."""
    types, size = run.log.events, len(run.log.event_names)
    codes, counts = np.unique(pair_codes(types[routes.parents], types), return_counts=True)
    cause, effect = split_codes(codes[counts >= LEAST_SHARE_ON_LOOP * np.bincount(types)[split_codes(codes)[1]]])
    matrix = coo_array((np.ones(len(cause)), (cause, effect)), shape=(size, size))
    return csgraph.connected_components(matrix, connection="strong")[1]


def _chain_rows(chains: list[list[str]], counts: list[int], shortest: int) -> list[tuple[str, str]]:
    pairs = zip(chains, counts, strict=True)
    return [(counted(count, "time"), _arrows(chain)) for chain, count in pairs if len(chain) >= shortest]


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
