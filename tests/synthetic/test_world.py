import itertools

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, fast_model, random_tokens
from trace_jax import graphs, synthetic


def logits_by_the_equation(world, history):
    table, embedding, hidden, output, bias, scale, decay = jax.device_get(world)
    logits, embedded = bias.astype(float), np.zeros((world.horizon, 16))
    for lag in range(1, min(world.horizon, len(history)) + 1):
        logits += scale * np.exp(-decay * (lag - 1)) * table[history[-lag]]
        embedded[-lag] = embedding[history[-lag]]
    return logits + np.maximum(embedded.ravel() @ hidden, 0) @ output


def probabilities(world, history):
    weights = np.exp(logits_by_the_equation(world, history))
    return weights / weights.sum()


@pytest.fixture(scope="module")
def paper_world():
    return synthetic.match_redundancy(synthetic.make_world(jax.random.key(1)), jax.random.key(2))


@pytest.mark.parametrize("horizon", [1, 3])
def test_the_generator_follows_the_equation(horizon):
    world, tokens = synthetic.make_world(KEY, 11, horizon=horizon, sparsity=0.5, decay=0.3), random_tokens(7, 11)
    expected = [logits_by_the_equation(world, tokens[: end + 1]) for end in range(7)]
    np.testing.assert_allclose(synthetic.generator(world, tokens), expected, atol=1e-4)


def test_the_parts_have_their_shapes_and_spreads(paper_world):
    table, *dense = jax.device_get(paper_world)[:5]
    assert (table == 0).mean() == pytest.approx(0.9, abs=0.002)
    assert [part.shape for part in dense] == [(1000, 16), (96, 64), (64, 1000), (1000,)]
    spreads = [part.std() for part in (table[table != 0], *dense)]
    np.testing.assert_allclose(spreads, [1, 1, 96**-0.5, 64**-0.5, 1], rtol=0.07)


def test_samples_and_entropy_match_the_enumerated_distribution():
    world = synthetic.make_world(KEY, 5, horizon=2, sparsity=0.3, scale=0.7)
    samples = np.asarray(synthetic.sample_sequences(world, KEY, 100_000, 3))
    outcomes = list(itertools.product(range(5), repeat=3))
    exact = np.array([np.prod([probabilities(world, x[:t])[x[t]] for t in range(3)]) for x in outcomes])
    counts, expected = np.bincount(samples @ [25, 5, 1], minlength=125), exact * len(samples)
    assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected) + 1).all()
    entropy = synthetic.conditional_entropy(world, samples).sum()
    assert entropy == pytest.approx(-exact @ np.log(exact), rel=0.005)


def test_more_samples_keep_the_first_ones():
    _, world = fast_model("generator")
    few, many = (synthetic.sample_sequences(world, KEY, count, 8) for count in (3, 600))
    np.testing.assert_array_equal(few, many[:3])


def test_the_paper_world_has_the_published_statistics(paper_world):
    sequences = np.asarray(synthetic.sample_sequences(paper_world, jax.random.key(3), 384))
    assert 3.2 <= paper_world.scale <= 3.3
    assert synthetic.redundancy(paper_world, sequences) == pytest.approx(0.59, abs=0.01)

    true_scores = synthetic.true_cmi(paper_world, jax.random.key(4), sequences, context=6)
    truth = [graphs.call_pairs(result) for result in true_scores]
    assert 50 <= np.sum(truth) / len(sequences) <= 53
    assert 0.83 <= np.sum(truth, axis=(0, 1))[0] / np.sum(truth) <= 0.85
    lag_one = [result.tested[:, :1] for result in true_scores]
    assert graphs.sequence_scores(sequences, lag_one, truth).f1.mean() == pytest.approx(0.78, abs=0.02)

    scores = tj.score_sequences(synthetic.generator, paper_world, KEY, sequences, context=6, num_particles=2)
    selection = graphs.select_threshold(sequences, scores, truth)
    assert (selection.threshold, selection.f1) == (0.0562, pytest.approx(0.90, abs=0.01))


def test_the_flat_world_needs_the_published_scale(paper_world):
    world = synthetic.flat_decay_control(paper_world, jax.random.key(2))
    assert world.decay == 0
    assert 1.7 <= world.scale <= 1.85


def test_truth_never_shares_its_draws_with_an_estimate():
    model, world = fast_model("generator")
    sequences = random_tokens((4, 12), 11)
    options = {"intervention": "atomic", "max_lag": 3, "num_particles": 10}
    estimate = np.array([result.cmi for result in tj.score_sequences(model, world, KEY, sequences, **options)])
    truth = np.array([result.cmi for result in synthetic.true_cmi(world, KEY, sequences)])
    assert np.isclose(estimate, truth, rtol=1e-3, atol=0)[truth > 0].mean() < 0.05
    assert np.corrcoef(estimate.ravel(), truth.ravel())[0, 1] > 0.7


def test_fit_error_is_0_at_the_entropy_and_1_for_uniform_guesses():
    _, world = fast_model("generator")
    sequences = random_tokens((2, 4), 11)
    conditionals = [probabilities(world, tokens[:end]) for tokens in sequences for end in (1, 2, 3)]
    entropy = np.mean([-p @ np.log(p) for p in conditionals])
    assert synthetic.fit_error(world, sequences, entropy) == pytest.approx((0, 0), abs=1e-5)
    assert synthetic.fit_error(world, sequences, np.log(11)) == pytest.approx((np.log(11) - entropy, 1), abs=1e-5)


def test_an_impossible_world_is_refused():
    with pytest.raises(ValueError, match="No scale"):
        synthetic.match_redundancy(synthetic.make_world(KEY, 11, sparsity=1.0), KEY, 0.95, num_sequences=8)
    with pytest.raises(ValueError, match="sparsity"):
        synthetic.make_world(KEY, sparsity=90)
