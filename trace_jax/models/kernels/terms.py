"""Kernels, and the pairs of events that they apply to."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.arrays.time_index import TimeIndex
from trace_jax.cmi.engine.parallel_calls import on_cores
from trace_jax.models.kernels.sources import MAX_HOPS, Source
from trace_jax.models.kernels.timeline import Sample, Timeline

LOOKUPS_AT_ONCE = 100_000


class Windows(NamedTuple):
    """For a cause's type `hops` links away and an effect's type, the delays from `start` up to, but not at, `stop`."""

    cause: Int[np.ndarray, " G"]
    effect: Int[np.ndarray, " G"]
    hops: Int[np.ndarray, " G"]
    start: Int[np.ndarray, " G"]
    stop: Int[np.ndarray, " G"]

    def select(self, chosen: np.ndarray) -> "Windows":
        return Windows(*(field[chosen] for field in self))

    @property
    def codes(self) -> Int[np.ndarray, " G"]:
        return pair_codes(self.cause, self.effect)

    @property
    def groups(self) -> Int[np.ndarray, " G"]:
        """Equal for the windows of one kernel."""
        return self.codes * (MAX_HOPS + 1) + self.hops

    def exposure(self, timeline: Timeline, edges: Int[np.ndarray, "G B+1"] | None = None) -> Float[np.ndarray, "G B"]:
        """For how many ticks the causes could act between each two edges; by default in the whole window."""
        edges = np.stack([self.start, self.stop], axis=1) if edges is None else edges
        totals = np.zeros(edges.shape)
        for hops, source in enumerate(timeline.sources):
            chosen = self.hops == hops
            totals[chosen] = source.exposure(self.cause[chosen, None], edges[chosen])
        return np.diff(totals, axis=1).clip(0)


class Kernels(NamedTuple):
    """Step functions of the delay. Each piece adds its height to the effect's rate a tick."""

    pieces: Windows
    heights: Float[np.ndarray, " G"]

    def select(self, chosen: np.ndarray) -> "Kernels":
        return Kernels(self.pieces.select(chosen), self.heights[chosen])

    def in_ticks_of(self, length: float) -> "Kernels":
        """The same kernels on a clock whose tick is `length` of the present ones."""
        start, stop = (np.ceil(bound / length).astype(int) for bound in (self.pieces.start, self.pieces.stop))
        return Kernels(self.pieces._replace(start=start, stop=stop), self.heights * length).select(stop > start)


class Terms(NamedTuple):
    """A term is a possible cause of one row of a sample, in one window. `cause` indexes the log's events."""

    window: Int[np.ndarray, " P"]
    row: Int[np.ndarray, " P"]
    cause: Int[np.ndarray, " P"]
    delay: Int[np.ndarray, " P"]

    def select(self, chosen: np.ndarray | slice) -> "Terms":
        return Terms(*(field[chosen] for field in self))


def term_batches(
    timeline: Timeline, windows: Windows, sample: Sample, *, mirrored: bool = False, any_effect: bool = False
) -> Iterator[Terms]:
    """With `mirrored` the cause comes after the row. With `any_effect` each window applies to rows of every type."""
    firsts = np.zeros_like(windows.effect) if any_effect else sample.starts[windows.effect]
    counts = np.full_like(firsts, len(sample.events)) if any_effect else np.diff(sample.starts)[windows.effect]

    def look_up(source: Source, part: np.ndarray) -> Terms:
        window, row = np.repeat(part, counts[part]), joined_ranges(firsts[part], counts[part])
        effects = sample.events[row]
        times, start, stop = timeline.times[effects], windows.start[window], windows.stop[window]
        bounds = (times + start, times + stop) if mirrored else (times - stop + 1, times - start + 1)
        found, causes = source.nearest(windows.cause[window], timeline.sequences[effects], *bounds, not mirrored)
        return Terms(window[found], row[found], causes, abs(times[found] - timeline.times[causes]))

    for hops, source in enumerate(timeline.sources):
        (chosen,) = np.nonzero(windows.hops == hops)
        parts = np.split(chosen, np.flatnonzero(np.diff(np.cumsum(counts[chosen]) // LOOKUPS_AT_ONCE)) + 1)
        yield from on_cores(functools.partial(look_up, source), parts)


def find_terms(timeline: Timeline, windows: Windows, sample: Sample, **options: bool) -> Terms:
    return Terms(*map(np.concatenate, zip(*term_batches(timeline, windows, sample, **options), strict=True)))


def piece_terms(timeline: Timeline, pieces: Windows, sample: Sample, **options: bool) -> Terms:
    """Each kernel is looked up once, so that its pieces share the most recent causes. `window` is the piece."""
    _, first, group = np.unique(pieces.groups, return_index=True, return_inverse=True)
    start, stop = np.ones(len(first), int), np.zeros(len(first), int)
    np.minimum.at(start, group, pieces.start)
    np.maximum.at(stop, group, pieces.stop)
    terms = find_terms(timeline, pieces.select(first)._replace(start=start, stop=stop), sample, **options)
    index = TimeIndex(group, pieces.start)
    piece = index.order[index.place(index.locate(terms.window), terms.delay + 1) - 1]
    is_inside = (group[piece] == terms.window) & (pieces.start[piece] <= terms.delay)
    return terms._replace(window=piece).select(is_inside & (terms.delay < pieces.stop[piece]))
