"""Choosing the rules and their windows, on the earlier part of a log."""

import heapq

import numpy as np
from jaxtyping import Bool

from trace_jax.runs.alarms.triggers import FEWEST_CASES, Trigger

# Together the rules may hide this share of the alarms that had no cause.
BUDGET = 0.008
# Each lengthening of a window must hide this many alarms that follow from its cause for each one that does not.
LEAST_RATIO = 4.0


def choose_windows(
    triggers: list[Trigger], is_later: Bool[np.ndarray, " E"], is_uncaused: Bool[np.ndarray, " E"]
) -> dict[int, int]:
    """For each chosen trigger's number, the place of its window.

    It always takes the lengthening with the best ratio, unless that would pass the budget or close a loop.
    """
    is_settled, budget = is_later.copy(), BUDGET * np.count_nonzero(is_uncaused & ~is_later)
    chosen: dict[int, int] = {}
    hides: dict[int, set[int]] = {}

    def best_offer(number: int) -> tuple[float, int, float]:
        """The ratio, the place of the window and the cost."""
        trigger, present = triggers[number], chosen.get(number)
        is_new = ~is_settled[trigger.events]
        steps, is_independent = trigger.steps[is_new], trigger.is_independent[is_new]
        gain, wrong, uncaused = (
            np.bincount(steps, each, len(trigger.windows)).cumsum()
            for each in (~is_independent, is_independent, is_uncaused[trigger.events[is_new]])
        )
        # An alarm that falls just after a cause by chance looks like its effect, so chance sets a floor.
        chance = trigger.by_chance[0] - (0 if present is None else trigger.by_chance[0, present])
        costs, least = np.maximum(uncaused, chance), FEWEST_CASES if present is None else 1
        ratios = gain / np.maximum(wrong, chance).clip(0.1) * ((gain >= least) & (costs <= budget))
        return (ratios.max(), int(ratios.argmax()), costs[ratios.argmax()]) if ratios.any() else (0.0, 0, 0.0)

    waiting = [(-np.inf, number) for number in range(len(triggers))]
    while waiting:
        number = heapq.heappop(waiting)[1]
        trigger, (ratio, step, cost) = triggers[number], best_offer(number)
        if ratio < LEAST_RATIO or (trigger.cause != trigger.effect and _reaches(hides, trigger.effect, trigger.cause)):
            continue
        if not waiting or -ratio <= waiting[0][0]:
            chosen[number], budget = step, budget - cost
            is_settled[trigger.events[trigger.steps <= step]] = True
            hides.setdefault(trigger.cause, set()).add(trigger.effect)
        heapq.heappush(waiting, (-ratio, number))
    return chosen


def _reaches(hides: dict[int, set[int]], start: int, goal: int) -> bool:
    reached = latest = {start}
    while latest := set().union(*(hides.get(each, ()) for each in latest)) - reached:
        reached = reached | latest
    return goal in reached
