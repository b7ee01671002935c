import json

import numpy as np
import pytest
from scipy.stats import entropy

import trace_jax as tj
from trace_jax.models.order import rare_types


def test_rare_types_share_an_id_but_one_with_an_edge_keeps_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(rare_types, "MAX_TABLE_TYPES", 100)
    rng = np.random.default_rng(0)
    events = np.where(rng.random((200, 16)) < 0.5, rng.integers(4, size=(200, 16)), rng.integers(10, 400, (200, 16)))
    events[:20, 5:7] = 8, 9
    path = tmp_path / "log.txt"
    np.savetxt(path, events, "%d")

    run = tj.discover(path, tmp_path / "run")
    assert sum((edge.cause, edge.effect) == ("8", "9") for edge in run.edges) == 20
    scored = run.log.events[np.append(run.pairs.cause, run.pairs.effect)]
    assert {run.log.event_names[kind] for kind in scored} == {"0", "1", "2", "3", "8", "9"}

    folder = tmp_path / "run" / "model"
    description = json.loads((folder / "model.json").read_text())
    assert [description["fit"]["event_names"][kind] for kind in description["own_types"]] == list("012389")
    assert tj.load_pretrained(folder)[0].vocab_size == 7
    assert tj.discover(path, model=folder).edges == run.edges


def test_the_shared_loss_is_the_entropy_that_sharing_takes_away(tmp_path):
    events = np.random.default_rng(0).zipf(1.5, 500).clip(max=30) - 1
    np.savetxt(tmp_path / "log.txt", events.reshape(10, -1), "%d")
    log = tj.read_log(tmp_path / "log.txt")
    own = rare_types.OwnTypes(np.array([0, 3, 4]))
    narrow = entropy(np.bincount(own.ids(len(log.event_names))[log.events]))
    assert narrow + own.shared_loss(log) == pytest.approx(entropy(np.bincount(log.events)))
