import json
import shutil
from pathlib import Path

import chex
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, fast_model

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def saved(tmp_path):
    tj.save_pretrained(tmp_path / "model", *fast_model("decoder"))
    return tmp_path / "model"


def test_a_moved_model_opens_from_a_relative_path_and_scores_on_all_devices(saved, monkeypatch):
    monkeypatch.chdir(saved.parent)
    saved.rename("moved")
    decoder, params = tj.load_pretrained("moved")
    assert decoder == fast_model("decoder")[0]
    chex.assert_trees_all_equal(params, fast_model("decoder")[1])
    assert tj.score_sequences(decoder, params, KEY, [[1, 2, 3]])[0].cmi.max() > 0


def test_a_model_of_format_1_still_opens():
    decoder, params = tj.load_pretrained(STORED / "format_1")
    stored = json.loads((STORED / "format_1_logits.json").read_text())
    np.testing.assert_allclose(decoder(params, np.array(stored["tokens"])), stored["logits"], atol=1e-4)


def test_never_overwrites(saved):
    with pytest.raises(ValueError, match="already holds files"):
        tj.save_pretrained(saved, *fast_model("short window"))
    assert tj.load_pretrained(saved)[0].window == 64


def test_a_missing_checkpoint_is_named(saved):
    with pytest.raises(FileNotFoundError, match="elsewhere does not exist"):
        tj.load_pretrained(saved.parent / "elsewhere")
    shutil.rmtree(saved / "params")
    with pytest.raises(FileNotFoundError, match="params does not exist"):
        tj.load_pretrained(saved)


def test_a_damaged_checkpoint_is_named(saved):
    for file in (saved / "params").rglob("d/*"):
        file.write_bytes(b"damaged")
    with pytest.raises(ValueError, match="cannot be opened"):
        tj.load_pretrained(saved)


def test_sizes_that_do_not_match_the_parameters_are_named(saved):
    description = saved / "model.json"
    description.write_text(description.read_text().replace('"vocab_size": 11', '"vocab_size": 12'))
    with pytest.raises(ValueError, match="cannot be opened"):
        tj.load_pretrained(saved)


def test_a_newer_format_is_named(saved):
    (saved / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(ValueError, match="needs a newer trace-jax"):
        tj.load_pretrained(saved)
