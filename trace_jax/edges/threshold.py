"""Choosing the threshold with no labels, from the same model's scores on shuffled events."""

from typing import NamedTuple

import numpy as np

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.graphs.calls import MARGIN

BAND_ENDS = MARGIN * 2 ** np.arange(0, 3.5, 0.5)
RARE_PER_EVENT = 1e-3
MOSTLY_CHANCE = 0.75


class Threshold(NamedTuple):
    """`shuffled_floor` is the CMI up to which shuffled events score as often as real ones; 0 if below δ."""

    value: float
    shuffled_floor: float
    why: str


AT_MARGIN = Threshold(MARGIN, 0.0, "δ, the smallest effect in nats that the paper counts as an edge")


def threshold_above_shuffled(real: ScoredPairs, shuffled: ScoredPairs, num_events: int) -> Threshold:
    """Raises δ band by band, while the promoting scores in the band are hardly more common in the real events."""
    in_real, in_shuffled = (np.histogram(pairs.cmi[pairs.sign > 0], BAND_ENDS)[0] for pairs in (real, shuffled))
    is_chance = in_shuffled >= np.maximum(MOSTLY_CHANCE * in_real, max(RARE_PER_EVENT * num_events, 3))
    floor = round(float(BAND_ENDS[np.append(is_chance, False).argmin()]), 4)
    if floor == MARGIN:
        return AT_MARGIN._replace(why=f"{AT_MARGIN.why}; shuffled events score as often as real ones only below it")
    return Threshold(
        floor, floor, f"raised from δ = {MARGIN}: below this, shuffled events score about as often as real ones"
    )
