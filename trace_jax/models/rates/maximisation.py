"""Fitting the rates model by expectation-maximisation, and measuring it on held-out events."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.models.protocol import is_clear_gain
from trace_jax.models.rates.evidence import attribute, rate_evidence
from trace_jax.models.rates.terms import (
    Rates,
    background_rates,
    find_terms,
    group_codes,
    group_shape,
    ordered_candidates,
    sum_by_effect,
)
from trace_jax.models.rates.timeline import Timeline

HELD_OUT_SHARE = 0.15
NUM_STEPS = 50
MIN_GROUP_PAIRS = 3
NEGLIGIBLE_SHARE = 1e-4
MIN_LEAD_Z = 2.0
NO_LEADS = np.zeros((0, 2), np.int64)


class RatesFit(NamedTuple):
    """The losses are those of the held-out events' types, given their times: with the model, and by frequency.

    Attributes:
        learned: whether earlier events clearly help to predict when a type comes.
        tells_types: whether they also help to predict which type. Bursts of independent events do not.
    """

    rates: Rates
    validation_loss: float
    frequency_loss: float
    learned: bool
    tells_types: bool


class _Trial(NamedTuple):
    """A fit without the held-out events. `gains` has each one's log-rate above that of the background alone."""

    rates: Rates
    gains: Float[np.ndarray, " H"]
    type_losses: Float[np.ndarray, " H"]
    type_losses_alone: Float[np.ndarray, " H"]


def fit_rates(timeline: Timeline, seed: int) -> RatesFit:
    """Chooses how many links a cause may cross on held-out events, and then fits all events.

    The first fit ignores ties. It shows which type of a pair leads, and the last lets that one be the cause in a tie.
    """
    log = timeline.log
    held_out = np.random.default_rng(seed).random(log.num_events) < HELD_OUT_SHARE
    held_out[-1] = True
    weights = timeline.weights[held_out]
    trials = {hops: _trial(timeline, hops, held_out) for hops in range(len(timeline.rings))[1:] or [0]}
    max_hops = max(trials, key=lambda hops: trials[hops].gains @ weights)
    trial = trials[max_hops]

    evidence = rate_evidence(attribute(timeline, trial.rates))
    is_lead = (evidence.z > np.maximum(MIN_LEAD_Z, evidence.reversed(evidence.z))) & (evidence.cause != evidence.effect)
    leads = np.stack([evidence.cause, evidence.effect], axis=1)[is_lead]
    rates, _ = _maximise(timeline, _first_guess(timeline, max_hops, leads), timeline.weights)

    counts = np.bincount(log.events, timeline.weights * ~held_out) + 0.5
    by_frequency = -np.log(counts / counts.sum())[log.events[held_out]]
    loss, frequency_loss = (float(np.average(values, weights=weights)) for values in (trial.type_losses, by_frequency))
    gains = trial.gains, trial.type_losses_alone - trial.type_losses
    learned, tells_types = (is_clear_gain(values * weights) for values in gains)
    return RatesFit(rates, loss, frequency_loss, learned, tells_types)


def _trial(timeline: Timeline, max_hops: int, held_out: Bool[np.ndarray, " E"]) -> _Trial:
    # Held-out events stay as causes. The others count for more, so that the rates keep their size.
    targets = timeline.weights * ~held_out / (1 - HELD_OUT_SHARE)
    rates, unexplained = _maximise(timeline, _first_guess(timeline, max_hops, NO_LEADS), targets)
    terms = find_terms(timeline, rates)
    terms = terms.select(held_out[terms.effect])
    excitation = rates.excitation()
    own, total = background_rates(timeline, unexplained)
    own = own + sum_by_effect(timeline, terms, excitation.ravel()[terms.cell] * terms.scale)
    total = total + _all_excitation(timeline, rates, held_out)
    alone, total_alone = background_rates(timeline, targets)
    return _Trial(rates, *np.log([own / alone, total / own, total_alone / alone])[:, held_out])


def _all_excitation(timeline: Timeline, rates: Rates, chosen: Bool[np.ndarray, " E"]) -> Float[np.ndarray, " E"]:
    """What the earlier events add to the rates of all types together, at the chosen events."""
    by_source = np.zeros((len(timeline.rings), timeline.num_types, len(rates.bin_ends)))
    np.add.at(by_source, tuple(rates.groups.T[:2]), rates.excitation())
    pairs = ordered_candidates(timeline, NO_LEADS)
    cause, effect, hops = pairs.select(chosen[pairs.effect])
    bins, scale = timeline.bins_and_scales(cause, effect)
    return np.bincount(effect, by_source[hops, timeline.log.events[cause], bins] * scale, len(chosen))


def _first_guess(timeline: Timeline, max_hops: int, leads: Int[np.ndarray, "n 2"]) -> Rates:
    """A weak, flat excitation for every pair of types that meets often enough to learn from."""
    pairs = ordered_candidates(timeline, leads)
    codes, sizes = np.unique(group_codes(timeline, pairs.select(pairs.hops <= max_hops)), return_counts=True)
    groups = np.stack(np.unravel_index(codes[sizes >= MIN_GROUP_PAIRS], group_shape(timeline)), axis=1)
    exposure, num_bins = timeline.exposure()[groups[:, 0], groups[:, 1]], len(timeline.bin_ends)
    counts = np.repeat(0.1 * exposure[:, None] / timeline.num_types / num_bins, num_bins, axis=1)
    return Rates(groups, counts, exposure, timeline.bin_ends, leads)


def _maximise(
    timeline: Timeline, rates: Rates, targets: Float[np.ndarray, " E"]
) -> tuple[Rates, Float[np.ndarray, " E"]]:
    """The fitted rates, and how much of each event's weight in `targets` is left to the background."""
    terms, unexplained = find_terms(timeline, rates), targets / 2
    for step in range(NUM_STEPS):
        background, _ = background_rates(timeline, unexplained)
        added = rates.excitation().ravel()[terms.cell] * terms.scale
        per_rate = targets / (background + sum_by_effect(timeline, terms, added))
        made, unexplained = added * per_rate[terms.effect], background * per_rate
        rates = rates._replace(counts=np.bincount(terms.cell, made, rates.counts.size).reshape(rates.counts.shape))
        if step % 5 == 4:
            terms = terms.select(np.flatnonzero(made > NEGLIGIBLE_SHARE * targets[terms.effect]))
    return rates, unexplained
