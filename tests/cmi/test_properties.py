"""What holds for any model, sequence and key, on seeded random cases of one shape."""

import functools

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import assert_same_result

VOCAB_SIZE, LENGTH = 70, 12
WORLD = tj.synthetic.make_world(jax.random.key(0), VOCAB_SIZE, horizon=3, sparsity=0.5)
every_estimator = pytest.mark.parametrize("intervention", ["staircase", "atomic"])
fixed_and_adaptive = pytest.mark.parametrize("threshold", [None, 0.05])


def random_cases(intervention, threshold, sharpest):
    """From flat to very sharp worlds, with noise that may leave out most types."""
    for seed in range(15):
        rng = np.random.default_rng(seed)
        world = WORLD._replace(scale=np.float32(sharpest ** rng.uniform(-0.5, 1)))
        noise = rng.exponential(size=VOCAB_SIZE) ** 4 * (rng.random(VOCAB_SIZE) < rng.choice([0.5, 0.98]))
        options = {"intervention": intervention, "threshold": threshold, "max_lag": 4, "num_particles": 16}
        score = functools.partial(tj.score_sequences, tj.synthetic.generator, world, jax.random.key(seed))
        yield rng, functools.partial(score, noise=noise, **options), rng.integers(VOCAB_SIZE, size=(3, LENGTH))


@every_estimator
@fixed_and_adaptive
def test_the_cmi_and_its_error_are_finite_and_not_negative(intervention, threshold):
    largest = 0
    for _, score, sequences in random_cases(intervention, threshold, 1000):
        for result in score(sequences):
            assert all(np.isfinite(field).all() and (field >= 0).all() for field in (result.cmi, result.std_error))
            assert set(np.unique(result.sign)) <= {-1, 0, 1}
            assert not any(field[~result.tested].any() for field in result)
            largest = max(largest, result.cmi.max())
    assert largest > 20


@every_estimator
@fixed_and_adaptive
def test_later_events_padding_and_other_sequences_change_no_cell(intervention, threshold):
    for rng, score, sequences in random_cases(intervention, threshold, 5):
        kept = rng.integers(2, LENGTH)
        others = rng.integers(VOCAB_SIZE, size=sequences.shape)
        changed = [others[0], np.append(sequences[1, :kept], others[1, kept:]), sequences[2, :kept]]
        earlier = np.arange(kept)[:, None] + np.arange(1, 5) < kept
        for pair in zip(score(sequences)[1:], score(changed)[1:], strict=True):
            assert_same_result(*(tj.CMIResult(*(field[:kept][earlier] for field in result)) for result in pair))
