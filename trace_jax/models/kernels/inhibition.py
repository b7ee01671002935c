"""The evidence that one type makes another rarer.

The effect must be rarer after the cause than its background has it. Its placebos are the same window before the cause,
and the next one after it.
"""

import numpy as np
from jaxtyping import Float

from trace_jax.arrays.counts import count_z
from trace_jax.arrays.groups import rank_in_group
from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.arrays.ranges import joined_ranges
from trace_jax.edges.edge_test import MIN_RATIO, block_lead
from trace_jax.edges.evidence import Evidence
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.screening import Profiles
from trace_jax.models.kernels.terms import Windows

MIN_Z = 2.0
MOST_PAIRS = 200
MOST_CAUSES = 4000


def inhibition_evidence(
    background: Background, mixture: Float[np.ndarray, "V F"], after: Profiles, before: Profiles
) -> Evidence:
    """The profiles are those of one sequence's own events, and their mirror image."""
    line, rng = background.timeline, np.random.default_rng(background.timeline.options.seed)
    windows, room, price = _quiet_windows(after, before)
    (onsets,) = np.nonzero(line.is_onset)
    draws, types = rng.random(len(onsets)), line.types[onsets]
    # Far more than enough of the highest draws are left to be sorted.
    is_high = (1 - draws) * np.bincount(types)[types] < 2 * MOST_CAUSES
    onsets = onsets[is_high][rank_in_group(types[is_high], draws[is_high]) < MOST_CAUSES]
    onsets = onsets[np.argsort(line.types[onsets], kind="stable")]
    first, last = (np.searchsorted(line.types[onsets], windows.cause, side) for side in ("left", "right"))
    pair, events = np.repeat(np.arange(len(first)), last - first), onsets[joined_ranges(first, last - first)]
    start, stop, times, sequences = windows.start[pair], windows.stop[pair], line.times[events], line.sequences[events]
    is_watched = (times - stop + 1 >= line.firsts[sequences]) & (times + 2 * stop - start <= line.lasts[sequences] + 1)
    pair, events, start, stop, times, sequences = (
        part[is_watched] for part in (pair, events, start, stop, times, sequences)
    )

    effects, index = windows.effect[pair], line.stream_index
    origins = index.locate(pair_codes(effects, sequences))
    seen, earlier, later = (
        index.total(origins, first, first + stop - start) for first in (times + start, times - stop + 1, times + stop)
    )

    def total(values: np.ndarray | None) -> Float[np.ndarray, " G"]:
        return np.bincount(pair, values, len(room))

    def gain_over(expected: np.ndarray) -> Float[np.ndarray, " G"]:
        return count_z(total(seen), expected / MIN_RATIO).clip(max=0) ** 2 / 2 - price

    blocks = line.blocks(events, 2 * stop)
    leads = [block_lead(pair, blocks, room[pair] * placebo - seen, len(room)) for placebo in (earlier, later)]
    expected = room * np.minimum(total(earlier), total(later))
    # The background can only lower that, so it is looked up where a gain is left. One moment stands for each window.
    has_gain = gain_over(expected) > 0
    place = (part[has_gain[pair]] for part in (effects, sequences, times + rng.integers(start, stop)))
    rates = np.zeros(len(pair))
    rates[has_gain[pair]] = (background.columns(*place) * mixture[effects[has_gain[pair]]]).sum(axis=1)
    expected = np.where(has_gain, np.minimum(expected, room * total(rates * (stop - start))), expected)
    middle, tick = (windows.start + windows.stop - 1) / 2, line.clock.tick
    found = Evidence.blank(windows.cause, windows.effect, "inhibits")._replace(
        gain=gain_over(expected),
        lead=(np.minimum(*leads) - price).clip(0),
        strength=(total(seen) - expected) / total(None).clip(1),
        strength_error=np.sqrt(total(seen) + expected + 1) / total(None).clip(1),
        support=total(seen).round().astype(int),
        expected=expected,
        lag=middle * (np.nan if tick else 1),
        delay=middle * (tick or np.nan),
    )
    # On the log's clock, the reach is the bound.
    return found if tick else found.select(2 * total(line.allows(events, events + start)) >= total(None))


def _quiet_windows(after: Profiles, before: Profiles) -> tuple[Windows, Float[np.ndarray, " G"], float]:
    """Each pair's best window, the room that the cause's other effects leave in it, and the price of choosing."""
    edges, windows = after.edges, after.windows
    # One bin, or all from the first; and the bins after them that are as long.
    stops = np.tile(np.arange(2, len(edges)), 2)
    starts = np.where(np.arange(len(stops)) < len(stops) / 2, stops - 1, 1)
    ends = np.searchsorted(edges, 2 * edges[stops] - edges[starts]).clip(max=len(edges) - 1)

    def within(values: np.ndarray, first: np.ndarray, last: np.ndarray) -> Float[np.ndarray, "G W"]:
        sums = np.cumsum(np.pad(values, ((0, 0), (1, 0))), axis=1)
        return sums[:, last] - sums[:, first]

    seen, exposure = within(after.counts, starts, stops), within(after.exposure, starts, stops)
    later = within(after.counts, stops, ends) / within(after.exposure, stops, ends).clip(1e-9) * exposure
    usual = np.minimum(within(before.counts, starts, stops), later)

    # A cause that fills steps with one type crowds out all the others, which is no inhibition.
    def of_other_effects(values: np.ndarray) -> Float[np.ndarray, "G W"]:
        values = values * (seen <= MIN_RATIO * usual + 3)
        sums = np.zeros((windows.cause.max(initial=0) + 1, values.shape[1]))
        np.add.at(sums, windows.cause, values)
        return sums[windows.cause] - values + 1

    room = (2 * of_other_effects(seen) / of_other_effects(usual) - 1).clip(0, 1)
    z = -count_z(seen, room * usual / MIN_RATIO) * (windows.cause != windows.effect)[:, None]
    best, scores = z.argmax(axis=1), z.max(axis=1)
    kept = np.argsort(-scores, kind="stable")[: min((scores > MIN_Z).sum(), MOST_PAIRS)]
    found = windows._replace(start=edges[starts[best]], stop=edges[stops[best]]).select(kept)
    return found, room[kept, best[kept]], float(np.log(len(stops)))
