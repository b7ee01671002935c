"""A run's floods and the causes of its alarms, found once for all the questions that are asked of them."""

import functools
import math

from trace_jax.runs.alarms.cascades import Cascades, RankedRoot
from trace_jax.runs.alarms.flood_windows import flood_limit, flood_windows
from trace_jax.runs.alarms.timed_alarms import TimedAlarms

# A flood's first root is always listed. Another must explain this share of it.
SMALLEST_LISTED_SHARE = 0.1

type RootedFlood = tuple[float, float, list[RankedRoot]]


class Incidents:
    def __init__(self, alarms: TimedAlarms, window: float | None = None, limit: float | None = None) -> None:
        self.alarms, self.limit = alarms, flood_limit(alarms, window, limit)
        self.windows = flood_windows(alarms, self.limit)
        self.cascades = Cascades(alarms, self.windows)

    @functools.cached_property
    def floods(self) -> list[RootedFlood]:
        """A flood starts at its first root if that came just before. Windows with one first root are one flood."""
        alarms, cascades, floods = self.alarms, self.cascades, list[RootedFlood]()
        for start, end in self.windows.tolist():
            if roots := cascades.ranked_roots(start, end):
                began, last_end = alarms.times[roots[0].event], floods[-1][1] if floods else -math.inf
                if floods and [root.event for root in floods[-1][2][:1]] == [roots[0].event]:
                    began = floods.pop()[0]
                elif began <= last_end or began < start - alarms.ten_minutes:
                    began = start
                if began < start:
                    start, roots = began, cascades.ranked_roots(began, end)
            least = SMALLEST_LISTED_SHARE * len(alarms.between(start, end))
            floods.append((start, end, roots[:1] + [root for root in roots[1:] if root.num_explained >= least]))
        return floods
