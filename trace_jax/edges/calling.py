"""From either model's evidence to the graph of types: false discoveries, ties and the user's prior."""

import numpy as np
import scipy.special
from jaxtyping import Float, Int

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.edges.evidence import NO_PAIRS, Evidence
from trace_jax.edges.type_graph import TypeGraph

FALSE_DISCOVERY_RATE = 0.05


def call_edges(
    evidence: Evidence,
    ties: Evidence,
    num_types: int,
    forbidden: Int[np.ndarray, "n 2"] = NO_PAIRS,
    required: Int[np.ndarray, "m 2"] = NO_PAIRS,
) -> TypeGraph:
    """Calls edges at a false discovery rate of 5% over all ordered pairs of types, scored or not.

    `evidence` owes nothing to the file's order among equal times. `ties` is about types that share a moment: such a
    pair is called `together`, unless one of them is known to promote the other.
    """
    directed = _test(evidence.including(required), num_types, forbidden, required)
    ties = ties.select(ties.cause != ties.effect)
    mirrored = ties._replace(cause=ties.effect, effect=ties.cause)
    both = Evidence(*map(np.append, ties, mirrored))
    both = both.select(np.argsort(-both.z, kind="stable"))
    tied = _test(
        both.select(np.unique(pair_codes(both.cause, both.effect), return_index=True)[1]), num_types, forbidden
    )

    promoting = directed.select(directed.called & (directed.direction == "promotes"))
    ordered = np.append(pair_codes(promoting.cause, promoting.effect), pair_codes(promoting.effect, promoting.cause))
    tied = tied.select(tied.called & ~np.isin(pair_codes(tied.cause, tied.effect), ordered))
    tied = tied._replace(direction=np.full(len(tied.cause), "together"), delay=np.zeros(len(tied.cause)))
    directed = directed.select(
        ~np.isin(pair_codes(directed.cause, directed.effect), pair_codes(tied.cause, tied.effect))
    )
    graph = TypeGraph(*map(np.append, directed, tied))
    return graph.select(np.lexsort((graph.effect, graph.cause, -graph.score)))


def _test(evidence: Evidence, num_types: int, forbidden: np.ndarray, required: np.ndarray = NO_PAIRS) -> TypeGraph:
    codes = pair_codes(evidence.cause, evidence.effect)
    is_forbidden, is_required = np.isin(codes, pair_codes(*forbidden.T)), np.isin(codes, pair_codes(*required.T))
    q = q_values(np.where(evidence.outweighed | is_forbidden, 0, evidence.z), num_types**2)
    inhibits = ((evidence.z < 0) | ((evidence.z == 0) & (evidence.strength < 0))) & ~is_required
    return TypeGraph(
        evidence.cause,
        evidence.effect,
        score=evidence.z,
        called=(q <= FALSE_DISCOVERY_RATE) | is_required,
        direction=np.where(inhibits, "inhibits", "promotes"),
        strength=evidence.strength,
        strength_low=evidence.strength - 1.96 * evidence.strength_error,
        strength_high=evidence.strength + 1.96 * evidence.strength_error,
        support=evidence.support,
        expected=evidence.expected,
        lag=evidence.lag,
        delay=evidence.delay,
        q_value=q,
        prior=np.select([is_required, is_forbidden], ["required", "forbidden"], ""),
    )


def q_values(z: Float[np.ndarray, " n"], num_tests: int) -> Float[np.ndarray, " n"]:
    """Benjamini and Yekutieli's adjustment of two-sided z-tests, which holds under any dependence between them.

    >>> q_values(np.array([5.0, 0.0, -3.0]), num_tests=4).round(4).tolist()
    [0.0, 1.0, 0.0112]
    """
    order = np.argsort(-np.abs(z), kind="stable")
    harmonic = scipy.special.digamma(num_tests + 1) + np.euler_gamma
    scaled = 2 * scipy.special.ndtr(-np.abs(z[order])) * num_tests * harmonic / np.arange(1, len(z) + 1)
    q = np.empty(len(z))
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(q, 1)
