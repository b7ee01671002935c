"""The rates model, a Hawkes process with a learned delay profile for each pair of types.

    rate(type e, sequence s, time t) = background(s, e) + Σ_{earlier events j} strength(j → e) · profile(t - t_j)

Each term's share of the rate is the probability that it made the event.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.models.rates.candidates import Candidates
from trace_jax.models.rates.timeline import Timeline

# How many events' worth of pull the common delay profile has on a pair's.
PROFILE_PRIOR = 10.0


class Rates(NamedTuple):
    """A fitted model. It holds no sequence's background, so it applies to other logs of the same types.

    Attributes:
        groups: the links between the two sequences, the cause's type and the effect's, sorted.
        counts: how many effects each group made at each delay.
        exposure: how many chances it had.
        leads: the pairs of types whose order is known, so that the first may cause the second in a tie.
    """

    groups: Int[np.ndarray, "G 3"]
    counts: Float[np.ndarray, "G B"]
    exposure: Float[np.ndarray, " G"]
    bin_ends: Float[np.ndarray, " B"]
    leads: Int[np.ndarray, "n 2"]

    def common_profiles(self) -> Float[np.ndarray, "G B"]:
        """The profile of all groups at the same distance, with a type's repeats apart from the rest."""
        kind = 2 * self.groups[:, 0] + (self.groups[:, 1] == self.groups[:, 2])
        sums = np.stack([np.bincount(kind, column) for column in self.counts.T], axis=1) + 0.1
        return (sums / sums.sum(axis=1, keepdims=True))[kind]

    def excitation(self) -> Float[np.ndarray, "G B"]:
        """How many effects one cause makes in each bin."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return shrunk_excitation(totals, self.counts, self.common_profiles(), self.exposure[:, None])


def shrunk_excitation(total: np.ndarray, in_bin: np.ndarray, common: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    return total / exposure * (in_bin + PROFILE_PRIOR * common) / (total + PROFILE_PRIOR)


class Terms(NamedTuple):
    """The candidate pairs that the model has a group for. A term's rate is its `scale` times its cell's excitation."""

    cause: Int[np.ndarray, " P"]
    effect: Int[np.ndarray, " P"]
    cell: Int[np.ndarray, " P"]  # group · B + bin
    scale: Float[np.ndarray, " P"]

    def select(self, chosen: np.ndarray) -> "Terms":
        return Terms(*(field[chosen] for field in self))


def group_codes(timeline: Timeline, pairs: Candidates) -> Int[np.ndarray, " P"]:
    events = timeline.log.events
    return np.ravel_multi_index((pairs.hops, events[pairs.cause], events[pairs.effect]), group_shape(timeline))


def group_shape(timeline: Timeline) -> tuple[int, int, int]:
    return np.iinfo(np.int8).max, timeline.num_types, timeline.num_types


def ordered_candidates(timeline: Timeline, leads: Int[np.ndarray, "n 2"]) -> Candidates:
    """The candidates whose cause comes first: in time, or in a tie by `leads`, whatever the file's order."""
    pairs = timeline.candidates
    is_tie = timeline.times[pairs.cause] == timeline.times[pairs.effect]
    first, second, hops = pairs.select(is_tie)
    ties = Candidates(np.append(first, second), np.append(second, first), np.append(hops, hops))
    led = np.isin(group_codes(timeline, ties), leads[:, 0] * timeline.num_types + leads[:, 1])
    return Candidates(*map(np.append, pairs.select(~is_tie), ties.select(led)))


def find_terms(timeline: Timeline, rates: Rates) -> Terms:
    pairs = ordered_candidates(timeline, rates.leads)
    known, codes = np.ravel_multi_index(tuple(rates.groups.T), group_shape(timeline)), group_codes(timeline, pairs)
    group = np.searchsorted(known, codes)
    found = np.append(known, -1)[group] == codes
    cause, effect, _ = pairs.select(found)
    bins, scale = timeline.bins_and_scales(cause, effect)
    return Terms(cause, effect, group[found] * len(rates.bin_ends) + bins, scale)


def background_rates(
    timeline: Timeline, unexplained: Float[np.ndarray, " E"]
) -> tuple[Float[np.ndarray, " E"], Float[np.ndarray, " E"]]:
    """In each event's sequence, the background rate of its type and of all types, from the events that no term made."""
    log, streams = timeline.log, timeline.streams
    of_type = np.bincount(log.events, unexplained) + 0.5
    of_sequence = np.bincount(log.sequence_of, unexplained)
    total = ((of_sequence + 0.5) / timeline.spans)[log.sequence_of]
    own = np.bincount(streams, unexplained)[streams] + timeline.mix_prior * (of_type / of_type.sum())[log.events]
    return total * own / (of_sequence + timeline.mix_prior)[log.sequence_of], total


def sum_by_effect(timeline: Timeline, terms: Terms, values: Float[np.ndarray, " P"]) -> Float[np.ndarray, " E"]:
    return np.bincount(terms.effect, values, timeline.log.num_events)
