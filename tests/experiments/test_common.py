import itertools

import jax
import numpy as np
import pytest

import replication_page
from common import script
from common.paper import Claim
from common.presets import PRESETS
from common.study import Study, WorldSpec


def test_every_purpose_and_seed_has_its_own_key():
    purposes = [
        "world",
        "training",
        *(f"{split}{use}" for split in ("validation", "test") for use in ("", " truth", " estimate")),
    ]
    studies = [Study(WorldSpec(seed=seed), PRESETS["smoke"]) for seed in (0, 1)]
    keys = [
        tuple(jax.random.key_data(study.key(name)).tolist()) for study, name in itertools.product(studies, purposes)
    ]
    assert len(set(keys)) == len(keys)


def test_other_settings_never_share_a_cache_entry():
    smoke = PRESETS["smoke"]
    studies = [
        Study(WorldSpec(), smoke),
        Study(WorldSpec(), smoke, exact=True),
        Study(WorldSpec(), smoke.for_side_study(recipe=smoke.recipe.shrunk(2))),
        *(Study(WorldSpec(**change), smoke) for change in ({"decay": 0.0}, {"redundancy": None}, {"horizon": 3})),
    ]
    assert len({study.model_folder for study in studies}) == len(studies)


def test_a_verdict_needs_every_seed_and_can_fail():
    claim = Claim("F1", {"1": [0.8, 0.9], "2": 0.8, "3": 0.8, "4": 0.8}, within="score")
    rows = claim.rows({"1": [0.78, 0.92], "2": [0.8, 0.84], "3": np.nan})
    assert [row[-1] for row in rows] == ["reproduced", "differs", "not run at this scale", "not run at this scale"]
    threshold = Claim("τ", 0.03, within="factor")
    assert [threshold.rows(value)[0][-1] for value in (0.021, 0.046)] == ["reproduced", "differs"]


def test_the_replication_page_shows_the_committed_results():
    page = (replication_page.DOCS / "replication.md").read_text(encoding="utf-8")
    assert "| reproduced |" in page
    assert replication_page.with_current_tables(page) == page


@pytest.mark.parametrize(
    ("options", "sizes"),
    [("", (1, 1800)), ("--table", (2, 3200)), ("--layers 2 --training-sequences 102400", (2, 3200))],
)
def test_only_a_run_with_no_switch_gets_the_light_recipe(options, sizes, tmp_path, monkeypatch):
    recipes = []

    def experiment(request):
        recipes.append(request.preset.recipe)
        return {}

    experiment.__module__ = script.__name__
    monkeypatch.setattr(script, "cache_compiled_programs", lambda: None)
    monkeypatch.setattr("sys.argv", ["experiment", "--out", str(tmp_path), *options.split()])
    script.run_script(experiment, "layers", "training_sequences", light=True, table="a switch")
    assert [(recipe.num_layers, recipe.plan.num_steps) for recipe in recipes] == [sizes]
