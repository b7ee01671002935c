import numpy as np
import pytest

from trace_jax import CMIResult, graphs


def as_result(cmi):
    cmi = np.asarray(cmi, np.float32)
    tested = np.add.outer(np.arange(len(cmi)), np.arange(1, cmi.shape[1] + 1)) < len(cmi)
    return CMIResult(cmi * tested, tested, np.ones_like(cmi), np.zeros_like(cmi))


def test_scores_match_sets_on_ragged_sequences():
    rng = np.random.default_rng(0)
    sequences = [rng.integers(4, size=length) for length in rng.integers(0, 12, 60)]
    called, truth = (
        [graphs.call_pairs(as_result(rng.random((len(x), lags))), 0.6) for x in sequences] for lags in (4, 2)
    )

    def edges(tokens, pairs):
        return {(tokens[p], tokens[p + k + 1]) for p, k in np.argwhere(pairs) if tokens[p] != tokens[p + k + 1]}

    scores = graphs.sequence_scores(sequences, called, truth)
    for index, tokens in enumerate(sequences):
        found, true = edges(tokens, called[index]), edges(tokens, truth[index])
        assert set(map(tuple, graphs.summary_graph(tokens, called[index]))) == found
        right = len(found & true)
        precision, recall = (right / len(found), right / len(true)) if right else (0, 0)
        f1 = 2 / (1 / precision + 1 / recall) if right else 0
        assert [field[index] for field in scores] == pytest.approx([precision, recall, f1, len(true)])


def test_lag_scores_pool_positions_and_keep_self_loops():
    called = [np.array([[1, 1], [1, 0], [0, 0]], bool), np.array([[0], [0]], bool)]
    truth = [np.array([[1, 0], [0, 0], [0, 0]], bool), np.array([[1], [0]], bool)]
    scores = graphs.lag_scores(called, truth)
    assert [field.tolist() for field in scores] == [[0.5, 0], [0.5, 0], [0.5, 0], [2, 0]]


def test_selects_the_best_threshold_and_the_top_of_its_parabola():
    results = [as_result([[0.5], [0.05], [0.005], [0.005], [0]])]
    truth = [np.array([[1], [1], [0], [0], [0]], bool)]
    selection = graphs.select_threshold([range(5)], results, truth, grid=(0.1, 1e-3, 1e-2))
    assert selection.curve == pytest.approx([2 / 3, 1, 2 / 3])
    assert selection[:3] == pytest.approx((1e-2, 1e-2, 1))
    assert graphs.select_threshold([range(5)], results, truth, grid=(1e-3, 1e-2, 0.2)).refined == pytest.approx(
        np.sqrt(1e-3 * 0.2)
    )
    assert graphs.select_threshold([range(5)], results, truth, grid=(1e-2, 0.1)).refined == 1e-2


def test_each_lag_gets_its_own_threshold():
    result = as_result([[0.5, 5e-4, 0.3], [0.05, 5e-5, 0], [0.5, 0, 0], [0, 0, 0]])
    truth = np.array([[1, 1, 0], [0, 0, 0], [1, 0, 0], [0, 0, 0]], bool)
    thresholds = graphs.select_lag_thresholds([result], [truth], grid=(1e-5, 1e-4, 1e-2, 0.1))
    assert thresholds.tolist() == [0.1, 1e-4, np.inf]
    np.testing.assert_array_equal(graphs.call_pairs(result, thresholds), truth)


def test_mismatched_input_is_refused():
    result, pairs = as_result(np.ones((3, 2))), np.zeros((3, 2), bool)
    with pytest.raises(ValueError, match="one per lag"):
        graphs.call_pairs(result, [0.1, 0.1, 0.1])
    with pytest.raises(ValueError, match="same sequences"):
        graphs.lag_scores([pairs], [pairs, pairs])
    with pytest.raises(ValueError, match="boolean"):
        graphs.sequence_scores([[0, 1, 2]], [pairs], [result.cmi])
    with pytest.raises(ValueError, match="NaN"):
        graphs.call_pairs(as_result(np.full((3, 2), np.nan)))


def test_an_evaluation_shows_the_deep_pairs_that_its_f1_misses():
    result = as_result([[1, 1, 0], [1, 0, 0], [1, 0, 0], [0, 0, 0]])
    evaluation = graphs.evaluate([range(4)], [result], [result.tested], 0.5)
    assert (evaluation.f1, evaluation.deep_recall) == pytest.approx((0.8, 1 / 3))
    assert evaluation.per_lag.recall.tolist() == [1, 0.5, 0]
