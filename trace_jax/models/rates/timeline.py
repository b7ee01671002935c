"""A log as the rates model sees it: time scales, how much each event counts, and its possible causes."""

import math

import numpy as np
import scipy.stats
from jaxtyping import Float, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.logs.event_log import EventLog
from trace_jax.models.rates.candidates import find_candidates, sources

DELAYS_PER_GAP = 4
MAX_BINS = 16
REPEAT_SHARE = 0.1
MIX_PRIORS = (10.0, 100.0, 1000.0, 10_000.0)
MIN_GAP_VARIANCE_EXPLAINED = 0.01


class Timeline:
    """Everything that does not depend on the fitted rates.

    Attributes:
        bin_ends: the longest delay in each bin. Bin 0 holds ties, and each later one is twice as long as the last.
        spans: for how long each sequence was watched.
        weights: the k-th event of a quick run of one type counts 1/k, so that chatter cannot outvote the rest.
        mix_prior: how many events' worth of pull the log's mix of types has on a sequence's.
    """

    def __init__(
        self,
        log: EventLog,
        links: Int[np.ndarray, "n 2"] | None = None,
        max_delay: float | None = None,
        max_lag: int | None = None,
        bin_ends: Float[np.ndarray, " B"] | None = None,
    ) -> None:
        assert log.times is not None
        self.log, self.times, self.num_types = log, log.times, len(log.event_names)
        self.bin_ends = _bin_ends(log, self.times, max_delay) if bin_ends is None else bin_ends
        lengths, watched = np.diff(log.starts), self.times[log.starts[1:] - 1] - self.times[log.starts[:-1]]
        self.spans = np.maximum(watched * (lengths + 1) / np.maximum(lengths - 1, 1), self.bin_ends[-1])
        self.streams = np.unique(pair_codes(log.sequence_of, log.events), return_inverse=True)[1]
        self.weights = self._repeat_weights()
        self.mix_prior = self._best_mix_prior()
        self.rings = sources(log, links)
        self.candidates = find_candidates(log, self.rings, self.bin_ends[-1], max_lag)

    def bins_and_scales(
        self, cause: Int[np.ndarray, " P"], effect: Int[np.ndarray, " P"]
    ) -> tuple[Int[np.ndarray, " P"], Float[np.ndarray, " P"]]:
        """Each pair's bin, and its cause's weight spread over that bin. A tie stands for up to half a tick."""
        # The slack keeps a delay of exactly one bin's end in that bin, whatever rounding did to it.
        bins = np.searchsorted(self.bin_ends[:-1] * (1 + 1e-6), self.times[effect] - self.times[cause])
        return bins, self.weights[cause] / np.append(self.bin_ends[1] / 2, np.diff(self.bin_ends))[bins]

    def exposure(self) -> Float[np.ndarray, "hops V"]:
        """How many times each type could have acted on a sequence that many links away."""
        reached = (ring.sum(axis=1)[self.log.sequence_of] for ring in self.rings)
        return np.stack([np.bincount(self.log.events, self.weights * count, self.num_types) for count in reached])

    def _best_mix_prior(self) -> float:
        """The pull toward the log's mix under which the rest of its sequence best predicts each event's type."""
        groups = self.streams, self.log.sequence_of, self.log.events
        alike, beside, of_type = (np.bincount(group, self.weights)[group] for group in groups)

        def likelihood(prior: float) -> float:
            chance = (alike - self.weights + prior * of_type / self.weights.sum()) / (beside - self.weights + prior)
            return float(self.weights @ np.log(chance))

        return max(MIX_PRIORS, key=likelihood)

    def _repeat_weights(self) -> Float[np.ndarray, " E"]:
        order = np.argsort(self.streams, kind="stable")
        mean_gaps = self.spans.sum() / np.bincount(self.log.events)[self.log.events[order]]
        is_quick = np.diff(self.times[order], prepend=0) < REPEAT_SHARE * mean_gaps
        starts_run = (np.diff(self.streams[order], prepend=-1) != 0) | ~is_quick
        places = np.arange(len(order))
        weights = np.empty(len(order))
        weights[order] = 1 / (1 + places - np.maximum.accumulate(places * starts_run))
        return weights


def is_watched_throughout(log: EventLog) -> bool:
    """Whether the typical event's sequence spans over half the log's time, as a device does and a case does not."""
    assert log.times is not None
    spans = log.times[log.starts[1:] - 1] - log.times[log.starts[:-1]]
    return bool(np.median(spans[log.sequence_of]) > np.ptp(log.times) / 2)


def times_tell_types(log: EventLog) -> bool:
    """Whether the gap between two neighbours depends on their types. If not, only the order holds evidence."""
    if log.times is None:
        return False
    (first,) = np.nonzero((np.diff(log.sequence_of) == 0) & (np.diff(log.times) > 0))
    # Rounded, or the last bits of evenly spaced times would pass for differences.
    gaps = np.diff(log.times)[first].astype(np.float32)
    if len(np.unique(gaps)) < 2:
        return False
    ranks = scipy.stats.zscore(scipy.stats.rankdata(gaps))
    codes = pair_codes(log.events[first], log.events[first + 1])
    _, group, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    beyond_chance = (np.bincount(group, ranks) ** 2 / sizes).sum() - (len(sizes) - 1)
    return bool(beyond_chance > max(MIN_GAP_VARIANCE_EXPLAINED * len(gaps), 6 * math.sqrt(2 * len(sizes))))


def _bin_ends(log: EventLog, times: Float[np.ndarray, " E"], max_delay: float | None) -> Float[np.ndarray, " B"]:
    """By default the longest delay is four times the upper quartile of the gaps between different types."""
    gaps = np.diff(times)[(np.diff(log.sequence_of) == 0) & (np.diff(log.events) != 0)]
    gaps = gaps[gaps > 0] if gaps.any() else np.diff(np.unique(times))
    tick, usual = np.quantile(gaps, [0.005, 0.75], method="lower") if len(gaps) else (1.0, 1.0)
    longest = max_delay or DELAYS_PER_GAP * usual
    tick = max(tick, longest / 2 ** (MAX_BINS - 2))
    doublings = np.arange(max(math.ceil(math.log2(longest / tick) - 0.5), 0))
    return np.concatenate([[0], tick * 2.0**doublings, [longest]])
