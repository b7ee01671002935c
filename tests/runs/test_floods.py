import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from made_runs import AWKWARD_NAMES, alarm_run, flood_run, make_log, make_pairs, make_run
from trace_jax.runs.alarms.timed_alarms import TimedAlarms
from trace_jax.runs.floods import find_floods
from trace_jax.runs.suppression import suppression_rules
from trace_jax.synthetic.floods import simulate_floods
from trace_jax.terminal.errors import InputError

STORED = Path(__file__).parent / "stored"
QUIET = [("far", "door", 7200.0 * hour) for hour in range(100)]


def burst(count, start=100_000, gap=30, device="pump"):
    return [(device, f"alarm {index}", start + gap * index) for index in range(count)]


def windows(rows, **options):
    return [flood[:3] for flood in find_floods(alarm_run(rows), **options).floods]


def test_a_quiet_log_has_the_limit_of_isa_18_2():
    assert windows(QUIET + burst(11)) == [(100_000, 100_300, 11)]
    assert windows(QUIET + burst(10)) == windows(QUIET + burst(11, gap=61)) == []
    assert windows(burst(11)) == [(100_000, 100_300, 11)]


def test_one_chattering_alarm_is_no_flood():
    assert windows(QUIET + [("pump", "low", 100_000 + 5 * index) for index in range(300)]) == []


def test_the_user_can_set_the_limit():
    assert windows(QUIET + burst(4), window=100, limit=3) == [(100_000, 100_090, 4)]
    assert windows(QUIET + burst(4), window=80, limit=3) == []
    for wrong in ({"window": 0}, {"limit": float("nan")}):
        with pytest.raises(InputError, match="above 0"):
            windows(QUIET, **wrong)


@pytest.mark.parametrize("rate", [0.5, 8, 200])
@pytest.mark.parametrize("wild", [[], [("0", "0", 1.7e9)]])
def test_the_limit_follows_the_normal_rate(rate, wild):
    rng = np.random.default_rng(0)
    span = 6000 * 600 / rate
    rows = [(str(rng.integers(50)), str(rng.integers(50)), time) for time in rng.uniform(0, span, 6000)] + wild
    assert windows(rows) == []
    [(start, end, _)] = windows(rows + burst(60, start=span / 2, gap=0.2))
    assert start <= span / 2 + 0.2 and span / 2 + 11 < end < start + 900


@pytest.mark.parametrize(("unit", "origin", "scale"), [("ms", "0", 1000), (None, "1700000000000000", 1e6)])
def test_ten_minutes_are_ten_minutes_in_any_unit(unit, origin, scale):
    run = alarm_run([(*row[:2], row[2] * scale) for row in QUIET + burst(11)], time_unit=unit, time_origin=origin)
    assert [flood.start for flood in find_floods(run).floods] == [int(origin) + 100_000 * scale]


@pytest.mark.parametrize("options", [{}, {"contagion": 0.2, "num_root_types": 12}])
def test_planted_floods_are_found_with_their_roots(options):
    made = simulate_floods(np.random.default_rng(0), **options)
    floods = find_floods(flood_run(made)).floods
    roots = np.flatnonzero((made.floods >= 0) & (made.depths == 0))
    planted = {(f"{made.devices[root]:03}", str(made.types[root]), made.times[root]) for root in roots}
    assert len(floods) == 40
    assert len(planted & {flood.roots[0][:3] for flood in floods}) >= 36
    assert all(flood.num_events == ((flood.start <= made.times) & (made.times <= flood.end)).sum() for flood in floods)


def test_a_called_pair_leads_to_a_root_before_the_burst_and_a_forbidden_one_is_never_assumed():
    run = alarm_run([("a", "leak", 99_500), *burst(12, device="b"), *QUIET], time_origin="2024-03-01T00:00:00")
    run = dataclasses.replace(run, pairs=make_pairs([(0, 1, 1)] + [(1, effect, 1) for effect in range(2, 12)]))
    [flood] = find_floods(run).to_dict()["floods"]
    root = {"sequence": "a", "event": "leak", "time": "2024-03-02T03:38:20", "position": 0}
    assert flood["roots"] == [root | {"num_explained": 12, "num_by_timing": 1}]
    assert (flood["start"], flood["end"], flood["num_events"]) == (root["time"], "2024-03-02T03:52:10", 13)

    graph = make_run(run.log, graph=[(f"alarm {index}", "alarm 11", 0) for index in range(11)]).graph
    run = dataclasses.replace(run, graph=graph._replace(prior=np.full(11, "forbidden")))
    assert find_floods(run).floods[0].roots[0][3:5] == (11, 0)


def test_a_model_that_learned_nothing_names_no_cause():
    run = alarm_run(QUIET + burst(20))
    run.summary["fit"]["learned"] = False
    assert [flood.roots for flood in find_floods(run).floods] == [[]]


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("ties", [False, True])
def test_the_latest_alarms_nearby_agree_with_brute_force(linked, ties):
    rng = np.random.default_rng(0)
    rows = [(str(device), "a", rng.integers(40)) for device in range(6) for _ in range(1 + 8 * device)]
    links = [("0", "5"), ("5", "1"), ("5", "4"), ("2", "1")]
    alarms = TimedAlarms(alarm_run(rows, links=links), "")
    candidates, events = (np.flatnonzero(rng.random(len(rows)) < 0.5) for _ in range(2))
    found, latest = alarms.network.latest(candidates, events, linked, 2, ties)
    for row, event in enumerate(events):
        ends = [(str(alarms.sequences[event]), str(device)) for device in alarms.sequences[candidates]]
        is_near = [end in links or end[::-1] in links if linked else end[0] == end[1] for end in ends]
        earlier = candidates[is_near & (alarms.times[candidates] < alarms.times[event] + ties)]
        assert set(latest[found == row]) <= set(earlier)
        assert sorted(alarms.times[latest[found == row]])[-2:] == sorted(alarms.times[earlier])[-2:]


@pytest.mark.parametrize("ask", [find_floods, suppression_rules])
def test_names_stay_text_and_odd_runs_get_an_answer_or_a_message(ask):
    names = [(name, f"{name}{index}") for index in range(2) for name in AWKWARD_NAMES]
    rows = [(names[0][0], name, 9000 * day + at) for day in range(12) for at, (_, name) in enumerate(names[4:] + names)]
    text = str(ask(alarm_run(rows)))
    assert "\\x1b[2J" in text and all(line.isprintable() for line in text.split("\n"))
    for run in (alarm_run(rows), alarm_run([("a", "b", 0)]), alarm_run([("a", "b", 0)] * 30), STORED / "format_2"):
        json.dumps(ask(run).to_dict(), allow_nan=False)
    with pytest.raises(InputError, match="needs the time of each event"):
        ask(make_run(make_log({"s": "abc"})))
    with pytest.raises(InputError, match="saved in format 1"):
        ask(STORED / "format_1")
