import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import ESTIMATORS, KEY, assert_same_result, fast_model, random_tokens, repeats
from trace_jax.cmi import scorers


@pytest.mark.parametrize(("intervention", "max_lag"), [("staircase", 3), ("atomic", None)])
def test_each_result_is_the_single_sequence_call(intervention, max_lag):
    model, params = fast_model("generator")
    sequences = [random_tokens(length, 11, seed) for seed, length in enumerate([5, 19, 0, 1, 5, 19, 5])]
    results = tj.score_sequences(model, params, KEY, sequences, intervention=intervention, max_lag=max_lag)
    assert len(results) == len(sequences)
    for index, (tokens, result) in enumerate(zip(sequences, results, strict=True)):
        alone = ESTIMATORS[intervention](model, params, jax.random.fold_in(KEY, index), tokens, max_lag=max_lag)
        assert result.cmi.shape == alone.cmi.shape
        assert_same_result(result, alone)


def test_batches_and_devices_change_nothing(monkeypatch):
    arguments = *fast_model("generator"), KEY, random_tokens((7, 10), 11)
    together = tj.score_sequences(*arguments)
    monkeypatch.setattr(scorers, "CHUNKS_PER_BATCH", 0.3)
    monkeypatch.setattr(jax, "local_devices", lambda: jax.devices()[:1])
    for one, other in zip(together, tj.score_sequences(*arguments), strict=True):
        assert_same_result(one, other)


def test_a_model_never_sees_more_tokens_than_the_longest_sequence():
    def with_positions(table, tokens):
        return repeats(1.0, tokens) + table[: len(tokens)]

    results = tj.score_sequences(with_positions, np.ones((20, 5), np.float32), KEY, [[1] * 20, [2] * 18])
    assert [result.cmi.shape for result in results] == [(20, 6), (18, 6)]


def test_no_sequences_give_no_results():
    assert tj.score_sequences(repeats, 1.0, KEY, []) == []
