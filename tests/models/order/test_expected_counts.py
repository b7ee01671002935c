import jax.numpy as jnp
import numpy as np

from tiny_models import KEY, random_tokens, recurrent, recurrent_params, recurrent_probability
from trace_jax.cmi.protocol import Rerun
from trace_jax.models.order.expected_counts import expected_counts


def test_the_sums_against_brute_force():
    """With two types, the other type is the only replacement."""
    params, tokens, watched = recurrent_params(2), random_tokens((5, 7), 2), np.array([[0, 1], [1, 0]], np.int32)
    weights = np.random.default_rng(0).integers(3, size=(5, 6)).astype(np.float32)
    sums = np.zeros((2, 2, 3, 2))
    for row, last in np.argwhere(weights):
        for cause in range(max(last - 2, 0), last + 1):
            history, kind = tokens[row, : last + 1], tokens[row, cause]
            for side, events in enumerate((history, jnp.array(history).at[cause].set(1 - kind).tolist())):
                sums[side, kind, last - cause] += [
                    weights[row, last] * recurrent_probability(params, events, e) for e in watched[kind]
                ]
    computed = expected_counts(Rerun(recurrent), params, KEY, tokens, weights, watched, 3)
    np.testing.assert_allclose(computed, sums, rtol=1e-4)
