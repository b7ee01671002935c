"""The estimators against brute force and closed forms."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import ESTIMATORS, KEY, recurrent, recurrent_params, recurrent_probability, repeats
from trace_jax.cmi.noise import draw_particles

TOKENS = [2, 0, 1, 1, 0]
PARAMS = recurrent_params(3)
every_estimator = pytest.mark.parametrize(
    ("intervention", "reduction"), list(itertools.product(ESTIMATORS, ("mean_kl", "kl_of_means")))
)


def kl(a, b):
    return a * np.log(a / b) + (1 - a) * np.log((1 - a) / (1 - b))


def by_definition(intervention, reduction, particles):
    """The CMI and its sign, with one model call per history."""
    x, cmi, sign = TOKENS, np.zeros((5, 4)), np.zeros((5, 4))
    for p, q in itertools.combinations(range(5), 2):
        between = [list(u[p + 1 : q]) if intervention == "staircase" else x[p + 1 : q] for u in particles]
        a = np.array([recurrent_probability(PARAMS, x[: p + 1] + rest, x[q]) for rest in between])
        histories = [[*x[:p], u[p], *rest] for u, rest in zip(particles, between, strict=True)]
        b = np.array([recurrent_probability(PARAMS, history, x[q]) for history in histories])
        cmi[p, q - p - 1] = kl(a, b).mean() if reduction == "mean_kl" else kl(a.mean(), b.mean())
        sign[p, q - p - 1] = np.sign(a.mean() - b.mean())
    return cmi, sign


@every_estimator
def test_equals_the_definition_on_its_own_draws(intervention, reduction):
    result = ESTIMATORS[intervention](recurrent, PARAMS, KEY, TOKENS, max_lag=None, reduction=reduction)
    cmi, sign = by_definition(intervention, reduction, np.asarray(draw_particles(KEY, 8, 5, 3)))
    np.testing.assert_allclose(result.cmi, cmi, rtol=1e-3, atol=3e-7)
    np.testing.assert_array_equal(result.sign, sign)
    assert result.cmi.dtype == jnp.float32


@every_estimator
def test_converges_to_exact_enumeration(intervention, reduction):
    options = {"max_lag": None, "reduction": reduction, "num_particles": 40_000}
    result = ESTIMATORS[intervention](recurrent, PARAMS, KEY, TOKENS, **options)
    exact, _ = by_definition(intervention, reduction, list(itertools.product(range(3), repeat=4)))
    assert exact.max() > 0.01
    assert (np.abs(np.asarray(result.cmi) - exact) <= 4 * np.asarray(result.std_error) + 3e-7).all()
    np.testing.assert_allclose(result.cmi, exact, rtol=0.05, atol=1e-4)


@every_estimator
def test_std_error_is_the_spread_over_keys(intervention, reduction):
    def estimate(key):
        return ESTIMATORS[intervention](recurrent, PARAMS, key, TOKENS, num_particles=128, reduction=reduction)

    results = jax.device_get(jax.vmap(estimate)(jax.random.split(KEY, 300)))
    strong = results.cmi.mean(axis=0) > 2e-3
    assert strong.sum() >= 3
    np.testing.assert_allclose(results.std_error.mean(axis=0)[strong], results.cmi.std(axis=0)[strong], rtol=0.2)


def test_one_particle_has_an_unknown_error():
    result = tj.atomic_cmi(repeats, 2.0, KEY, [1, 1], max_lag=1, num_particles=1)
    assert result.std_error.tolist() == [[np.inf], [0.0]]


@every_estimator
def test_a_logit_lead_of_60_gives_the_closed_form(intervention, reduction):
    options = {"max_lag": 1, "reduction": reduction, "noise": [0, 0, 0, 0, 1]}
    result = ESTIMATORS[intervention](repeats, 60.0, KEY, [1, 1, 4, 4], **options)
    # Certain against e^-60; e^-60 against certain, where 1 - b = 4e^-60; and the draw equal to the cause.
    np.testing.assert_allclose(result.cmi[:, 0], [60, 60 - np.log(4), 0, 0], rtol=1e-5, atol=1e-6)
    assert result.sign[:2, 0].tolist() == [1, -1]
    assert np.isfinite(result.std_error).all()


@every_estimator
def test_events_masked_with_minus_infinity_stay_finite(intervention, reduction):
    def only_repeats(strength, tokens):
        return jnp.where(tokens[:, None] == jnp.arange(5)[None], strength, -jnp.inf)

    result = ESTIMATORS[intervention](only_repeats, 1.0, KEY, [1, 1, 2, 2], reduction=reduction)
    assert all(np.isfinite(field).all() for field in result)
    assert result.cmi[0, 0] > 0.05


def test_default_reductions():
    for intervention, reduction in [("staircase", "mean_kl"), ("atomic", "kl_of_means")]:
        result = ESTIMATORS[intervention](recurrent, PARAMS, KEY, TOKENS, max_lag=None)
        cmi, _ = by_definition(intervention, reduction, np.asarray(draw_particles(KEY, 8, 5, 3)))
        np.testing.assert_allclose(result.cmi, cmi, rtol=1e-3, atol=3e-7)


@pytest.mark.parametrize("noise", [None, [0.0, 3.0, 0.0, 1.0, 0.0]])
def test_draws_follow_the_noise(noise):
    draws = draw_particles(KEY, 200, 200, 5, noise and jnp.array(noise))
    shares = np.bincount(np.ravel(draws), minlength=5) / draws.size
    expected = np.full(5, 0.2) if noise is None else np.array(noise) / 4
    np.testing.assert_allclose(shares, expected, rtol=0.04)


def test_more_particles_and_positions_keep_the_earlier_draws():
    np.testing.assert_array_equal(draw_particles(KEY, 9, 20, 100)[:4, :7], draw_particles(KEY, 4, 7, 100))


def test_context_and_max_lag_only_choose_the_cells():
    full = tj.staircase_cmi(recurrent, PARAMS, KEY, TOKENS, max_lag=None)
    part = tj.staircase_cmi(recurrent, PARAMS, KEY, TOKENS, max_lag=2, context=2)
    assert part.tested.tolist() == [[False, False], [False, False], [True, True], [True, False], [False, False]]
    np.testing.assert_allclose(part.cmi, np.where(part.tested, full.cmi[:, :2], 0), atol=1e-6)
