import dataclasses

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import fast_model, random_tokens
from trace_jax.decoder import attention


def llama_in_numpy(decoder, params, tokens):
    """One token and one head at a time, with rotary positions as complex numbers."""
    trunk, head_width = jax.device_get(params["trunk"]), decoder.width // decoder.num_heads
    half = head_width // 2

    def norm(x, layer):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + decoder.norm_epsilon) * layer["scale"]

    def rotated(x):
        angles = np.outer(np.arange(len(x)), decoder.rope_base ** (-np.arange(half) / half))
        return (x[..., :half] + 1j * x[..., half:]) * np.exp(1j * angles)[:, None]

    x = trunk["embed"]["embedding"][tokens].astype(float)
    for layer in (trunk[f"layer_{index}"] for index in range(decoder.num_layers)):
        normed = norm(x, layer["attention_norm"])
        q, k, v = (
            (normed @ layer[name]["kernel"]).reshape(len(x), -1, head_width) for name in ("query", "key", "value")
        )
        mixed = np.zeros_like(q)
        for t, head in np.ndindex(q.shape[:2]):
            seen, group = slice(max(0, t + 1 - decoder.window), t + 1), head * decoder.num_kv_heads // decoder.num_heads
            weights = np.exp((rotated(k)[seen, group].conj() @ rotated(q)[t, head]).real / np.sqrt(head_width))
            mixed[t, head] = weights @ v[seen, group] / weights.sum()
        x = x + mixed.reshape(x.shape) @ layer["attention_out"]["kernel"]
        gate, up = (norm(x, layer["mlp_norm"]) @ layer[name]["kernel"] for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ layer["down"]["kernel"]
    return norm(x, trunk["norm"]) @ np.asarray(params["head"])


@pytest.mark.parametrize(("name", "length"), [("decoder", 12), ("short window", 5), ("short window", 70)])
def test_matches_a_plain_llama(name, length):
    decoder, params = fast_model(name)
    tokens = random_tokens(length, 11)
    np.testing.assert_allclose(decoder(params, tokens), llama_in_numpy(decoder, params, tokens), atol=2e-4)


def test_a_window_longer_than_a_block_changes_nothing(monkeypatch):
    monkeypatch.setattr(attention, "LONGEST_BLOCK", 2)
    decoder, params = fast_model("decoder")
    decoder, tokens = dataclasses.replace(decoder, window=5, num_layers=1), random_tokens(13, 11)
    np.testing.assert_allclose(decoder(params, tokens), llama_in_numpy(decoder, params, tokens), atol=2e-4)


def test_bfloat16_gives_close_float32_logits():
    decoder, params = fast_model("decoder")
    tokens = random_tokens(12, 11)
    rounded = dataclasses.replace(decoder, precision="bfloat16")(params, tokens)
    assert rounded.dtype == np.float32
    assert 1e-4 < np.abs(rounded - decoder(params, tokens)).max() < 0.1


@pytest.mark.parametrize(("name", "reach"), [("decoder", 12), ("short window", 5)])
def test_a_token_changes_no_earlier_logit_and_none_beyond_the_windows(name, reach):
    decoder, params = fast_model(name)
    tokens = random_tokens(12, 11)
    for position in range(12):
        changed = tokens.copy()
        changed[position] = (tokens[position] + 1) % 11
        moved = np.any(decoder(params, tokens) != decoder(params, changed), axis=1)
        assert np.flatnonzero(moved).tolist() == list(range(position, min(12, position + reach)))


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"width": 30}, "multiple of twice"),
        ({"num_kv_heads": 3}, "num_kv_heads"),
        ({"window": 0}, "window"),
        ({"head_width": 3}, "even"),
        ({"precision": "half"}, "precision"),
    ],
)
def test_impossible_sizes_are_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        tj.Decoder(10, **sizes)
