import functools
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


def test_a_flipped_bit_or_a_missing_file_is_named(saved):
    rng = np.random.default_rng(0)
    for path in [path for path in saved.glob("params/*/**/*") if path.is_file()]:
        whole = path.read_bytes()
        flipped = bytearray(whole)
        flipped[rng.integers(len(whole))] ^= 1 << rng.integers(8)
        for damage in (functools.partial(path.write_bytes, flipped), path.unlink):
            damage()
            with pytest.raises(ValueError, match=f"{path.relative_to(saved)} is missing, damaged or changed"):
                tj.load_pretrained(saved)
        path.write_bytes(whole)
    assert whole


def test_a_changed_description_is_named_but_other_line_ends_and_added_files_are_not(saved):
    description = saved / "model.json"
    description.write_bytes(description.read_bytes().replace(b"\n", b"\r\n"))
    (saved / "params" / ".DS_Store").write_text("a file manager's")
    assert tj.load_pretrained(saved)[0].window == 64
    description.write_text(description.read_text().replace('"window": 64', '"window": 65'))
    with pytest.raises(ValueError, match=r"model\.json is missing, damaged or changed"):
        tj.load_pretrained(saved)


def test_sizes_that_do_not_match_the_parameters_are_named(tmp_path):
    description = shutil.copytree(STORED / "format_1", tmp_path / "model") / "model.json"
    content = json.loads(description.read_text())
    content["decoder"]["vocab_size"] += 1
    description.write_text(json.dumps(content))
    with pytest.raises(ValueError, match="cannot be opened"):
        tj.load_pretrained(description.parent)


@pytest.mark.parametrize("name", ["plant [2024] *", "a\\b", "gs:", "x.__lock"])
def test_a_path_is_only_a_path_and_stays_out_of_the_files(tmp_path, name, caplog):
    tj.save_pretrained(tmp_path / name / "model", *fast_model("decoder"))
    chex.assert_trees_all_equal(tj.load_pretrained(tmp_path / name / "model")[1], fast_model("decoder")[1])
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert not any(b"trace-jax-" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not caplog.records


def test_a_newer_format_is_named(saved):
    (saved / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(ValueError, match="needs a newer trace-jax"):
        tj.load_pretrained(saved)
