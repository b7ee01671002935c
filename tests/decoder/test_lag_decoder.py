import functools

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, assert_same_result, random_tokens
from trace_jax.decoder import recipe
from trace_jax.synthetic.planted import Rule, plant_rules


@functools.cache
def random_model(has_table):
    model = tj.LagDecoder(tj.Decoder(11, width=16, num_layers=1, mlp_width=16, window=8), has_table=has_table)
    rng = np.random.default_rng(0)

    def scrambled(leaf):
        return rng.integers(12, size=leaf.shape) if leaf.dtype == np.int32 else leaf + 0.3 * rng.normal(size=leaf.shape)

    return model, jax.device_put(jax.tree.map(scrambled, jax.device_get(model.init(KEY))))


@pytest.mark.parametrize("length", [12, 20])
def test_the_table_and_the_rules_follow_their_equation(length):
    model, params = random_model(True)
    tokens, host = random_tokens(length, 11), jax.device_get(params)
    direct = np.zeros((length, 12))
    for position in range(length):
        for lag, cause in enumerate(tokens[position::-1][:8]):
            direct[position, :11] += host["gates"][lag] / np.linalg.norm(host["gates"]) * host["table"][cause]
            np.add.at(direct[position], host["fixed"]["rule_effects"][cause, lag], host["rules"][cause, lag])
    without = model(params | {"table": 0 * params["table"], "rules": 0 * params["rules"]}, tokens)
    np.testing.assert_allclose(model(params, tokens) - without, direct[:, :11], atol=1e-4)


def test_the_shared_prefix_gives_what_whole_sequences_give():
    model, params = random_model(True)
    arguments = params, KEY, random_tokens(14, 11)
    simple = tj.atomic_cmi(lambda params, tokens: model(params, tokens), *arguments, num_particles=2)
    assert_same_result(tj.atomic_cmi(model, *arguments, num_particles=2), simple)


@pytest.mark.parametrize("has_table", [True, False])
def test_an_unknown_event_is_never_predicted_and_changes_nothing_before_it(has_table):
    model, params = random_model(has_table)
    wider, wider_params = model.with_unknown_event(params)
    tokens = np.append(random_tokens(6, 11), [11, 3])
    probabilities = jax.nn.softmax(wider(wider_params, tokens))
    np.testing.assert_allclose(probabilities[:6, :11], jax.nn.softmax(model(params, tokens[:6])), atol=1e-5)
    assert probabilities[:, 11].max() < 1e-12


def test_a_large_vocabulary_has_no_square_table():
    shapes = jax.eval_shape(recipe.size_decoder(30_000, np.array([10**6]), 64, 6).init, KEY)
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) < 30_000 * 400


def test_rules_go_to_the_surprising_counts_of_either_sign():
    planted = plant_rules(np.random.default_rng(0), [Rule(3, 7, 2, 0.8), Rule(4, 0, 3, 1.0, True)], 10, 100)
    rows = recipe.cut_log(planted.events, planted.starts, 6)
    effects = recipe.initial_params(recipe.size_decoder(10, np.array([10**4]), 64, 6), KEY, rows)["fixed"][
        "rule_effects"
    ]
    assert (effects[3, 1, 0], effects[4, 2, 0]) == (7, 0)
    assert (effects[6:] == 10).mean() > 0.95
