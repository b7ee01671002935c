"""Events sorted by group and time, for finding and counting those in any window."""

import numpy as np
from jaxtyping import Float, Int

LONGEST_TIME = 2**35
"""Times lie between 0 and this. A window may reach further."""


class TimeIndex:
    """`order` has each sorted event's place among the given ones.

    >>> index = TimeIndex(np.array([7, 2, 7, 7]), np.array([5, 5, 1, 9]))
    >>> index.total(index.locate(np.array([7, 3])), np.array([1, 1]), np.array([9, 9])).tolist()
    [2.0, 0.0]
    """

    def __init__(
        self, groups: Int[np.ndarray, " E"], times: Int[np.ndarray, " E"], weights: np.ndarray | None = None
    ) -> None:
        self.groups, numbers = np.unique(groups, return_inverse=True)
        keys = numbers * (2 * LONGEST_TIME) + times
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]
        self._sums = None if weights is None else np.append(0.0, np.cumsum(weights[self.order]))

    def locate(self, groups: np.ndarray) -> Int[np.ndarray, " n"]:
        """The key of each group's time 0. A group with no events gets one before all others."""
        numbers = np.searchsorted(self.groups, groups)
        return np.where(np.pad(self.groups, (0, 1), constant_values=-1)[numbers] == groups, numbers, -1) * (
            2 * LONGEST_TIME
        )

    def place(self, origins: np.ndarray, times: np.ndarray) -> Int[np.ndarray, " n"]:
        """Where the first event at or after each time stands, in the group with that origin."""
        return np.searchsorted(self.keys, origins + np.clip(times, 0, 2 * LONGEST_TIME - 1))

    def total(self, origins: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Float[np.ndarray, " n"]:
        """The weight of the events from each start up to, but not at, its stop."""
        first, last = self.place(origins, starts), self.place(origins, stops)
        return (last - first).astype(float) if self._sums is None else self._sums[last] - self._sums[first]
