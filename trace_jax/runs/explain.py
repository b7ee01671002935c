"""What leads to an event type, to one occurrence, or to the events of a sequence."""

import difflib
import fnmatch
import operator
import re
from typing import Any

import numpy as np

from trace_jax.runs.explain_occurrences import OccurrenceExplanation, SpanExplanation, explain_occurrence, explain_span
from trace_jax.runs.explain_type import PatternExplanation, TypeExplanation, explain_types
from trace_jax.runs.explain_window import WindowExplanation, explain_window
from trace_jax.runs.folder import RunSource, as_run
from trace_jax.runs.run import Run
from trace_jax.terminal.errors import InputError

MAX_SUGGESTIONS = 5
MAX_NAMES_SEARCHED = 50_000


def explain(
    run_or_folder: RunSource,
    event: str | None = None,
    *,
    sequence: str | None = None,
    position: int | None = None,
    span: tuple[int, int] | None = None,
    start: object = None,
    end: object = None,
) -> TypeExplanation | PatternExplanation | OccurrenceExplanation | SpanExplanation | WindowExplanation:
    """Answers one of four questions. Print the answer, or read its fields.

    - `event` alone: what leads to this type over the whole log, and what follows from it. `*` and `?` make
      it a pattern.
    - `start` and `end`, as ISO 8601 or the log's own numbers: the roots of all the alarms between, on any device.
    - `sequence` with `position`, or with an `event` that it holds once: the chain that led to that occurrence.
    - `sequence` alone, or with `span=(first, last)`, both included: the root causes of its events, ranked.

    A log of one sequence needs no `sequence` beside `position` or `span`.
    """
    run = as_run(run_or_folder)
    if start is not None or end is not None:
        if (event, sequence, position, span) != (None,) * 4:
            raise InputError("--from and --to cover every type and sequence: give them alone.")
        return explain_window(run, start, end)
    if event is not None and sequence is None and position is None and span is None:
        return explain_types(run, _matching(str(event), run.log.event_names))
    if span is not None and (event is not None or position is not None):
        raise InputError("A span covers many events: give it without an event type or a position.")

    whole, run = run, run.for_chains()
    kind = "sequence" if run is whole else "sequence with a called pair"
    if sequence is None and len(run.log.sequence_names) != 1:
        raise InputError("Say what to explain: an event type, a window with --from and --to, or a --sequence.")
    index = 0 if sequence is None else _find(sequence, run.log.sequence_names, kind)
    events = range(*run.log.starts[index : index + 2])
    if event is not None or position is not None:
        return explain_occurrence(run, _find_occurrence(run, events, event, position))
    return explain_span(run, events if span is None else _find_span(events, *span), is_whole=span is None)


def _spellings(name: str) -> list[str]:
    """As typed, and then without what pasting adds: spaces, quotes, and a spreadsheet's apostrophe."""
    return [name, name.strip(), name.strip().removeprefix("'"), name.strip().strip("'\"‘’“”").strip()]


def _matching(text: str, names: list[str]) -> list[int]:
    """A name that the log has is never taken for a pattern."""
    if set(names).isdisjoint(_spellings(text)) and re.search(r"[*?]", text):
        pattern = re.compile(fnmatch.translate(_spellings(text)[-1].replace("[", "[[]")), re.IGNORECASE)
        if found := [index for index, name in enumerate(names) if pattern.match(name)]:
            return found
    return [_find(text, names, "event type")]


def _find(name: Any, names: list[str], kind: str) -> int:
    name = str(name)
    for spelling in _spellings(name):
        if spelling in names:
            return names.index(spelling)
    folded = {known.casefold(): known for known in names[:MAX_NAMES_SEARCHED]}
    matches = difflib.get_close_matches(name.casefold(), folded, MAX_SUGGESTIONS)
    matches += [known for known in folded if name.casefold() in known and known not in matches]
    offered = ", ".join(repr(folded[known]) for known in (matches or list(folded))[:MAX_SUGGESTIONS])
    advice = f"Did you mean {offered}?" if matches else f"It has {len(names):,}, such as {offered or 'none'}."
    raise InputError(f"The run has no {kind} named {name!r}. {advice}")


def _find_occurrence(run: Run, events: range, name: str | None, position: int | None) -> int:
    if name is None:
        return _at(events, position)
    type_id = _find(name, run.log.event_names, "event type")
    positions = np.flatnonzero(run.log.events[events.start : events.stop] == type_id).tolist()
    if position in positions or (position is None and len(positions) == 1):
        return _at(events, positions[0] if position is None else position)
    if not positions:
        raise InputError(f"That sequence has no {name!r}.")
    listed = ", ".join(map(str, positions[:20])) + (", ..." if len(positions) > 20 else "")
    raise InputError(f"That sequence has {name!r} at these positions: {listed}. Give one of them.")


def _find_span(events: range, first: int, last: int) -> range:
    if _at(events, first) > _at(events, last):
        raise InputError(f"The span's first position, {first}, is after its last, {last}.")
    return events[first : last + 1]


def _at(events: range, position: Any) -> int:
    if not 0 <= operator.index(position) < len(events):
        raise InputError(f"The run holds positions 0 to {len(events) - 1} of that sequence, but not {position}.")
    return events[position]
