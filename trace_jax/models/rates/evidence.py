"""What deleting a cause does under the rates model: to one event, and to the likelihood of the whole log."""

from typing import NamedTuple

import numpy as np
import scipy.special
from jaxtyping import Float, Int

from trace_jax.arrays.groups import group_medians
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.cmi.bernoulli import bernoulli_kl
from trace_jax.edges.evidence import Evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.models.rates.terms import Rates, Terms, background_rates, find_terms, shrunk_excitation, sum_by_effect
from trace_jax.models.rates.timeline import Timeline

BACKGROUND_STEPS = 15
SMALLEST_KEPT_SHARE = 0.01
MIN_GAIN_OF_REVERSE = 0.5


class Attribution(NamedTuple):
    """Each term's part of its effect's rate. A `bundle` joins the terms of one effect whose causes have one type."""

    timeline: Timeline
    terms: Terms
    added: Float[np.ndarray, " P"]
    bundle: Int[np.ndarray, " P"]
    bundle_codes: Int[np.ndarray, " U"]  # of the effect and the causes' type
    background: Float[np.ndarray, " E"]
    rate: Float[np.ndarray, " E"]

    @property
    def shares(self) -> Float[np.ndarray, " P"]:
        return self.added / self.rate[self.terms.effect]


def score_occurrences(found: Attribution) -> ScoredPairs:
    """The CMI of each pair whose cause has a share `r` of at least 1% in the effect's rate.

    Over a time in which one effect is expected, it comes with probability `1 - e⁻¹`, and without the cause
    `1 - e^-(1-r)`. The CMI is the Bernoulli KL between the two, which passes δ at about r = 0.37.
    """
    cause, effect, sequence = found.terms.cause, found.terms.effect, found.timeline.log.sequence_of
    # A tied cause that the file lists after its effect counts in the graph, but has no place in a chain of positions.
    is_listed_first = (cause < effect) | (sequence[cause] != sequence[effect])
    (kept,) = np.nonzero((found.shares >= SMALLEST_KEPT_SHARE) & is_listed_first)
    kept = kept[np.lexsort((effect[kept], cause[kept]))]
    without = np.log(np.expm1(np.maximum(1 - found.shares[kept], 1e-9)))
    cmi = np.asarray(bernoulli_kl(np.float32(np.log(np.expm1(1))), without.astype(np.float32)))  # type: ignore[arg-type]
    return ScoredPairs(cause[kept], effect[kept], cmi, np.ones(len(kept), np.int8), np.zeros_like(cmi))


def rate_evidence(found: Attribution) -> Evidence:
    """Scores each pair of types by the log-likelihood lost when every such cause is deleted."""
    timeline = found.timeline
    events, weights = timeline.log.events, timeline.weights
    effect, cause_type = split_codes(found.bundle_codes)
    codes, pair = np.unique(pair_codes(cause_type, events[effect]), return_inverse=True)

    def total(values: Float[np.ndarray, " U"] | None) -> Float[np.ndarray, " G"]:
        return np.bincount(pair, values, len(codes))

    rate = found.rate[effect]
    left = np.maximum(rate - np.bincount(found.bundle, found.added), found.background[effect])
    made = total(weights[effect] * (1 - left / rate))
    of_type = np.bincount(events, weights)
    num_causes, num_effects = (of_type[types] for types in split_codes(codes))
    # What is left of the effect's rate is scaled up to make the events that the cause no longer does.
    refit = -scipy.special.xlog1py(num_effects, -np.minimum(made / num_effects, 1 - 0.5 / (1 + num_effects)))
    z = np.sqrt(2 * np.maximum(total(weights[effect] * np.log(rate / left)) - refit, 0))

    terms, shares, of_term = found.terms, found.shares * weights[found.terms.effect], pair[found.bundle]
    telling = (found.shares >= SMALLEST_KEPT_SHARE) & (z[of_term] > 0)
    own = telling & (timeline.log.sequence_of[terms.cause] == timeline.log.sequence_of[terms.effect])
    delays = timeline.times[terms.effect] - timeline.times[terms.cause]
    evidence = Evidence(
        *split_codes(codes),
        z=z,
        outweighed=np.zeros(len(codes), bool),
        strength=made / num_causes,
        strength_error=np.maximum(np.sqrt(made + 1), made / np.maximum(z, 1)) / num_causes,
        support=total(None),
        expected=total(left / rate),
        lag=group_medians(of_term[own], np.abs(terms.effect - terms.cause)[own], len(codes), shares[own]),
        delay=group_medians(of_term[telling], delays[telling], len(codes), shares[telling]),
    )
    # When a fault comes and goes, each effect is followed by the next round's cause. That echo is the weaker direction.
    return evidence._replace(outweighed=z**2 < MIN_GAIN_OF_REVERSE * evidence.reversed(z) ** 2)


def attribute(timeline: Timeline, rates: Rates) -> Attribution:
    """Splits each event's rate, with its own part taken out of the model so that no event vouches for itself."""
    terms, weights = find_terms(timeline, rates), timeline.weights
    added = rates.excitation().ravel()[terms.cell] * terms.scale
    excited, unexplained = sum_by_effect(timeline, terms, added), weights / 2
    for _ in range(BACKGROUND_STEPS):
        background, _ = background_rates(timeline, unexplained)
        unexplained = weights * background / (background + excited)

    codes, bundle = np.unique(pair_codes(terms.effect, timeline.log.events[terms.cause]), return_inverse=True)
    own = np.bincount(bundle, added * (weights / (background + excited))[terms.effect])[bundle]
    group = terms.cell // len(rates.bin_ends)
    added = terms.scale * shrunk_excitation(
        np.maximum(rates.counts.sum(axis=1)[group] - own, 0),
        np.maximum(rates.counts.ravel()[terms.cell] - own, 0),
        rates.common_profiles().ravel()[terms.cell],
        rates.exposure[group],
    )
    rate = background + sum_by_effect(timeline, terms, added)
    return Attribution(timeline, terms, added, bundle, codes, background, rate)
