"""Planted changes in simulated traces and alarms, and no change between two draws of one system."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import trace_jax as tj
from trace_jax import cli


def traces(seed, slow_share=0.0, first=0):
    """A gateway calls one service and then another. The way back from the first may be slow."""
    rng, rows = np.random.default_rng(seed), []
    for trace in range(40):
        steps = rng.lognormal(0, 0.4, 5) * [1, 5, 2000 if trace < 40 * slow_share else 3, 4, 1]
        a, b, c, d, e = (first := first + 10_000) + np.cumsum(steps)
        rows += [(trace, "gateway", first, e), (trace, "=food", a, b), (trace, "<db>", c, d)]
    return pd.DataFrame(rows, columns=["case", "event", "start", "end"])


@pytest.mark.parametrize("slow_share", [1, 0.5])
def test_the_slow_step_of_a_trace_is_the_only_change(slow_share):
    found = tj.diff(traces(0), traces(1, slow_share), time_column="start", time_unit="ms")
    [change] = found.changes
    assert (*change[:3], change.measured) == ("=food", "<db>", "slower", "end to start")
    assert 2 < change.before < 4 and 1000 < change.after < 3000
    assert {int(each.sequence) < 40 * slow_share for each in found.surprising} == {True}
    assert tj.diff(traces(1, slow_share), traces(0)).changes[0].change == "faster"


def test_draws_of_one_system_show_no_change():
    assert [tj.diff(traces(seed), traces(100 + seed)).changes for seed in range(20)] == [[]] * 20


def alarms(seed, rules):
    rng = np.random.default_rng(seed)
    rows = [(rng.integers(4), name, rng.uniform(0, 2e6)) for name in "aceg" * 400 + "bdfh" * 20]
    for (cause, effect), (chance, delay) in rules.items():
        fired = [row for row in rows if row[1] == cause and rng.random() < chance]
        rows += [(device, effect, time + delay * rng.uniform(0.5, 1.5)) for device, _, time in fired]
    return pd.DataFrame(rows, columns=["device id", "event", "time"]).round()


def test_each_kind_of_change_in_the_edges_of_alarms():
    before = {"ab": (0.8, 10), "cd": (0.8, 10), "ef": (0.25, 10)}
    after = {"ab": (0.8, 100), "ef": (0.9, 10), "gh": (0.8, 10)}
    found = {change[:3] for change in tj.diff(alarms(0, before), alarms(1, after)).changes}
    assert found == {("a", "b", "slower"), ("c", "d", "missing"), ("e", "f", "stronger"), ("g", "h", "new")}
    assert tj.diff(alarms(0, after), alarms(1, after)).changes == []


def test_the_command_writes_names_as_text_and_leaves_other_work_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("trace_jax.storage.cache.cache_compiled_programs", lambda: None)
    monkeypatch.chdir(tmp_path)
    traces(0).to_csv("before.csv", index=False), traces(1, 1).to_csv("after.csv", index=False)
    result = CliRunner().invoke(cli.app, ["diff", "before.csv", "after.csv", "--out", "out", "--json"])
    assert json.loads(result.output)["changes"][0]["cause"] == "=food"
    header, row = csv.reader((tmp_path / "out" / "changes.csv").read_text(encoding="utf-8").splitlines())
    assert (header[:6], row[0]) == (["cause", "effect", "change", "before", "after", "score"], "'=food")
    assert "=food → &lt;db&gt;" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "other work" in CliRunner().invoke(cli.app, ["diff", "after.csv", "before.csv", "--out", "out"]).output


def test_logs_that_cannot_be_compared_are_refused():
    with pytest.raises(ValueError, match="only one has times"):
        tj.diff(traces(0), traces(0)[["case", "event"]])
    with pytest.raises(ValueError, match="share no event type"):
        tj.diff(traces(0), traces(0).assign(event="x"))


def test_the_public_faults_name_their_service_first(public_logs):
    from incidents import fault_ranks

    assert set(fault_ranks(public_logs / "spans").values()) == {1}
