"""Draws that differ by position, other reductions, bad weights and masks, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import rel_entr, softmax

import trace_jax as tj
from tiny_models import KEY, assert_same_result, repeats

TABLE = np.random.default_rng(0).normal(size=(5, 5)).astype(np.float32) * 2
NEXT = softmax(TABLE.astype(float), axis=1)
TOKENS = np.array([2, 0, 3, 3, 1])


def chain(table, tokens):
    return table[tokens]


def kl(a, b):
    return rel_entr(a, b) + rel_entr(1 - a, 1 - b)


def lag_one(**options):
    return np.asarray(tj.atomic_cmi(chain, TABLE, KEY, TOKENS, max_lag=1, **options).cmi)[1:-1, 0]


def test_equal_rows_draw_as_one_row_does():
    row = np.arange(1.0, 6)
    assert_same_result(*(tj.staircase_cmi(chain, TABLE, KEY, TOKENS, noise=noise) for noise in (row, [row] * 5)))


def test_each_position_draws_from_its_own_row():
    drawn = np.array([0, 4, 1, 2, 0])
    expected = kl(NEXT[TOKENS[1:-1], TOKENS[2:]], NEXT[drawn[1:-1], TOKENS[2:]])
    np.testing.assert_allclose(lag_one(noise=np.eye(5)[drawn]), expected, rtol=1e-3)
    options = {"max_lag": 1, "intervention": "atomic", "threshold": 0.05, "noise": np.eye(5)[drawn]}
    (adaptive,) = tj.score_sequences(chain, TABLE, KEY, [TOKENS], **options)
    np.testing.assert_allclose(adaptive.cmi[1:-1, 0], expected, rtol=1e-3)


def test_model_draws_with_the_weighted_reduction_give_the_mutual_information():
    came, others = NEXT[TOKENS[:-2], TOKENS[1:-1]], NEXT[TOKENS[:-2]] * (1 - np.eye(5)[TOKENS[1:-1]])
    a, b = NEXT[TOKENS[1:-1], TOKENS[2:]], (others * NEXT[:, TOKENS[2:]].T).sum(axis=1) / others.sum(axis=1)
    np.testing.assert_allclose(lag_one(noise="model", num_particles=20_000), kl(a, b), rtol=0.05, atol=1e-4)
    either = came * a + (1 - came) * b
    information = came * kl(a, either) + (1 - came) * kl(b, either)
    found = lag_one(noise="model", num_particles=20_000, reduction="weighted")
    np.testing.assert_allclose(found, information, rtol=0.05, atol=1e-4)


def difference(a, b):
    return jax.nn.sigmoid(a) - jax.nn.sigmoid(b)


def mean_difference(a, b):
    return difference(a, b).mean(axis=0)


def test_a_function_may_reduce_each_particle_or_all():
    each, pooled = (tj.atomic_cmi(chain, TABLE, KEY, TOKENS, reduction=how) for how in (difference, mean_difference))
    assert_same_result(each, pooled)
    expected = NEXT[TOKENS[1:-1], TOKENS[2:]] - NEXT[4, TOKENS[2:]]
    np.testing.assert_allclose(lag_one(noise=np.eye(5)[4], reduction=difference), expected, atol=1e-5)


@pytest.mark.parametrize("weights", [[-1, -2, -1, -3, -1], [0] * 5, [1, np.nan, 1, 1, 1], [1, np.inf, 1, 1, 1]])
def test_traced_weights_that_are_no_probabilities_give_nan(weights):
    result = jax.jit(lambda noise: tj.atomic_cmi(repeats, 1.0, KEY, TOKENS, noise=noise))(np.float32(weights))
    np.testing.assert_array_equal(np.isnan(result.cmi), result.tested)


@pytest.mark.parametrize("mask", [-np.inf, -1e9])
@pytest.mark.parametrize("estimator", [tj.staircase_cmi, tj.atomic_cmi])
def test_a_draw_that_rules_the_effect_out_gives_a_bounded_value_within_its_error_bar(estimator, mask):
    table = jnp.asarray(np.where(np.eye(5, k=1) + np.eye(5, k=-4) + np.eye(5), 0, mask), jnp.float32)

    def cell(key, count):
        result = estimator(chain, table, key, np.array([0, 1]), num_particles=count)
        return result.cmi[0, 0], result.std_error[0, 0]

    values, errors = jax.vmap(lambda key: cell(key, 8))(jax.random.split(KEY, 200))
    assert values.max() <= np.log(5)
    assert np.mean(np.abs(values - cell(KEY, 20_000)[0]) <= 3 * errors) > 0.85
