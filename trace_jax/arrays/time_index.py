"""Events sorted by group and time, for finding and weighing those in any window."""

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.distinct import numbered

LONGEST_TIME = 2**35
"""Times lie between 0 and this. A window may reach further."""


class _Keys:
    """One integer for each event's group and time. A subclass sorts them."""

    def __init__(self, groups: Int[np.ndarray, " E"], times: Int[np.ndarray, " E"]) -> None:
        found, self.keys = numbered(groups)
        self._groups = np.append(found, np.int64(2**63 - 1))
        self.keys *= 2 * LONGEST_TIME
        self.keys += times

    def locate(self, groups: np.ndarray) -> Int[np.ndarray, " n"]:
        """The key of each group's time 0. A group with no events gets one before all others."""
        numbers = np.searchsorted(self._groups, groups)
        return np.where(self._groups[numbers] == groups, numbers, -1) * (2 * LONGEST_TIME)

    def place(self, origins: np.ndarray, times: np.ndarray) -> Int[np.ndarray, " n"]:
        """Where the first event at or after each time stands, in the group with that origin."""
        return np.searchsorted(self.keys, origins + np.clip(times, 0, 2 * LONGEST_TIME - 1))


class TimeIndex(_Keys):
    """`order` has each sorted event's place among the given ones."""

    def __init__(self, groups: Int[np.ndarray, " E"], times: Int[np.ndarray, " E"]) -> None:
        super().__init__(groups, times)
        self.order = np.argsort(self.keys, kind="stable")
        self.keys.sort()


class TimeTotals(_Keys):
    """The events of one group at one time are merged, and take one place.

    >>> totals = TimeTotals(np.array([7, 2, 7, 7]), np.array([5, 5, 1, 9]), np.ones(4))
    >>> totals.total(totals.locate(np.array([7, 3])), np.array([1, 1]), np.array([9, 9])).tolist()
    [2.0, 0.0]
    """

    def __init__(self, groups: Int[np.ndarray, " E"], times: Int[np.ndarray, " E"], weights: np.ndarray) -> None:
        super().__init__(groups, times)
        sums = np.cumsum(weights[np.argsort(self.keys)])
        self.keys.sort()
        is_last = np.diff(self.keys, append=-1) != 0
        self.keys, self._sums = self.keys[is_last], np.append(0.0, sums[is_last])

    def total(self, origins: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Float[np.ndarray, " n"]:
        """The weight of the events from each start up to, but not at, its stop."""
        return self._sums[self.place(origins, stops)] - self._sums[self.place(origins, starts)]
