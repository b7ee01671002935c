"""The likelihood that both clocks are scored on: that of an event's type, given its time and all earlier events."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.fitting import MOST_EFFECTS, screen
from trace_jax.models.kernels.shapes import fit_shapes
from trace_jax.models.kernels.solver import Solver
from trace_jax.models.kernels.terms import Kernels, piece_terms
from trace_jax.models.kernels.ties import Ties
from trace_jax.models.kernels.timeline import Sample, Timeline

TRIAL_EFFECTS = 16_000
TRIAL_EFFECTS_PER_TYPE = 60
HELD_OUT_SHARE = 0.25
# A trial's kernels face no further test, so they must be worth more.
CAUTION = 1.5
MOST_ROWS = 5000
LOOKUP_BUDGET = 2_000_000
MOVING_TYPES = 32
NUM_STEPS = 20
PULL = 2.0
BLEND_PRICE = 2.0
BLENDS = (0.9, 0.8, 0.6, 0.4, 0.2, 0.1, 0.03, 0.01, 0.001)


class Losses(NamedTuple):
    """The mean held-out loss in nats an event: with the kernels, and with the event frequencies alone."""

    model: float
    frequencies: float


def trial_losses(background: Background) -> Losses:
    """Fits kernels to a bounded sample of effects, and scores others."""
    line = background.timeline
    events = line.sample(min(max(TRIAL_EFFECTS, TRIAL_EFFECTS_PER_TYPE * line.num_types), MOST_EFFECTS)).events
    sample = line.sample_of(events[~_held_out(line)[events]])
    windows = screen(background, Ties(line), sample)[1]
    return type_losses(background, *fit_shapes(Solver(background, sample), windows, CAUTION))


def type_losses(background: Background, kernels: Kernels, mixture: Float[np.ndarray, "V F"]) -> Losses:
    """A type's probability is its share of the summed rates, blended with its frequency.

    Each half of the held-out events is scored with the kernels' factors from the other half.
    """
    line = background.timeline
    events = line.sample(int(MOST_ROWS / HELD_OUT_SHARE)).events
    sample = line.sample_of(events[_held_out(line)[events]])
    if not len(sample.events):
        return Losses(0.0, 0.0)
    types, counts = line.types[sample.events], np.bincount(line.types, minlength=line.num_types) + 0.5
    frequencies, weights = (counts / counts.sum())[types], 1 / sample.shares[types]
    weights /= weights.mean()
    steady, all_steady = _background_rates(background, mixture, sample.events)
    cell, row, added, is_right = _kernel_rates(line, kernels, sample)

    def chances(counted: Float[np.ndarray, " R"]) -> Float[np.ndarray, " R"]:
        """Minorise-maximise, with each factor pulled toward 1."""
        factors = np.ones(cell.max(initial=0) + 1)
        for _ in range(NUM_STEPS):
            values = factors[cell] * added
            own = steady + np.bincount(row, values * is_right, len(types))
            total = all_steady + np.bincount(row, values, len(types))
            credited = np.bincount(cell, values * is_right * (counted / own)[row], len(factors))
            factors = (credited + PULL) / (np.bincount(cell, added * (counted / total)[row], len(factors)) + PULL)
        return own / total

    is_odd = np.arange(len(types)) % 2 == 1
    predicted = np.where(is_odd, chances(weights * ~is_odd), chances(weights * is_odd))
    blended = min(-weights @ np.log(share * frequencies + (1 - share) * predicted) for share in BLENDS)
    alone = -weights @ np.log(frequencies)
    # The blend is chosen on these same events, so it pays for that. If it cannot, the frequencies are the model.
    return Losses(float(min(blended + BLEND_PRICE, alone) / len(types)), float(alone / len(types)))


def _background_rates(
    background: Background, mixture: Float[np.ndarray, "V F"], events: Int[np.ndarray, " R"]
) -> tuple[Float[np.ndarray, " R"], Float[np.ndarray, " R"]]:
    """At each event, the background of its type and of all types. Beyond the most common, a type's is steady."""
    line, means = background.timeline, mixture.sum(axis=1) * background.of_type / background.of_type.sum()
    types, sequences, times = line.types[events], line.sequences[events], line.times[events]
    level, common = (background.of_sequence / line.spans)[sequences], np.argsort(-means, kind="stable")[:MOVING_TYPES]
    own, total = level * means[types], level * (means.sum() - means[common].sum())
    for kind in common:
        columns = background.columns(np.full_like(types, kind), sequences, times)
        columns[types == kind] = background.at_events(events[types == kind])
        rates = columns @ mixture[kind]
        own, total = np.where(types == kind, rates, own), total + rates
    return own, total


def _kernel_rates(line: Timeline, kernels: Kernels, sample: Sample) -> tuple[np.ndarray, ...]:
    """For each factor and row that meet: the two, what the kernel adds there, and whether its effect came.

    A kernel has one factor until its cause has had the effect, and one after: a step of a process comes only once.
    """
    group = np.unique(kernels.pieces.groups, return_inverse=True)[1]
    made = np.bincount(group, kernels.heights * kernels.pieces.exposure(line)[:, 0])
    is_kept = np.isin(group, np.argsort(-made, kind="stable")[: LOOKUP_BUDGET // len(sample.events)])
    kernels, group = kernels.select(is_kept), group[is_kept]
    terms = piece_terms(line, kernels.pieces, sample, any_effect=True)
    terms = terms.select(terms.cause != sample.events[terms.row])
    events, effects = sample.events[terms.row], kernels.pieces.effect[terms.window]
    origins = line.stream_index.locate(pair_codes(effects, line.sequences[events]))
    is_spent = line.stream_index.total(origins, line.times[terms.cause] + 1, line.times[events]) > 1e-6
    cells = pair_codes(2 * group[terms.window] + is_spent, terms.row)
    codes, first, bundle = np.unique(cells, return_index=True, return_inverse=True)
    added = np.bincount(bundle, kernels.heights[terms.window] * line.weights[terms.cause])
    return *split_codes(codes), added, (effects == line.types[events])[first]


def _held_out(line: Timeline) -> Bool[np.ndarray, " E"]:
    """They are never effects in a fit, but stay as causes."""
    return np.random.default_rng([line.options.seed, 2]).random(len(line.types)) < HELD_OUT_SHARE
