"""Adaptive particles against exact sums and large fixed samples."""

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, assert_same_result, fast_model, random_tokens, recurrent, recurrent_params, repeats
from trace_jax.cmi import is_undecided
from trace_jax.cmi.engine import adaptive, buckets, budget, continuations, job, scorers

WORLD = tj.synthetic.make_world(KEY, 40, horizon=3, sparsity=0.7, decay=0.5, scale=2.0)
SEQUENCES = np.asarray(tj.synthetic.sample_sequences(WORLD, KEY, 60, length=16))
SKEWED = np.append(0, 1 / np.arange(1, 40))


def score(**options):
    results = tj.score_sequences(tj.synthetic.generator, WORLD, KEY, SEQUENCES, max_lag=3, **options)
    return tj.CMIResult(
        *(np.array(field)[np.array([one.tested for one in results])] for field in zip(*results, strict=True))
    )


def exact_atomic(noise):
    """Every type in place of every cause, one whole sequence at a time."""
    run = jax.jit(jax.vmap(lambda tokens: jax.nn.softmax(tj.synthetic.generator(WORLD, tokens))))
    values = []
    for tokens in SEQUENCES:
        for cause in range(15):
            changed = np.where(np.arange(16) == cause, np.arange(40, dtype=np.int32)[:, None], tokens)
            effects = np.arange(cause + 1, min(cause + 4, 16))
            chances = np.asarray(run(changed), float)[:, effects - 1, tokens[effects]]
            a, b = chances[tokens[cause]], noise @ chances / noise.sum()
            values.extend(a * np.log(a / b) + (1 - a) * np.log((1 - a) / (1 - b)))
    return np.array(values)


@pytest.mark.parametrize("noise", [np.ones(40), SKEWED])
def test_atomic_calls_match_the_exact_sum_and_close_pairs_become_exact(noise):
    result, exact = score(intervention="atomic", threshold=0.05, noise=noise), exact_atomic(noise)
    assert 0.2 < (exact > 0.05).mean() < 0.8
    assert ((result.cmi > 0.05) != (exact > 0.05)).mean() < 0.015
    strong = exact > 0.05
    assert (np.abs(result.cmi - exact) <= 2 * result.std_error + 1e-4)[strong].mean() > 0.85
    assert not is_undecided(result.cmi, result.std_error, 0.05).any()
    summed = (result.std_error == 0) & (result.cmi > 0.01)
    assert summed.sum() > 20
    np.testing.assert_allclose(result.cmi[summed], exact[summed], rtol=1e-3)


def test_staircase_calls_match_a_large_sample():
    result, large = score(threshold=0.05, noise=SKEWED), score(num_particles=512, noise=SKEWED)
    few = score(threshold=0.05, num_particles=4, noise=SKEWED)
    wrong, wrong_with_few = (((one.cmi > 0.05) != (large.cmi > 0.05)).mean() for one in (result, few))
    assert wrong < 0.05
    assert wrong < 0.6 * wrong_with_few


def test_only_undecided_causes_get_more_draws_and_none_gets_more_than_the_vocabulary(monkeypatch):
    run, draws = continuations.Prefixes.log_odds, np.zeros(SEQUENCES.shape, int)

    def counting(self, items):
        np.add.at(draws, (items.sequences, items.starts), items.rows.shape[1])
        return run(self, items)

    monkeypatch.setattr(continuations.Prefixes, "log_odds", counting)
    monkeypatch.setattr(scorers, "round_size", lambda *_: len(SEQUENCES))
    score(intervention="atomic", threshold=0.05, num_particles=1000)
    assert np.unique(draws[:, :-1]).tolist() == [8, 16, 32, 40]


@pytest.mark.parametrize(("intervention", "name"), [("atomic", "short window"), ("staircase", "generator")])
def test_chunks_padding_devices_and_neighbours_change_nothing(monkeypatch, intervention, name):
    monkeypatch.setattr(adaptive, "first_particles", lambda strata: 5)
    sequences = [random_tokens(length, 11, seed) for seed, length in enumerate([9, 0, 14, 2, 14, 1, 5])]
    options = {"intervention": intervention, "threshold": 0.02, "num_particles": 9, "max_lag": 2, "context": 1}
    monkeypatch.setattr(scorers, "CHUNKS_PER_COMPILATION", 10**6)
    together = tj.score_sequences(*fast_model(name), KEY, [*sequences, random_tokens(140, 11)], **options)
    for module in (budget, job, scorers):
        monkeypatch.setattr(module, "scoring_chunk", lambda vocab_size: 16)
    monkeypatch.setattr(scorers, "CHUNKS_PER_COMPILATION", 0.01)
    monkeypatch.setattr(adaptive, "PAIRS_AT_ONCE", 10)
    apart = tj.score_sequences(*fast_model(name), KEY, sequences, **options)
    assert [int(result.tested.sum()) for result in apart] == [13, 0, 23, 0, 23, 0, 5]
    for one, other in zip(together[:-1], apart, strict=True):
        assert_same_result(one, other)


def test_a_plain_function_with_every_lag_gets_the_exact_sum_of_a_tiny_vocabulary():
    arguments = recurrent, recurrent_params(3), KEY, [[2, 0, 1, 1, 0]]
    options = {"intervention": "atomic", "max_lag": None, "reduction": "mean_kl"}
    (summed,) = tj.score_sequences(*arguments, threshold=0.05, **options)
    (sampled,) = tj.score_sequences(*arguments, num_particles=20_000, **options)
    assert not summed.std_error.any()
    np.testing.assert_allclose(summed.cmi, sampled.cmi, rtol=0.03, atol=1e-6)


@pytest.mark.parametrize("intervention", ["atomic", "staircase"])
def test_one_allowed_type_gives_the_closed_form(intervention):
    options = {"intervention": intervention, "max_lag": 1, "noise": [0, 0, 0, 0, 1], "threshold": 0.05}
    (result,) = tj.score_sequences(repeats, 60.0, KEY, [[1, 1, 4, 4]], **options)
    np.testing.assert_allclose(result.cmi[:, 0], [60, 60 - np.log(4), 0, 0], rtol=1e-5, atol=1e-6)
    assert not result.std_error.any()


def test_ragged_lengths_share_a_few_buckets():
    lengths = np.geomspace(2, 100_000, 300).astype(int)
    found = buckets.bucket_by_length(lengths, lambda length: length, 4096, lengths.max())
    assert len(found) <= 4
    assert sorted(np.concatenate(list(found.values()))) == list(range(300))
    assert all(lengths[members].max() <= length for length, members in found.items())


@pytest.mark.parametrize("threshold", [-1, np.nan, np.inf, "0.05", [0.1, 0.2]])
def test_a_bad_threshold_is_named(threshold):
    with pytest.raises(ValueError, match="threshold must be one number"):
        tj.score_sequences(repeats, 1.0, KEY, [[0, 1]], threshold=threshold)
