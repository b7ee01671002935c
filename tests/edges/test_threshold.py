import numpy as np

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import threshold_above_shuffled


def test_the_threshold_rises_only_through_bands_that_noise_fills():
    def pairs(*cmi):
        cmi = np.repeat(cmi, 50)
        return ScoredPairs(cmi, cmi, cmi, np.ones(len(cmi)), cmi)

    assert threshold_above_shuffled(pairs(0.06, 0.08, 0.12, 2), pairs(0.06, 0.08, 2), 1000)[:2] == (0.1, 0.1)
    assert threshold_above_shuffled(pairs(0.06, 0.06, 2), pairs(0.06), 1000)[:2] == (0.05, 0)
    assert threshold_above_shuffled(pairs(0.06, 2), pairs(0.06), 10**6)[:2] == (0.05, 0)
