import itertools

import numpy as np
import pytest
import scipy.stats

from trace_jax.edges.edge_test import block_lead, q_values


@pytest.mark.parametrize("seed", range(5))
def test_a_lead_is_never_bolder_than_the_exact_test_over_all_signs(seed):
    sizes = np.random.default_rng(seed).lognormal(0, seed / 2, 10)
    contrasts = np.array(list(itertools.product((-1, 1), repeat=10))) * sizes
    pairs, blocks = np.indices(contrasts.shape).reshape(2, -1)
    p = np.sort(np.exp(-block_lead(pairs, blocks, contrasts.ravel(), len(contrasts))))
    assert (np.arange(1, len(p) + 1) / len(p) <= p * (1 + 1e-9)).all()
    # Very unequal blocks count as fewer.
    assert p[0] < (0.02 if seed < 3 else 0.1)


def test_q_values_are_scipys_at_twice_the_p_with_unscored_pairs_counted():
    p = np.random.default_rng(0).random(30) ** 8
    theirs = scipy.stats.false_discovery_control(np.append(2 * p, np.ones(70)).clip(max=1))[:30]
    np.testing.assert_allclose(q_values(-np.log(p), np.full(30, np.inf), 100), theirs)
