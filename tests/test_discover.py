import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import trace_jax as tj
from trace_jax import cli


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr(cli, "cache_compiled_programs", lambda: None)
    return lambda *arguments: CliRunner().invoke(cli.app, ["discover", *map(str, arguments)])


def write_log(path, sequences):
    rows = (f"{case},{event}\n" for case, events in enumerate(sequences) for event in events)
    path.write_text("case,event\n" + "".join(rows))
    return path


def read_edges(run):
    with (run / "edges.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_finds_a_planted_rule_and_repeats_itself(tmp_path, command):
    rng = np.random.default_rng(0)
    events = rng.choice(["spark", "fire", "a", "b", "c", "d", "e"], (2000, 10))
    for position in range(2, 10):
        events[(events[:, position - 2] == "spark") & (rng.random(2000) < 0.8), position] = "fire"
    arguments = write_log(tmp_path / "log.csv", events), "--out", tmp_path / "run", "--max-lag", 3
    assert command(*arguments).exit_code == 0

    promoting = [edge for edge in read_edges(tmp_path / "run") if edge["direction"] == "promotes"]
    found = {(int(edge["sequence"]), int(edge["cause_position"]), int(edge["lag"])) for edge in promoting}
    fired = (events[:, :-2] == "spark") & (events[:, 2:] == "fire")
    planted = {(case, position, 2) for case, position in np.argwhere(fired).tolist()}
    assert len(found & planted) >= 0.95 * len(planted)
    assert len(found & planted) >= 0.9 * len(found)

    first = (tmp_path / "run" / "edges.csv").read_bytes()
    assert command(*arguments).exit_code == 0
    assert (tmp_path / "run" / "edges.csv").read_bytes() == first


def test_independent_events_give_no_edges(tmp_path):
    events = np.random.default_rng(0).integers(7, size=(60, 10))
    run = tj.discover(write_log(tmp_path / "log.csv", events))
    assert (run.edges, run.summary["fit"]["learned"]) == ([], False)


def test_finds_the_sepsis_intake_steps(public_logs, tmp_path, command):
    columns = "--sequence-column", "Case ID", "--event-column", "Activity", "--time-column", "Complete Timestamp"
    assert command(public_logs / "sepsis" / "events.csv", *columns, "--out", tmp_path).exit_code == 0
    promoting = [edge for edge in read_edges(tmp_path) if edge["direction"] == "promotes"]
    for step in [("ER Registration", "ER Triage"), ("ER Triage", "ER Sepsis Triage")]:
        cases = {edge["sequence"] for edge in promoting if (edge["cause"], edge["effect"]) == step}
        assert len(cases) > 0.9 * 1050
        assert "NA" in cases


def test_a_log_with_no_pair_gives_an_empty_result(tmp_path, command):
    result = command(write_log(tmp_path / "log.csv", ["a", "b"]), "--out", tmp_path / "run")
    assert "no pair to test" in result.output
    assert read_edges(tmp_path / "run") == []
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["num_edges"] == 0


def test_other_work_in_the_out_folder_is_left_alone(tmp_path, command):
    assert command(write_log(tmp_path / "log.csv", ["a", "b"]), "--out", tmp_path / "run").exit_code == 0
    other_log = write_log(tmp_path / "other.csv", ["a", "c"])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for out in (tmp_path / "run", tmp_path, other_log):
        assert "already holds other work" in command(other_log, "--out", out).output
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.csv"], "no log file at nowhere.csv"),
        (["log.csv", "--time-column", "when"], "no column 'when'"),
        (["log.csv", "--max-lag", "500"], "max_lag can be at most"),
        (["log.csv"], "too small"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(tmp_path, monkeypatch, command, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.csv", ["abc"])
    result = command(*arguments, "--out", "run")
    assert (result.exit_code, type(result.exception)) == (1, SystemExit)
    assert message in result.stderr


def test_help_loads_no_jax():
    code = "import sys, trace_jax.cli; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
