"""GPT-2 and the Hugging Face hub."""

import json

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

import trace_jax as tj
from tiny_models import KEY, random_tokens

CONFIG = {"model_type": "gpt2", "vocab_size": 13, "n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 12}
LAYERS = {"attn.c_attn": (8, 24), "attn.c_proj": (8, 8), "mlp.c_fc": (8, 32), "mlp.c_proj": (32, 8)}
TOKENS = random_tokens(12, 13)


@pytest.fixture
def weights(tmp_path):
    shapes = {f"h.0.{name}": shape for name, shape in LAYERS.items()} | dict.fromkeys(
        ["h.0.ln_1", "h.0.ln_2", "ln_f"], (8,)
    )
    shapes = {f"{name}.weight": shape for name, shape in shapes.items()} | {
        f"{name}.bias": shape[-1:] for name, shape in shapes.items()
    }
    shapes |= {"wte.weight": (13, 8), "wpe.weight": (12, 8)}
    rng = np.random.default_rng(0)
    weights = {name: np.float32(0.5 * rng.normal(size=shape)) for name, shape in shapes.items()}
    save_file({f"transformer.{name}": tensor for name, tensor in weights.items()}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    return weights


def reference_logits(weights):
    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(x, name):
        return x @ weights[f"h.0.{name}.weight"] + weights[f"h.0.{name}.bias"]

    x = weights["wte.weight"][TOKENS] + weights["wpe.weight"]
    q, k, v = linear(norm(x, "h.0.ln_1"), "attn.c_attn").reshape(12, 3, 2, 4).transpose(1, 2, 0, 3)
    scores = np.tril(np.exp(q @ k.mT / 2))
    x = x + linear(np.hstack(scores @ v / scores.sum(-1, keepdims=True)), "attn.c_proj")
    up = linear(norm(x, "h.0.ln_2"), "mlp.c_fc")
    x = x + linear(up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3))), "mlp.c_proj")
    return norm(x, "ln_f") @ weights["wte.weight"].T


def test_logits_match_the_reference_on_the_fast_path_and_after_saving(tmp_path, weights):
    model, params = tj.load_pretrained(tmp_path)
    tj.check_model(model, params, TOKENS)
    tj.save_pretrained(tmp_path / "again", model, params)
    model, params = tj.load_pretrained(tmp_path / "again")
    np.testing.assert_allclose(model(params, TOKENS), reference_logits(weights), atol=1e-4)
    assert tj.score_sequences(model, params, KEY, [TOKENS], threshold=0.05)[0].cmi.max() > 0
    with pytest.raises(ValueError, match="up to 12 tokens"):
        tj.atomic_cmi(model, params, KEY, np.tile(TOKENS, 2))


def test_only_a_hub_name_goes_to_the_hub(tmp_path, weights, monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, **_: asked.append(name) or tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    for mistyped in ("modle", "models/mine", "./owner/name", "a/b/c", tmp_path / "owner" / "name"):
        with pytest.raises(tj.TraceError):
            tj.load_pretrained(mistyped)
    (tmp_path / "log.csv").write_text("case,event\n" + "a,1\na,2\n" * 9)
    with pytest.raises(tj.TraceError):
        tj.discover("log.csv", model="owner/name")
    assert not asked
    assert tj.load_pretrained("owner/name")[0].vocab_size == 13
    assert set(asked) == {"owner/name"}


def test_distilgpt2_matches_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model, params = tj.load_pretrained("distilbert/distilgpt2")
    theirs = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2", dtype=torch.float32)
    tokens = random_tokens(24, model.vocab_size)
    expected = theirs(torch.tensor(tokens)[None]).logits[0].detach().numpy()
    np.testing.assert_allclose(model(params, tokens), expected, atol=1e-3)
