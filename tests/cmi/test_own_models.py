"""What users bring: recurrent models, Equinox modules, extra inputs, and models with mistakes."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import (
    ESTIMATORS,
    KEY,
    assert_same_result,
    fast_model,
    random_tokens,
    recurrent,
    recurrent_params,
    repeats,
)

TOKENS = random_tokens(9, 5)


def step(params, state, token, gap=0.0):
    return jnp.tanh(params["embed"][token] + state @ params["recur"] + gap)


RNN = tj.recurrent(lambda params: jnp.zeros(4), step, lambda params, state: state @ params["out"])


@pytest.mark.parametrize("estimator", ESTIMATORS.values())
def test_a_recurrent_model_gives_the_numbers_of_its_plain_function(estimator):
    params = recurrent_params(5)
    assert isinstance(RNN, tj.SharedPrefixModel)
    assert_same_result(*(estimator(model, params, KEY, TOKENS, max_lag=3) for model in (RNN, recurrent)))


def plain_with_gaps(params, tokens, gaps):
    return RNN(params, tokens, gaps)


def test_inputs_stay_with_their_events_on_both_paths_and_in_batches():
    params, sequences = recurrent_params(5), [TOKENS, TOKENS[:4]]
    gaps = [np.linspace(-1, 1, len(tokens), dtype=np.float32) for tokens in sequences]
    results = tj.score_sequences(RNN, params, KEY, sequences, max_lag=2, inputs=gaps)
    for number, result in enumerate(results):
        key = jax.random.fold_in(KEY, number)
        alone = tj.staircase_cmi(plain_with_gaps, params, key, sequences[number], max_lag=2, inputs=gaps[number])
        assert_same_result(result, alone)
    without = tj.staircase_cmi(RNN, params, jax.random.fold_in(KEY, 0), TOKENS, max_lag=2)
    assert np.abs(without.cmi - results[0].cmi).max() > 0.01

    exact = tj.atomic_cmi(RNN, params, KEY, TOKENS, max_lag=2, inputs=gaps[0], num_particles=4000)
    options = {"max_lag": 2, "intervention": "atomic", "threshold": 0.05}
    adaptive, _ = tj.score_sequences(RNN, params, KEY, sequences, inputs=gaps, **options)
    np.testing.assert_allclose(adaptive.cmi, exact.cmi, atol=0.01, rtol=0.1)
    with pytest.raises(ValueError, match="inputs of sequence 1"):
        tj.score_sequences(RNN, params, KEY, sequences, inputs=[gaps[0], gaps[0]])


class OffByOne:
    def prefill(self, params, tokens):
        return RNN.prefill(params, tokens)

    def extend(self, params, cache, start, tokens):
        return RNN.extend(params, cache, start + 1, tokens)

    def readout(self, params, features):
        return RNN.readout(params, features)


def peeks(params, tokens):
    return recurrent(params, tokens) + 0.1 * jax.nn.one_hot(jnp.roll(tokens, -1), 5)


@pytest.mark.parametrize(("model", "message"), [(peeks, "not causal"), (OffByOne(), "extend disagrees")])
def test_a_wrong_model_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        tj.check_model(model, recurrent_params(5), TOKENS)
    with pytest.raises(ValueError, match=message):
        tj.score_sequences(model, recurrent_params(5), KEY, [TOKENS[:1], TOKENS])


@pytest.mark.parametrize("name", ["generator", "short window"])
def test_our_own_models_pass_the_check(name):
    assert tj.check_model(*fast_model(name), random_tokens(12, 11)) is None


def test_common_slips_get_a_message_that_names_them():
    class Misspelt:
        prefill, extend, read_out = OffByOne.prefill, OffByOne.extend, OffByOne.readout

    with pytest.raises(tj.TraceError, match="Is read_out misspelt"):
        tj.staircase_cmi(Misspelt(), None, KEY, TOKENS)
    with pytest.raises(tj.TraceError, match=r"eqx\.partition"):
        tj.staircase_cmi(eqx.nn.Embedding(5, 5, key=KEY), None, KEY, TOKENS)
    with pytest.raises(tj.TraceError, match=r"eqx\.partition"):
        tj.staircase_cmi(repeats, eqx.nn.MLP(5, 5, 5, 1, key=KEY), KEY, TOKENS)
    decoder, params = fast_model("decoder")
    for model, weights in [(decoder, params), (tj.LagDecoder(decoder), tj.LagDecoder(decoder).init(KEY))]:
        with pytest.raises(tj.TraceError, match=r"For a batch, use jax\.vmap"):
            model(weights, random_tokens((2, 5), 11))
