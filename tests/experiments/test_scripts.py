"""Every script at the smoke preset, as a user runs it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from common import paper

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def run(script, out, *options, cache=None):
    command = [sys.executable, EXPERIMENTS / f"{script}.py", "--preset", "smoke", "--out", out, *options]
    environment = os.environ | ({"TRACE_JAX_CACHE": str(cache)} if cache else {})
    process = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert process.returncode == 0, process.stderr
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    del results["seconds"]
    return results, process


def test_the_headline_repeats_itself_from_an_empty_cache(tmp_path):
    results, process = run("replicate", tmp_path / "first")
    assert results["test_f1"] > results["lag_one_baseline_f1"]
    assert results["threshold"] in results["grid"]
    assert "Recall per lag" in process.stdout
    assert (tmp_path / "first" / "f1_against_threshold.png").stat().st_size > 10_000

    again, process = run("replicate", tmp_path / "second", cache=tmp_path / "empty")
    assert "training" in process.stderr
    assert again == results


def test_the_sweep_goes_on_from_its_finished_worlds(tmp_path):
    run("replicate", tmp_path / "headline")
    results, process = run("vocab_sweep", tmp_path / "first")
    assert "min on this machine" in process.stdout.splitlines()[0]
    assert "V = 100, seed 0: training" not in process.stderr
    assert [world["vocab_size"] for world in results["worlds"]] == [100, 500]
    assert results["exponent"] < 0

    again, process = run("vocab_sweep", tmp_path / "second")
    assert "training" not in process.stderr
    assert "scoring" not in process.stderr
    assert again == results


@pytest.mark.parametrize(
    ("result", "script", "options"),
    [
        ("table_1", "replicate", ["--table"]),
        ("vocab_sweep", "vocab_sweep", ["--extended"]),
        ("calibration", "calibration", []),
        ("lag_recall", "lag_recall", []),
        ("high_redundancy", "high_redundancy", ["--model", "exact"]),
        ("decay_sweep", "decay_sweep", []),
        ("particle_sweep", "particle_sweep", ["--model", "exact"]),
    ],
)
def test_each_script_answers_its_claims(tmp_path, result, script, options):
    results, process = run(script, tmp_path, *options)
    assert set(paper.claims(result)) <= set(results["claims"])
    assert all(claim.text in process.stdout for claim in paper.claims(result).values())
    assert list(tmp_path.glob("*.png"))
    if "exact" in options:
        assert "training" not in process.stderr


def test_a_users_own_sweep_shows_the_paper_only_where_it_applies(tmp_path):
    model = "--width", "16", "--training-sequences", "960", "--particles", "3"
    results, process = run(
        "vocab_sweep", tmp_path / "own", "--vocab-sizes", "30", "--horizon", "2", "--decay", "0", *model
    )
    (world,), recipe = results["worlds"], results["preset"]["recipe"]
    assert (world["vocab_size"], world["decay"], len(world["recall_per_lag"])) == (30, 0, 2)
    assert (recipe["width"], recipe["num_sequences"], recipe["plan"]["num_steps"]) == (16, 960, 30)
    assert "N = 3" in process.stdout and "paper" not in process.stdout

    _, process = run("vocab_sweep", tmp_path / "mixed", "--vocab-sizes", "100", "30", "--model", "exact")
    assert re.findall(r"^ +(\S+)", process.stdout, re.MULTILINE)[-3:] == [
        "30",
        "100",
        "paper",
    ]
    assert "the paper has -0.552" not in process.stdout


def test_a_size_out_of_range_is_refused_before_any_work(tmp_path):
    with pytest.raises(AssertionError, match="--width: must be a multiple of 8"):
        run("vocab_sweep", tmp_path, "--width", "20")
    assert not list(tmp_path.iterdir())


def test_another_commands_results_are_left_alone(tmp_path):
    run("replicate", tmp_path, "--model", "exact")
    before = (tmp_path / "results.json").read_bytes()
    with pytest.raises(AssertionError, match="already holds other work"):
        run("replicate", tmp_path)
    assert (tmp_path / "results.json").read_bytes() == before


def test_the_comparison_ranks_the_methods_on_simulated_alarms(tmp_path):
    results, _ = run("compare", tmp_path, "--alarms")
    found = {row["method"]: row["seeds"][0] for row in results["alarms"] if "flapping" in row["data"]}
    ours, hawkes, counts = (found[name] for name in ("trace-jax", "Hawkes", "next-event counts"))
    assert ours["right"] / ours["called"] > 0.95 > hawkes["right"] / hawkes["called"]
    assert min(ours["F1"], hawkes["F1"]) > counts["F1"]


def test_the_comparison_finds_a_habits_rules_and_draws_the_calibration(tmp_path):
    results, _ = run("compare", tmp_path, "--habits")
    with_rules, without = (row["seeds"][0] for row in results["habits"])
    assert with_rules["found"] == with_rules["true"] > 0
    assert without["found"] == without["false"] == 0
    assert list(tmp_path.rglob("calibration.png"))


def test_the_fit_control_orders_its_models_by_fit(tmp_path):
    results, _ = run("fit_control", tmp_path)
    exact, decoder, overfitted = (float(row[results["header"].index("ε̂")]) for row in results["rows"][:3])
    assert 0 == exact < decoder < overfitted
