import jax
import jax.numpy as jnp
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import ESTIMATORS, KEY, fast_model, repeats


@pytest.mark.parametrize("estimator", ESTIMATORS.values())
@pytest.mark.parametrize(
    ("tokens", "options", "message"),
    [
        ([0, 5, 1], {}, "id 5 at position 1, outside the model's vocabulary of 5"),
        (jnp.array([0, 1, -1]), {}, "id -1 at position 2"),
        (np.array([0, 2**32]), {}, "id 4294967296"),
        ([[0, 1], [1, 0]], {}, r"shape \(2, 2\)"),
        ([[0, 1], [1]], {}, "ragged"),
        ([0.0, 1.0], {}, "integer event ids"),
        ([0, 1], {"num_particles": 0}, "num_particles must be a whole number of at least 1"),
        ([0, 1], {"max_lag": 0}, "max_lag"),
        ([0, 1], {"context": -1}, "context"),
        ([0, 1], {"reduction": "mean"}, "'mean_kl' or 'kl_of_means'"),
        ([0, 1], {"length": 3}, "length must lie between 0 and the 2"),
        ([0, 1], {"length": 1.5}, "length must be one whole number"),
        ([0, 1], {"noise": [1, 1]}, "one weight per event type"),
        ([0, 1], {"noise": [-1, 0, 1, 2, 3]}, "not logits"),
    ],
)
def test_bad_input_names_its_cause(estimator, tokens, options, message):
    with pytest.raises(ValueError, match=message):
        estimator(repeats, 1.0, KEY, tokens, **options)


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        ([[0, 1], [2, 9]], {}, "sequence 1 has the id 9"),
        ([0, 1, 2], {}, "sequence 0 must be one sequence"),
        ([[0, 1]], {"num_particles": 0}, "num_particles"),
        ([[0, 1]], {"intervention": "ladder"}, "'staircase' or 'atomic'"),
    ],
)
def test_bad_input_to_score_sequences(sequences, options, message):
    with pytest.raises(ValueError, match=message):
        tj.score_sequences(repeats, 1.0, KEY, sequences, **options)


@pytest.mark.parametrize(
    "model", [lambda _, tokens: jnp.zeros((1, len(tokens), 5)), lambda _, tokens: jnp.zeros(5), lambda _, x: (x, x)]
)
def test_a_model_with_the_wrong_output_is_named(model):
    with pytest.raises(ValueError, match=r"logits of shape \[3, V\]"):
        tj.staircase_cmi(model, None, KEY, [0, 1, 2])


def test_a_traced_option_is_named():
    with pytest.raises(ValueError, match=r"max_lag .* cannot be traced"):
        jax.jit(lambda max_lag: tj.staircase_cmi(repeats, 1.0, KEY, [0, 1], max_lag=max_lag))(3)


def test_a_bad_id_under_jit_gives_nan_and_not_a_wrong_number():
    result = jax.jit(lambda tokens: tj.atomic_cmi(repeats, 1.0, KEY, tokens))(jnp.array([0, 5, 1]))
    np.testing.assert_array_equal(np.isnan(result.cmi), result.tested)


@pytest.mark.parametrize("name", ["decoder", "generator"])
@pytest.mark.parametrize(("tokens", "context"), [([], 0), ([3], 0), ([1, 2, 3], 2), ([1, 2, 3], 6)])
def test_too_short_for_a_pair_gives_an_empty_result(name, tokens, context):
    result = tj.staircase_cmi(*fast_model(name), KEY, tokens, context=context)
    assert result.cmi.shape == (len(tokens), 6)
    assert not any(np.any(field) for field in result)
