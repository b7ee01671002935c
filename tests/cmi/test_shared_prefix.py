"""The fast path against the simple one."""

import numpy as np
import pytest

from tiny_models import ESTIMATORS, KEY, assert_same_result, fast_model, random_tokens
from trace_jax.cmi import interventions
from trace_jax.cmi.engine import budget
from trace_jax.cmi.protocol import Rerun, with_shared_prefix


@pytest.mark.parametrize("intervention", ESTIMATORS)
@pytest.mark.parametrize(
    ("name", "length", "max_lag", "context"),
    [("decoder", 14, 4, 2), ("short window", 17, 5, 0), ("generator", 14, 4, 0), ("generator", 45, None, 3)],
)
def test_fast_and_simple_paths_agree(intervention, name, length, max_lag, context):
    model, params = fast_model(name)

    def plain(params, tokens):
        return model(params, tokens)

    assert with_shared_prefix(model) is model
    assert isinstance(with_shared_prefix(plain), Rerun)
    arguments = params, KEY, random_tokens(length, 11)
    options = {"max_lag": max_lag, "context": context, "num_particles": 3}
    fast, simple = (ESTIMATORS[intervention](one, *arguments, **options) for one in (model, plain))
    assert (np.asarray(fast.cmi)[:, :3].max(axis=0) > 1e-4).all()
    assert_same_result(fast, simple)


@pytest.mark.parametrize("chunk_tokens", [3, 50])
def test_the_chunk_size_changes_nothing(monkeypatch, chunk_tokens):
    arguments = *fast_model("generator"), KEY, random_tokens(15, 11)
    whole = ESTIMATORS["staircase"](*arguments, num_particles=5, max_lag=4)
    monkeypatch.setattr(budget, "scoring_chunk", lambda vocab_size: chunk_tokens)
    assert_same_result(whole, ESTIMATORS["staircase"](*arguments, num_particles=5, max_lag=4))


def test_bands_cover_each_cause_once_and_deeply_enough():
    for length, context, max_lag in np.random.default_rng(0).integers([30, 0, 1], [300, 20, 300], (200, 3)).tolist():
        causes = range(context, length - 1)
        depth = min(max_lag, len(causes))
        bands = interventions._bands(causes, depth)
        assert [cause for band, _ in bands for cause in band] == list(causes)
        assert all(band_depth == min(depth, length - 1 - band[0]) for band, band_depth in bands)
