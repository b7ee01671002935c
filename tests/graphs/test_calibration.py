import numpy as np
import pytest

from trace_jax import CMIResult, graphs

READINGS = graphs.Readings(
    cmi=np.array([0.006, 0.008, 0.04, 1e-4, 1e-5, 2.0]),
    true_kl=np.array([0.06, 0.08, 0.02, 1.0, 0.0, 2.0]),
    lag=np.array([1, 1, 1, 2, 3, 1]),
)


def test_pooling_pairs_each_tested_cell_with_its_truth():
    cmi = np.array([[1.0, 2.0], [3.0, 0.0], [0.0, 0.0]])
    truth = np.array([[0.1], [0.3], [0.0]])
    readings = graphs.pool_readings(
        [CMIResult(cmi, cmi > 0, cmi, cmi)] * 2, [CMIResult(truth, truth > 0, truth, truth)] * 2
    )
    assert [field.tolist() for field in readings] == [[1, 2, 3] * 2, [0.1, 0, 0.3] * 2, [1, 2, 1] * 2]


def test_levels_and_the_anchor():
    assert graphs.reading_level(READINGS) == pytest.approx(-1)
    assert graphs.reading_level(READINGS, 2, (0.05, np.inf)) == pytest.approx(-4)
    assert np.isnan(graphs.reading_level(READINGS, 3))
    assert graphs.anchored_threshold(READINGS) == pytest.approx(0.0025)


def test_the_straddle_and_the_floor():
    missed, false = graphs.straddle(READINGS, 0.03)
    assert (missed.num_pairs, missed.median_kl, false.num_pairs, false.median_kl) == (3, 0.08, 1, 0.02)
    assert missed.lag_shares == pytest.approx([2 / 3, 1 / 3, 0])
    assert graphs.null_median(READINGS) == pytest.approx(0.020005)


def test_the_floor_is_where_false_calls_match_the_true_pairs_whatever_lies_below():
    for far_pairs in (0, 1000):
        cmi = np.array([9, 9, 0.4, 0.3, 0.2, 0.1] + [1e-9] * far_pairs)
        assert graphs.noise_floor(graphs.Readings(cmi, 1.0 * (cmi == 9), np.ones(len(cmi), int))) == 0.2
    assert graphs.noise_floor(READINGS) == 0


def test_recommended_particles_rise_toward_the_floor():
    thresholds = 1.72e-5, 1.72e-4, 1e-3, 1e-2, 3e-2
    assert [graphs.recommend_particles(tau, 3e-5) for tau in thresholds] == [512, 512, 128, 8, 2]
    assert graphs.recommend_particles(0.05, 0.0) == 2
    with pytest.raises(ValueError, match="floor"):
        graphs.recommend_particles(0.05, np.nan)
