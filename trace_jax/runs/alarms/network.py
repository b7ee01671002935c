"""Finding the latest events on a device and on those linked to it."""

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.runs.run import Run


class Network:
    """`ranks` gives each event the place of its time among the log's distinct times."""

    def __init__(self, run: Run, ranks: Int[np.ndarray, " E"]) -> None:
        self._sequences, self._count, self._ranks = run.log.sequence_of, len(run.log.sequence_names), ranks
        # A run that did not keep its links shows those that its called pairs cross.
        ends = self._sequences[[run.called.cause, run.called.effect]] if run.links is None else run.links.T
        one, other = ends[:, (ends[0] != ends[1]) & (ends.max(axis=0, initial=0) < self._count)]
        self._links = split_codes(np.union1d(pair_codes(one, other), pair_codes(other, one)))
        self.degrees = np.bincount(self._links[0], minlength=self._count)

    def total_over_links(self, values: Float[np.ndarray, " S"]) -> Float[np.ndarray, " S"]:
        """For each device, the sum of the linked devices' values."""
        return np.bincount(self._links[0], values[self._links[1]], self._count)

    def latest(
        self, candidates: Int[np.ndarray, " C"], events: Int[np.ndarray, " R"], linked: bool, most: int, ties: bool
    ) -> tuple[Int[np.ndarray, " P"], Int[np.ndarray, " P"]]:
        """At least the `most` latest candidates before each event, on its own device or else on the linked ones.

        Both arrays of events are sorted. Returns pairs of a place in `events` and a candidate.
        """
        if not linked:
            rows = np.arange(len(events))
            return self._search(
                candidates, self._sequences[candidates], events, rows, self._sequences[events], most, ties
            )
        first_candidate, first_row = (
            np.searchsorted(self._sequences[each], np.arange(self._count + 1)) for each in (candidates, events)
        )
        (reader, origin), num_candidates, num_rows = self._links, np.diff(first_candidate), np.diff(first_row)
        # A link costs its quieter end, so a hub is cheap. Few candidates are copied to their reader's list. Many
        # stay in a list of their own, which each of the reader's events looks up.
        is_copied = num_candidates[origin] <= num_rows[reader]
        copied, counts = origin[is_copied], num_candidates[origin[is_copied]]
        listed = np.append(candidates[joined_ranges(first_candidate[copied], counts)], candidates)
        lists = np.append(np.repeat(reader[is_copied], counts), self._count + self._sequences[candidates])
        looking, counts = reader[~is_copied], num_rows[reader[~is_copied]]
        rows = np.append(np.arange(len(events)), joined_ranges(first_row[looking], counts))
        read = np.append(self._sequences[events], self._count + np.repeat(origin[~is_copied], counts))
        return self._search(listed, lists, events, rows, read, most, ties)

    def _search(
        self,
        listed: np.ndarray,
        lists: np.ndarray,
        events: np.ndarray,
        rows: np.ndarray,
        read: np.ndarray,
        most: int,
        ties: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        keys = pair_codes(lists, self._ranks[listed])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        stops = np.searchsorted(keys, pair_codes(read, self._ranks[events[rows]] + ties))
        firsts = np.searchsorted(keys, np.arange(2 * self._count) << 32)[read]
        counts = np.minimum(stops - firsts, most)
        return np.repeat(rows, counts), listed[order[joined_ranges(stops - counts, counts)]]
