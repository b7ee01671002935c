"""What deleting a cause does to one event's rate."""

import numpy as np
import scipy.special
from jaxtyping import Bool, Float

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.fitting import mixture_beside
from trace_jax.models.kernels.terms import Kernels, piece_terms

SMALLEST_KEPT_SHARE = 0.01
EFFECTS_AT_ONCE = 200_000


def score_occurrences(background: Background, kernels: Kernels, is_called: Bool[np.ndarray, " G"]) -> ScoredPairs:
    """The pairs of events that called pieces join. The other pieces only add to the rate."""
    line, mixture = background.timeline, mixture_beside(background, kernels)
    effects, parts = line.by_stream[np.isin(line.types[line.by_stream], kernels.pieces.effect[is_called])], []
    for events in np.array_split(effects, len(effects) // EFFECTS_AT_ONCE + 1):
        terms = piece_terms(line, kernels.pieces, line.sample_of(events))
        added = kernels.heights[terms.window] * line.weights[terms.cause]
        rate = (background.at_events(events) * mixture[line.types[events]]).sum(axis=1)
        shares = added / (rate + np.bincount(terms.row, added, len(events)))[terms.row] * is_called[terms.window]
        cause, effect = terms.cause, events[terms.row]
        shares *= line.allows(cause, effect)
        # A tied cause that the file lists after its effect has no place in a chain of positions.
        is_kept = (shares >= SMALLEST_KEPT_SHARE) & (
            (cause < effect) | (line.sequences[cause] != line.sequences[effect])
        )
        parts.append((cause[is_kept], effect[is_kept], _cmi(_joint_shares(terms.row, shares)[is_kept])))
    cause, effect, cmi = map(np.concatenate, zip(*parts, strict=True))
    pairs = ScoredPairs(cause, effect, cmi, np.ones(len(cmi), np.int8), np.zeros_like(cmi))
    return pairs.select(np.lexsort((effect, cause)))


def _joint_shares(rows: np.ndarray, shares: Float[np.ndarray, " P"]) -> Float[np.ndarray, " P"]:
    """Causes that share an effect count together: the strongest gets their sum, and the others in proportion.

    >>> _joint_shares(np.array([0, 0, 0, 1]), np.array([0.4, 0.4, 0.1, 0.2])).round(3).tolist()
    [0.9, 0.9, 0.225, 0.2]
    """
    strongest = np.full(rows.max(initial=0) + 1, 1e-30)
    np.maximum.at(strongest, rows, shares)
    return np.bincount(rows, shares)[rows] * shares / strongest[rows]


def _cmi(shares: Float[np.ndarray, " P"]) -> Float[np.ndarray, " P"]:
    """Over a time in which one effect is expected, it comes with probability `1 - e⁻¹`, and without a share `r` of its
    rate `1 - e^-(1-r)`. The Bernoulli KL between the two passes δ at about r = 0.37."""
    with_cause, without = -np.expm1(-1), -np.expm1(-np.maximum(1 - shares, 1e-9))
    kl = scipy.special.rel_entr(with_cause, without) + scipy.special.rel_entr(1 - with_cause, 1 - without)
    return kl.astype(np.float32)
