"""From evidence to the graph of types: one row for each pair, with the user's prior and a reason where uncalled."""

import numpy as np
from jaxtyping import Int

from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.edges.edge_test import FALSE_DISCOVERY_RATE, q_values
from trace_jax.edges.evidence import NO_PAIRS, Evidence
from trace_jax.edges.type_graph import TypeGraph

FORBIDDEN = "forbidden by the prior"
EXPLAINED = "other causes, the background or chance explain it"
UNORDERED = "it does not clearly beat its placebo"


def call_edges(
    evidence: Evidence,
    num_types: int,
    forbidden: Int[np.ndarray, "n 2"] = NO_PAIRS,
    required: Int[np.ndarray, "m 2"] = NO_PAIRS,
) -> TypeGraph:
    """Calls edges at a false discovery rate of 5% over all ordered pairs of types, scored or not.

    A `together` claim stands once in `evidence`. It gets a row each way, unless one type promotes the other.
    """
    ruled = pair_codes(*np.concatenate([forbidden, required]).T)
    unscored = np.setdiff1d(ruled, evidence.codes[evidence.direction == "promotes"])
    evidence = evidence.joined(Evidence.blank(*split_codes(unscored), "promotes"))
    # Repeats are a family of their own: they are so often true that they would let false edges in beside them.
    q = np.empty(len(evidence.cause))
    for family in (evidence.cause == evidence.effect, evidence.cause != evidence.effect):
        q[family] = q_values(evidence.gain[family], evidence.lead[family], num_types**2)

    (ties,) = np.nonzero(evidence.direction == "together")
    rows = np.append(np.arange(len(q)), ties)
    evidence = evidence.joined(evidence._replace(cause=evidence.effect, effect=evidence.cause).select(ties))
    codes, q, promotes = evidence.codes, q[rows], evidence.direction == "promotes"
    is_forbidden, is_required = (np.isin(codes, pair_codes(*pairs.T)) for pairs in (forbidden, required))
    called = ((q <= FALSE_DISCOVERY_RATE) & ~is_forbidden) | (is_required & promotes)
    ordered = evidence.select(called & promotes)
    is_ordered = np.isin(codes, np.append(ordered.codes, pair_codes(ordered.effect, ordered.cause)))

    # The weaker contest as a z-score. A pair that loses one outright is ranked by a trace of the other.
    weaker, stronger = np.sort([evidence.gain.clip(0), evidence.lead], axis=0)
    z = np.sqrt(2 * weaker) + 0.01 * np.log1p(stronger)
    has_gain = evidence.gain > np.log(num_types**2 / FALSE_DISCOVERY_RATE).clip(max=evidence.lead)
    graph = TypeGraph(
        evidence.cause,
        evidence.effect,
        score=np.where(evidence.direction == "inhibits", -z, z),
        called=called,
        direction=evidence.direction,
        strength=evidence.strength,
        strength_low=evidence.strength - 1.96 * evidence.strength_error,
        strength_high=evidence.strength + 1.96 * evidence.strength_error,
        support=evidence.support,
        expected=evidence.expected,
        lag=evidence.lag,
        delay=evidence.delay,
        q_value=np.where(is_forbidden, 1.0, q),
        prior=np.select([is_required, is_forbidden], ["required", "forbidden"], ""),
        reason=np.select([called, is_forbidden, has_gain], ["", FORBIDDEN, UNORDERED], EXPLAINED),
    )
    best_first = np.lexsort((-z, ~(called & promotes), ~called))
    best_first = best_first[(evidence.direction != "together")[best_first] | (called & ~is_ordered)[best_first]]
    graph = graph.select(best_first[np.unique(codes[best_first], return_index=True)[1]])
    return graph.select(np.lexsort((graph.effect, graph.cause, -graph.score)))
