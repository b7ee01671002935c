"""A first, generous look at which pairs of types are worth fitting, and at which delays."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.counts import count_z
from trace_jax.arrays.groups import rank_in_group
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.arrays.time_index import TimeIndex
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.terms import Windows, term_batches
from trace_jax.models.kernels.timeline import Sample, Timeline

MIN_COUNT = 5
MIN_Z = 3.0
MOST_PAIRS = 60_000
MOST_KERNELS = 6000
LOOKUPS_PER_ROW = 32
LOOKUP_BUDGET = 12_000_000
TERM_BUDGET = 4_000_000
NEIGHBOURS = (2, 32)


class Profiles(NamedTuple):
    """For each window, counts in bins of delay between common `edges`.

    Attributes:
        counts: the weight of the pairs of events in each bin.
        chance: how much of it the effect's steady rate would give.
    """

    windows: Windows
    edges: Int[np.ndarray, " B+1"]
    exposure: Float[np.ndarray, "G B"]
    counts: Float[np.ndarray, "G B"]
    chance: Float[np.ndarray, "G B"]
    num_terms: Float[np.ndarray, "G B"]

    def select(self, chosen: np.ndarray) -> "Profiles":
        return Profiles(self.windows.select(chosen), self.edges, *(part[chosen] for part in self[2:]))


def candidate_pairs(timeline: Timeline, sample: Sample) -> Windows:
    """Every pair of types that are common enough. If that is too many, those most often close together."""
    (common,) = np.nonzero(np.diff(sample.starts) >= MIN_COUNT)
    most = max(LOOKUP_BUDGET // max(len(sample.events), 1), LOOKUPS_PER_ROW)
    parts = []
    for hops in range(len(timeline.sources)):
        if len(common) <= most and len(common) ** 2 <= MOST_PAIRS:
            cause, effect = np.repeat(common, len(common)), np.tile(common, len(common))
        else:
            cause, effect = _close_pairs(timeline, sample, hops, most)
        parts.append([cause, effect, np.full_like(cause, hops)])
    cause, effect, hops = np.concatenate(parts, axis=1)
    return Windows(cause, effect, hops, np.ones_like(hops), np.full_like(hops, timeline.clock.reach + 1))


def count_profiles(background: Background, windows: Windows, sample: Sample, mirrored: bool = False) -> Profiles:
    line, events = background.timeline, sample.events
    edges = _delay_ladder(line.clock.reach)
    sequences = line.sequences[events]
    steady = (background.of_sequence / line.spans)[sequences] * background.mix(line.types[events], sequences, 0.0, 1.0)

    sums = np.zeros((3, len(windows.cause) * (len(edges) - 1)))
    for terms in term_batches(line, windows, sample, mirrored=mirrored):
        cells = terms.window * (len(edges) - 1) + np.searchsorted(edges, terms.delay, side="right") - 1
        weights = line.weights[terms.cause] * line.weights[events][terms.row]
        for total, values in zip(sums, (weights, weights / steady[terms.row], None), strict=True):
            found = np.bincount(cells - (first := cells.min(initial=len(total))), values)
            total[first : first + len(found)] += found
    counts, relative, num_terms = sums.reshape(3, len(windows.cause), len(edges) - 1)
    exposure = windows.exposure(line, np.clip(edges, windows.start[:, None], windows.stop[:, None]))
    exposure *= sample.shares[windows.effect, None]
    # The steady rate that the causes meet, as a harmonic mean, which the effects alone can tell.
    met = counts.sum(axis=1, keepdims=True) / relative.sum(axis=1, keepdims=True).clip(1e-30)
    return Profiles(windows, edges, exposure, counts, exposure * met, num_terms)


def promising_windows(profiles: Profiles, keep_whole: bool) -> Windows:
    """The windows in which the effect is clearly more common than by chance, cut off a little after that."""
    windows, edges = profiles.windows, profiles.edges
    counts, chance = (np.cumsum(np.pad(part, ((0, 0), (1, 0))), axis=1) for part in profiles[3:5])
    best, last = np.zeros(len(counts)), np.zeros(len(counts), int)
    for width in (1, 2, 4, 8, 16):
        stops = np.arange(1, len(edges))
        starts = (stops - width).clip(0)
        found = counts[:, stops] - counts[:, starts]
        z = count_z(found, chance[:, stops] - chance[:, starts]) * (found > 2)
        last = np.maximum(last, ((z > MIN_Z) * stops).max(axis=1) if width <= 2 else 0)
        last = np.where(z.max(axis=1) > best, np.maximum(last, z.argmax(axis=1) + 1), last)
        best = np.maximum(best, z.max(axis=1))
    last = np.minimum(last + (len(edges) if keep_whole else 3), len(edges) - 1)
    order = np.argsort(-best, kind="stable")[: min((best > MIN_Z).sum(), MOST_KERNELS)]
    sizes = np.cumsum(profiles.num_terms[order], axis=1)[np.arange(len(order)), last[order] - 1]
    return windows._replace(stop=edges[last]).select(np.sort(order[np.cumsum(sizes) <= TERM_BUDGET]))


def _close_pairs(timeline: Timeline, sample: Sample, hops: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    source, counts = timeline.sources[hops], np.bincount(timeline.types, minlength=timeline.num_types)
    index = TimeIndex(source.channels, timeline.times[source.events])
    row, channels = source.channels_of(timeline.sequences[sample.events])
    effects, origins = sample.events[row], index.locate(channels)
    first, last = index.place(origins, np.array(0)), index.place(origins, timeline.times[effects] + 1)
    codes, scores = [], []
    for width in NEIGHBOURS:
        sizes = np.minimum(last - first, width)
        causes = timeline.types[source.events[index.order[joined_ranges(last - sizes, sizes)]]]
        pairs, seen = np.unique(pair_codes(causes, np.repeat(timeline.types[effects], sizes)), return_counts=True)
        pairs, seen = pairs[seen >= MIN_COUNT], seen[seen >= MIN_COUNT]
        cause, effect = split_codes(pairs)
        trials = np.bincount(timeline.types[effects], sizes)[effect]
        codes.append(pairs)
        scores.append(abs(count_z(seen, trials * counts[cause] / counts.sum())))
    order = np.argsort(-np.concatenate(scores), kind="stable")
    ranked = np.concatenate(codes)[order]
    cause, effect = split_codes(ranked[np.sort(np.unique(ranked, return_index=True)[1])])
    (kept,) = np.nonzero(rank_in_group(effect, np.zeros(len(effect))) < most)
    return cause[kept[:MOST_PAIRS]], effect[kept[:MOST_PAIRS]]


def _delay_ladder(longest: int) -> Int[np.ndarray, " B+1"]:
    """The edges of bins of delay, up to the longest. Each of the first ticks has a bin, and then bins grow by √2.

    >>> _delay_ladder(20).tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 16, 21]
    """
    return np.unique(
        np.append(np.arange(9), 8 * 2 ** np.arange(0.5, 33, 0.5)).round().astype(int).clip(max=longest + 1)
    )
