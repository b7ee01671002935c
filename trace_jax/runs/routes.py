"""The chains of types that single events really took."""

import collections
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from trace_jax.arrays.distinct import distinct
from trace_jax.runs.chains import graph_parents
from trace_jax.runs.run import Run

type Route = tuple[int, ...]

LONGEST_ROUTE = 50


class Routes(NamedTuple):
    """An event's route has the types of its chain of strongest causes, from the root to itself.

    A stretch that comes back to a type is cut out, so that repeats and rounds of a loop make no new route.

    Attributes:
        counts, final_counts: how many events took each route, and how many of those caused no other.
    """

    parents: Int[np.ndarray, " E"]
    routes: list[Route]
    counts: Int[np.ndarray, " R"]
    final_counts: Int[np.ndarray, " R"]

    def leading_to(self, event: int) -> list[tuple[Route, int]]:
        """The most common first."""
        pairs = zip(self.routes, self.counts.tolist(), strict=True)
        return collections.Counter(
            {route: count for route, count in pairs if route[-1] == event and route[1:]}
        ).most_common()

    def leading_from(self, event: int) -> list[tuple[Route, int]]:
        onward: collections.Counter[Route] = collections.Counter()
        for route, count in zip(self.routes, self.final_counts.tolist(), strict=True):
            if count and event in route[:-1]:
                onward[route[route.index(event) :]] += count
        return onward.most_common()


def find_routes(run: Run) -> Routes:
    parents, types = graph_parents(run), run.log.events
    routes: list[Route] = [(event,) for event in range(len(run.log.event_names))]
    numbers = {route: number for number, route in enumerate(routes)}
    known: dict[tuple[int, int], int] = {}

    def extended(number: int, event: int) -> int:
        route = routes[number]
        route = route[: route.index(event) + 1] if event in route else (*route[-LONGEST_ROUTE:], event)
        if (number := numbers.setdefault(route, len(routes))) == len(routes):
            routes.append(route)
        return number

    (effects,) = np.nonzero(parents != np.arange(len(parents)))
    if run.has_links and run.log.times is not None:
        effects = effects[np.argsort(run.log.times[effects], kind="stable")]
    route_of = types.tolist()
    for effect, cause in zip(effects.tolist(), parents[effects].tolist(), strict=True):
        step = route_of[cause], route_of[effect]
        route_of[effect] = known[step] if step in known else known.setdefault(step, extended(*step))
    taken = np.array(route_of)
    counts = np.bincount(taken, minlength=len(routes))
    return Routes(
        parents, routes, counts, counts - np.bincount(taken[distinct(parents[effects])], minlength=len(routes))
    )
