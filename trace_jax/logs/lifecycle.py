"""Joining a start and its completion, or a raise and its clear, into one event with an end."""

import enum
import re
from typing import NamedTuple

import numpy as np

LIFECYCLE = ("lifecycle:transition", "lifecycle", "transition")


class State(enum.IntEnum):
    OTHER, START, COMPLETE, RAISE, CLEAR, BETWEEN = range(6)


_WORDS = {
    State.START: "start started begin began",
    State.COMPLETE: "complete completed end ended finish finished stop stopped ateabort piabort",
    State.RAISE: "raise raised set active activated alarm alm firing problem triggered came come",
    State.CLEAR: "clear cleared reset inactive deactivated normal rtn return returntonormal resolved ok recovered "
    "went gone",
    State.BETWEEN: "schedule assign reassign suspend resume withdraw ack acked acknowledge acknowledged",
}
_STATES = {word: state for state, words in _WORDS.items() for word in words.split()}


class Joined(NamedTuple):
    """`stays` is true of the rows that are events, and `ends` has the place of each one's end, or -1."""

    stays: np.ndarray
    ends: np.ndarray
    num_stray: int


def state_of(cell: str) -> State:
    return _STATES.get(re.sub(r"[\s_-]", "", cell.casefold()), State.OTHER)


def are_states(cells: list[str], *, is_named: bool) -> bool:
    """A column that is named as the lifecycle may have states of its own beside the standard ones."""
    known = [state_of(cell) != State.OTHER for cell in cells]
    return bool(cells) and sum(known) >= len(cells) * (0.5 if is_named else 0.9)


def join_lifecycles(states: np.ndarray, groups: np.ndarray, *, is_named: bool) -> Joined | None:
    """None if the rows are no lifecycles, as in a list of alarms that gives each one's present state.

    Args:
        states: of the rows, in time order within each group.
        groups: the same number for the rows of one type in one sequence.
    """
    order = np.argsort(groups, kind="stable")
    states, groups = states[order], np.cumsum(np.diff(groups[order], prepend=groups.min()) > 0)
    ends = np.full(len(order), -1)
    for opening, closing, pair in ((State.START, State.COMPLETE, _in_turn), (State.RAISE, State.CLEAR, _next_clear)):
        (places,) = np.nonzero((states == opening) | (states == closing))
        opened, closed = pair(states[places] == opening, groups[places])
        ends[places[opened]] = places[closed]
    is_end = np.zeros(len(order), bool)
    is_end[ends[ends >= 0]] = True
    num_closings = np.isin(states, (State.COMPLETE, State.CLEAR)).sum()
    if is_end.sum() <= (0 if is_named else num_closings / 2):
        return None
    # A completion alone is an event that was logged once. A clear alone ends an alarm from before the log.
    is_step = (states == State.BETWEEN) & np.isin(groups, groups[states != State.BETWEEN])
    is_stray = (states == State.CLEAR) & ~is_end
    back = np.argsort(order)
    return Joined(~(is_end | is_step | is_stray)[back], np.where(ends >= 0, order[ends], -1)[back], int(is_stray.sum()))


def _in_turn(opens: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Activities may overlap, so each completion ends the oldest that is open."""
    steps, firsts = np.where(opens, 1, -1), np.searchsorted(groups, groups)
    totals = np.cumsum(steps)
    # Each group lies below all before it, so that one running minimum serves them all.
    floor = -groups * (len(groups) + 1)
    lowest = np.minimum.accumulate(np.minimum(totals - (totals - steps)[firsts], 0) + floor)
    closes = ~opens & (lowest == np.minimum(np.append(0, lowest)[:-1], floor))
    num_opened, num_closed = np.cumsum(opens) - opens, np.cumsum(closes) - closes
    turns = num_closed - num_closed[firsts] + num_opened[firsts]
    return np.flatnonzero(opens)[turns[closes]], np.flatnonzero(closes)


def _next_clear(raises: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An alarm is on or off, so one clear ends every raise before it."""
    raised, clears = np.flatnonzero(raises), np.append(np.flatnonzero(~raises), len(raises))
    cleared = clears[np.searchsorted(clears, raised)]
    is_pair = np.append(groups, -1)[cleared] == groups[raised]
    return raised[is_pair], cleared[is_pair]
