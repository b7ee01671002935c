"""The evidence that one type promotes another.

A cause raises its effect's rate afterwards. A shared driver raises it before and after alike. So the placebo is the
cause's own kernel, mirrored into the past.
"""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.distinct import distinct
from trace_jax.arrays.groups import group_quantiles
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.edges.edge_test import MIN_RATIO, block_lead
from trace_jax.edges.evidence import Evidence
from trace_jax.logs.event_log import elapsed
from trace_jax.models.kernels.elimination import Worth
from trace_jax.models.kernels.solver import Solver
from trace_jax.models.kernels.terms import Kernels, Terms, piece_terms
from trace_jax.models.kernels.timeline import Timeline

CLEAR_LEAD = 12.0
LEAST_ALLOWED_SHARE = 0.1
# Two linked devices whose timers are out of phase look like an edge. So across links the whole log is only this many
# blocks, and in a large network an edge must show on several devices.
LINKED_BLOCKS = 500


def promotion_evidence(
    solver: Solver, kernels: Kernels, terms: Terms, worth: Worth, rate: Float[np.ndarray, " R"]
) -> Evidence:
    """`kernels` has the height 0 where a pair was left out."""
    line, count, (cause, effect) = solver.timeline, len(worth.codes), split_codes(worth.codes)
    pair_of = np.searchsorted(worth.codes, kernels.pieces.codes)
    pair, events = pair_of[terms.window], solver.sample.events[terms.row]
    shares = kernels.heights[terms.window] * line.weights[terms.cause] / rate[terms.row]
    credit, is_own = shares * solver.weights[terms.row], line.sequences[terms.cause] == line.sequences[events]
    typical, longest = np.nan_to_num([group_quantiles(pair, terms.delay, count, credit, q) for q in (0.5, 0.95)])

    is_linked = np.bincount(pair, np.where(is_own, -credit, credit), count) > 0
    linked_width = line.times.max() / -(-LINKED_BLOCKS // len(line.spans))
    widths = np.maximum(2 * longest, is_linked * linked_width).astype(int) + 1

    def lead_over(placebo: Timeline, chosen: np.ndarray, shifts: Any = 0) -> Float[np.ndarray, " G"]:
        return _lead(solver, placebo, kernels.select(chosen), pair_of[chosen], widths, shifts)

    # A type is its own mirror image. So the placebo of a repeat is the same type, shuffled within its sequence.
    is_used = (kernels.heights > 0) & (kernels.pieces.start <= longest[pair_of].clip(1))
    is_repeat = is_used & (cause == effect)[pair_of]
    lead = lead_over(line, is_used & ~is_repeat) + (lead_over(line.shuffled(), is_repeat) if is_repeat.any() else 0)

    # A clear and quicker edge the other way fills the mirror at its own delays, so those are left out. If a fault just
    # comes back, its next round looks the same in a mirror moved by twice that edge's delay, but for narrow pieces.
    reverse = np.searchsorted(worth.codes, pair_codes(effect, cause)).clip(max=count - 1)
    is_feedback = (worth.codes[reverse] == pair_codes(effect, cause)) & (lead[reverse] > CLEAR_LEAD)
    is_feedback &= typical > 2 * longest[reverse]
    shortest = (2 * longest[reverse]).astype(int)[pair_of]
    kernels = kernels._replace(pieces=kernels.pieces._replace(start=np.maximum(kernels.pieces.start, shortest)))
    is_late = is_used & is_feedback[pair_of] & (kernels.pieces.stop - kernels.pieces.start > 2 * shortest)
    lead = np.where(is_feedback, lead_over(line, is_late, (2 * typical[reverse]).astype(int)[pair_of[is_late]]), lead)

    # What is reported is the part within the user's bounds.
    whole, is_allowed = np.bincount(pair, credit, count), line.allows(terms.cause, events)
    shares, credit = shares * is_allowed, credit * is_allowed
    sampled, num_causes = solver.sample.shares[effect], np.bincount(line.types, minlength=line.num_types)[cause]
    made = np.bincount(pair, shares, count) / sampled
    is_inside = is_allowed & ((terms.delay <= longest[pair]) | (shares > 0.01) | ~worth.is_kept[pair])
    support = np.bincount(split_codes(distinct(pair_codes(pair, terms.row)[is_inside]))[0], minlength=count) / sampled
    delay = np.full(count, np.nan)
    if line.log.times is not None:
        delay = group_quantiles(pair, elapsed(line.log.times, terms.cause, events), count, credit)
    found = Evidence.blank(cause, effect, "promotes")._replace(
        gain=worth.gain,
        lead=lead,
        strength=made / num_causes,
        strength_error=np.maximum(np.sqrt(made / sampled + 1), made / np.sqrt(2 * worth.gain.clip(0.5))) / num_causes,
        support=support.round().astype(int),
        expected=(support - made).clip(0),
        lag=group_quantiles(pair[is_own], abs(events - terms.cause)[is_own], count, credit[is_own]),
        delay=delay,
    )
    return found.select(np.greater_equal(np.bincount(pair, credit, count), LEAST_ALLOWED_SHARE * whole))


def _lead(
    solver: Solver,
    placebo: Timeline,
    kernels: Kernels,
    pair_of: Int[np.ndarray, " C"],
    widths: Int[np.ndarray, " G"],
    shifts: Any,
) -> Float[np.ndarray, " G"]:
    """Each effect's `ln(1 + f / r) - ln(1 + m / r)`, in blocks of each pair's width.

    `f` is what the kernel adds and `m` what it adds in the placebo, which is mirrored if it is the log itself. `r` is
    the stream's mean rate: a rate that looked at the past would favour one side.
    """
    line, events = solver.timeline, solver.sample.events
    counts, sequences = np.bincount(line.streams)[line.streams[events]], line.sequences[events]
    mean_rates, mixes = counts / line.spans[sequences], counts / np.diff(line.log.starts)[sequences]
    parts = []
    moved = kernels.pieces._replace(start=kernels.pieces.start + shifts, stop=kernels.pieces.stop + shifts)
    for side, timeline, pieces in ((1, line, kernels.pieces), (-1, placebo, moved)):
        terms = piece_terms(timeline, pieces, solver.sample, mirrored=side == -1 and placebo is line)
        codes, bundle = np.unique(pair_codes(pair_of[terms.window], terms.row), return_inverse=True)
        pair, row = split_codes(codes)
        added = np.bincount(bundle, kernels.heights[terms.window] * timeline.weights[terms.cause])
        if timeline is not line:
            # A repeat must raise its type's odds by the margin, which a type that fills its sequence can do too.
            added *= MIN_RATIO / (1 + (MIN_RATIO - 1) * mixes[row])
        parts.append((pair, row, side * solver.weights[row] * np.log1p(added / mean_rates[row])))
    pair, row, contrasts = map(np.concatenate, zip(*parts, strict=True))
    return block_lead(pair, line.blocks(events[row], widths[pair]), contrasts, len(widths))
