import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import ESTIMATORS, KEY, assert_same_result, fast_model, random_tokens, repeats
from trace_jax.cmi.engine import scorers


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


@pytest.mark.parametrize(("threshold", "lengths"), [(None, [9, 11, 4]), (0.05, [13, 2, 7, 5])])
def test_a_later_call_compiles_nothing(threshold, lengths, caplog):
    decoder = tj.Decoder(12, width=8, num_layers=1, mlp_width=8)
    params = decoder.init(KEY)

    def compilations(lengths):
        caplog.clear()
        sequences = [random_tokens(length, 11) for length in lengths]
        tj.score_sequences(decoder, params, KEY, sequences, max_lag=1, threshold=threshold)
        return sum("Finished XLA compilation" in message for message in caplog.messages)

    # `jax.log_compiles` would leave out the lanes' threads.
    caplog.set_level("DEBUG", "jax._src.dispatch")
    assert compilations([11, 3, 8]) > 0
    assert compilations(lengths) == 0


def test_a_model_never_sees_more_tokens_than_the_longest_sequence():
    def with_positions(table, tokens):
        return repeats(1.0, tokens) + table[: len(tokens)]

    results = tj.score_sequences(with_positions, np.ones((20, 5), np.float32), KEY, [[1] * 20, [2] * 18])
    assert [result.cmi.shape for result in results] == [(20, 6), (18, 6)]


def test_no_sequences_give_no_results():
    assert tj.score_sequences(repeats, 1.0, KEY, []) == []
