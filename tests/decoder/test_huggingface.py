"""Llama folders written by the tests, against a NumPy reference, and against transformers where it is installed."""

import json

import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tiny_llama import BASE, write_llama
from tiny_models import random_tokens
from trace_jax.decoder.huggingface import is_huggingface_folder, load_huggingface, noise_without_special_tokens
from trace_jax.terminal.errors import TraceError

LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
WAVES = 100.0 ** -(np.arange(4) / 4)
# Wavelengths of 6.3, 19.9, 63 and 199: one below 32 / 4, one between, and two above 32.
BLEND = (32 * WAVES[1] / (2 * np.pi) - 1) / 3
LLAMA3_WAVES = WAVES * [1, BLEND + (1 - BLEND) / 8, 1 / 8, 1 / 8]
# Each has the config's changes, the rotary frequencies they mean, and how the weights are stored.
CASES = {
    "defaults": ({}, 10_000.0 ** -(np.arange(4) / 4), {}),
    "tied, grouped, sharded, bfloat16, old llama3 keys": (
        {"tie_word_embeddings": True, "num_key_value_heads": 1, "rope_theta": 100.0, "rope_scaling": LLAMA3},
        LLAMA3_WAVES,
        {"dtype": jnp.bfloat16, "shards": 3},
    ),
    "new llama3 keys": (
        {"tie_word_embeddings": True, "num_key_value_heads": 1, "rope_parameters": LLAMA3 | {"rope_theta": 100.0}},
        LLAMA3_WAVES,
        {"dtype": np.float16},
    ),
    "head_dim, linear": (
        {
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": 8,
            "rms_norm_eps": 0.1,
            "rope_theta": 100.0,
            "rope_scaling": {"type": "linear", "factor": 2.0},
        },
        WAVES / 2,
        {},
    ),
}
TOKENS = random_tokens(20, 13)


def reference_logits(config, weights, frequencies):
    """Llama from its stored names, with rotary positions as complex numbers."""
    turns = np.exp(1j * np.outer(np.arange(len(TOKENS)), frequencies))

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + config.get("rms_norm_eps", 1e-6)) * weights[name]

    def heads(x, name):
        split = (x @ weights[name].T).reshape(len(x), -1, 8).swapaxes(0, 1)
        return np.repeat(split, config["num_attention_heads"] // len(split), axis=0)

    x = weights["model.embed_tokens"][TOKENS]
    for layer in ("model.layers.0", "model.layers.1"):
        q, k, v = (heads(norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn.{name}_proj") for name in "qkv")
        q, k = ((part[..., :4] + 1j * part[..., 4:]) * turns for part in (q, k))
        scores = np.tril(np.exp((q @ k.conj().mT).real / np.sqrt(8)))
        x = x + np.hstack(scores @ v / scores.sum(-1, keepdims=True)) @ weights[f"{layer}.self_attn.o_proj"].T
        normed = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (normed @ weights[f"{layer}.mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[f"{layer}.mlp.down_proj"].T
    return norm(x, "model.norm") @ weights.get("lm_head", weights["model.embed_tokens"]).T


@pytest.mark.parametrize(("changes", "frequencies", "storage"), CASES.values(), ids=CASES)
def test_logits_match_the_reference(tmp_path, changes, frequencies, storage):
    config, weights = write_llama(tmp_path, changes, **storage)
    assert is_huggingface_folder(tmp_path)
    model, params = load_huggingface(tmp_path)
    np.testing.assert_allclose(model(params, TOKENS), reference_logits(config, weights, frequencies), atol=1e-4)


@pytest.mark.parametrize(("changes", "_", "storage"), CASES.values(), ids=CASES)
def test_logits_match_transformers_after_it_saved_the_folder_again(tmp_path, changes, _, storage):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    write_llama(tmp_path, changes, **storage)
    theirs = transformers.LlamaForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    theirs.save_pretrained(tmp_path / "again")
    expected = theirs(torch.tensor(TOKENS)[None]).logits[0].detach().numpy()
    model, params = load_huggingface(tmp_path / "again")
    np.testing.assert_allclose(model(params, TOKENS), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "bert"}, "model_type is 'bert'"),
        ({"hidden_act": "gelu"}, "hidden_act is 'gelu'"),
        ({"attention_bias": True}, "attention_bias"),
        ({"mlp_bias": True}, "mlp_bias"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"rope_scaling": {"type": "dynamic", "factor": 2}}, "rope_type is 'dynamic'"),
        ({"rope_parameters": {"rope_type": "yarn", "factor": 2}}, "rope_type is 'yarn'"),
        ({"rope_parameters": {"partial_rotary_factor": 0.5}}, "partial_rotary_factor"),
        ({"rope_scaling": {"type": "linear"}}, "lack 'factor'"),
        ({"hidden_size": "wide"}, "hidden_size must be a whole number"),
        ({"vocab_size": 14}, r"lm_head.weight has the shape \(13, 16\)"),
        ({"num_hidden_layers": 3}, "lack the tensor model.layers.2"),
        ({"num_hidden_layers": 1}, "model.layers.1.* has no place"),
    ],
)
def test_an_unsupported_setting_is_refused_by_name(tmp_path, changes, message):
    write_llama(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(BASE | changes))
    with pytest.raises(TraceError, match=message):
        load_huggingface(tmp_path)


def test_damaged_and_missing_files_are_named(tmp_path):
    assert not is_huggingface_folder(tmp_path)
    write_llama(tmp_path, shards=2)
    shard = tmp_path / "part-1.safetensors"
    damages = [
        (lambda: save_file({name: np.int8(x) for name, x in load_file(shard).items()}, shard), "dtype I8"),
        (lambda: shard.write_bytes(shard.read_bytes()[:-9]), "cannot be opened"),
        (shard.unlink, "part-1.safetensors"),
        ((tmp_path / "model.safetensors.index.json").unlink, "neither model.safetensors"),
        (lambda: (tmp_path / "config.json").write_text("[1"), "cannot be opened"),
    ]
    for damage, message in damages:
        damage()
        with pytest.raises(TraceError, match=message):
            load_huggingface(tmp_path)


def test_special_tokens_get_no_weight(tmp_path):
    write_llama(tmp_path, {"bos_token_id": 0, "eos_token_id": [2, 3], "pad_token_id": -1})
    added = {"5": {"special": True}, "6": {"special": False}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"added_tokens_decoder": added}))
    (tmp_path / "tokenizer.json").write_text(json.dumps({"added_tokens": [{"id": 7, "special": True}]}))
    assert np.flatnonzero(noise_without_special_tokens(tmp_path, also=[9]) == 0).tolist() == [0, 2, 3, 5, 7, 9]
    with pytest.raises(ValueError, match="also has the id 13"):
        noise_without_special_tokens(tmp_path, also=[13])
