"""Explaining single events: the chain behind one, and the root causes of many."""

import collections
import dataclasses
from typing import NamedTuple

import numpy as np

from trace_jax.runs.chains import chain_to, roots_of, strongest_causes
from trace_jax.runs.clock_times import readable, unit_of
from trace_jax.runs.named_edges import Edge
from trace_jax.runs.run import Run
from trace_jax.terminal.printable import printable
from trace_jax.terminal.text import amount, counted, section

NOTHING_LEARNED = "The model learned nothing from this log, so no pair of events is called."


class Occurrence(NamedTuple):
    sequence: str
    position: int
    event: str


class Root(NamedTuple):
    """An event that no called pair promotes, or one from before the span.

    Attributes:
        explained: how many other events of the span have a chain of strongest causes that ends here.
        cmi: the sum of those events' CMI with their strongest cause.
    """

    sequence: str
    position: int
    event: str
    explained: int
    cmi: float


@dataclasses.dataclass(frozen=True)
class OccurrenceExplanation:
    """Why one event happened.

    Attributes:
        chain: from `root` to the event. Each pair is the strongest that promotes its effect.
        causes, effects: every called pair that ends or starts at the event, the strongest first.
    """

    occurrence: Occurrence
    root: Occurrence
    chain: list[Edge]
    causes: list[Edge]
    effects: list[Edge]
    time_unit: str | None
    learned: bool

    def __str__(self) -> str:
        sequence, position, event = self.occurrence
        lines = [f"{printable(event)}, at position {position} of sequence {printable(sequence)}"]
        if not self.learned:
            return "\n".join([*lines, NOTHING_LEARNED])
        chain = [self._row("->", _effect_of(edge), edge) for edge in self.chain]
        start = [("root", printable(self.root.event), _place(self.root, sequence), "")] if chain else []
        causes = [self._row(edge.direction, _cause_of(edge), edge) for edge in self.causes]
        effects = [self._row(edge.direction, _effect_of(edge), edge) for edge in self.effects]
        lines += section("Its chain of strongest causes", start + chain, "none, so it is a root", keep_end=True)
        lines += section("Its direct causes", causes, "none called")
        return "\n".join(lines + section("What follows from it", effects, "nothing called"))

    def _row(self, label: str, end: Occurrence, edge: Edge) -> tuple[str, ...]:
        delay = "" if edge.delay is None else f", delay {readable(edge.delay, self.time_unit)}"
        return label, printable(end.event), _place(end, self.occurrence.sequence), f"{amount(edge.cmi)} nats{delay}"


@dataclasses.dataclass(frozen=True)
class SpanExplanation:
    """The root causes of a stretch of one sequence.

    Attributes:
        span: its first and last position.
        roots: those that explain any event, the one that explains most first.
        root_types: how many events the roots of each type explain together, the most first.
    """

    sequence: str
    span: tuple[int, int]
    roots: list[Root]
    root_types: dict[str, int]
    learned: bool

    @property
    def num_events(self) -> int:
        return self.span[1] - self.span[0] + 1

    def __str__(self) -> str:
        first, last = self.span
        title = f"Sequence {printable(self.sequence)}, positions {first} to {last}: {counted(self.num_events, 'event')}"
        if not self.learned:
            return f"{title}\n{NOTHING_LEARNED}"
        lines = [f"{title}, {sum(self.root_types.values()):,} with a called cause"]
        roots = [
            (printable(root.event), _place(root, self.sequence), self._share(root.explained)) for root in self.roots
        ]
        lines += section("Root causes", roots, "none, since no called pair promotes these events")
        if len(self.root_types) < len(self.roots):
            types = [(printable(name), self._share(explained)) for name, explained in self.root_types.items()]
            lines += section("Root causes by type", types)
        return "\n".join(lines)

    def _share(self, explained: int) -> str:
        return f"explains {counted(explained, 'event')} ({explained / self.num_events:.0%})"


def explain_occurrence(run: Run, event: int) -> OccurrenceExplanation:
    def strongest_first(chosen: np.ndarray) -> list[Edge]:
        return sorted(run.edges_at(np.flatnonzero(chosen)), key=lambda edge: -edge.cmi)

    occurrence = Occurrence(*_locate(run, np.array([event]))[0])
    chain = run.edges_at(np.array(chain_to(run, event), int))
    return OccurrenceExplanation(
        occurrence=occurrence,
        root=_cause_of(chain[0]) if chain else occurrence,
        chain=chain,
        causes=strongest_first(run.called.effect == event),
        effects=strongest_first(run.called.cause == event),
        time_unit=unit_of(run.log),
        learned=run.learned,
    )


def explain_span(run: Run, events: range, is_whole: bool) -> SpanExplanation:
    """Credits each event to the root of its chain of strongest causes."""
    strongest, parents = strongest_causes(run), np.arange(run.log.num_events)
    followed = (strongest >= 0) & (True if is_whole else _since_start(run, events))
    parents[followed] = run.called.cause[strongest[followed]]
    members = np.arange(events.start, events.stop)
    ends = roots_of(parents)[members]
    members, ends = members[ends != members], ends[ends != members]

    ends, root_of, explained = np.unique(ends, return_inverse=True, return_counts=True)
    cmi = np.bincount(root_of, run.called.cmi[strongest[members]])
    order = np.lexsort((-cmi, -explained))
    ranked = zip(_locate(run, ends[order]), explained[order].tolist(), cmi[order].tolist(), strict=True)
    roots = [Root(*where, count, nats) for where, count, nats in ranked]
    by_type: collections.Counter[str] = collections.Counter()
    for root in roots:
        by_type[root.event] += root.explained
    (sequence, first, _), (_, last, _) = _locate(run, np.array([events[0], events[-1]]))
    return SpanExplanation(sequence, (first, last), roots, dict(by_type.most_common()), run.learned)


def _since_start(run: Run, events: range) -> np.ndarray:
    """The events whose causes are followed. Going further back would credit a flood to the distant past."""
    log = run.log
    since = np.zeros(log.num_events, bool) if log.times is None else log.times >= log.times[events.start]
    since[log.starts[log.sequence_of[events.start]] : events.start] = False
    since[events.start : events.stop] = True
    return since


def _locate(run: Run, events: np.ndarray) -> list[tuple[str, int, str]]:
    log = run.log
    sequences = log.sequence_of[events]
    found = zip(sequences.tolist(), (events - log.starts[sequences]).tolist(), log.events[events].tolist(), strict=True)
    return [(log.sequence_names[sequence], position, log.event_names[event]) for sequence, position, event in found]


def _cause_of(edge: Edge) -> Occurrence:
    return Occurrence(edge.cause_sequence, edge.cause_position, edge.cause)


def _effect_of(edge: Edge) -> Occurrence:
    return Occurrence(edge.sequence, edge.effect_position, edge.effect)


def _place(where: Occurrence | Root, home: str) -> str:
    return f"at {where.position}" + ("" if where.sequence == home else f" of {printable(where.sequence)}")
