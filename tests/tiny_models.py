"""Models small enough to check by brute force."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import trace_jax as tj

ESTIMATORS = {"staircase": tj.staircase_cmi, "atomic": tj.atomic_cmi}
KEY = jax.random.key(7)


def random_tokens(length, vocab_size, seed=0):
    return np.random.default_rng(seed).integers(vocab_size, size=length).astype(np.int32)


def recurrent(params, tokens):
    """A plain causal function in which every earlier event matters."""

    def step(state, token):
        state = jnp.tanh(params["embed"][token] + state @ params["recur"])
        return state, state @ params["out"]

    return jax.lax.scan(step, 0 * params["embed"][tokens[0]], tokens)[1]


def recurrent_params(vocab_size, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {"embed": (vocab_size, 4), "recur": (4, 4), "out": (4, vocab_size)}
    return {name: jnp.asarray(0.7 * rng.normal(size=shape), jnp.float32) for name, shape in shapes.items()}


def recurrent_probability(params, history, event):
    """The same model in NumPy and float64."""
    embed, recur, out = (np.asarray(params[name], np.float64) for name in ("embed", "recur", "out"))
    state = np.zeros(4)
    for token in history:
        state = np.tanh(embed[token] + state @ recur)
    weights = np.exp(state @ out)
    return weights[event] / weights.sum()


def repeats(strength, tokens):
    """Each of 5 events raises its own logit for the next step."""
    return strength * jax.nn.one_hot(tokens, 5)


@functools.cache
def fast_model(name):
    """A shared-prefix model of 11 event types, and its params."""
    if name == "generator":
        return tj.synthetic.generator, tj.synthetic.make_world(KEY, 11, horizon=3, sparsity=0.3, decay=0.2, scale=1.0)
    window = {"decoder": 64, "short window": 3}[name]
    decoder = tj.Decoder(11, width=16, num_layers=2, num_heads=4, num_kv_heads=2, mlp_width=24, window=window)
    return decoder, decoder.init(KEY)


def assert_same_result(one, other):
    np.testing.assert_array_equal(one.tested, other.tested)
    np.testing.assert_allclose(one.cmi, other.cmi, rtol=1e-3, atol=2e-6, equal_nan=False)
    np.testing.assert_allclose(one.std_error, other.std_error, rtol=1e-2, atol=2e-6, equal_nan=False)
    clear = np.asarray(one.cmi) > 1e-5
    np.testing.assert_array_equal(np.asarray(one.sign)[clear], np.asarray(other.sign)[clear])
