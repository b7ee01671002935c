import dataclasses
import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from made_runs import AWKWARD_NAMES, alarm_run, awkward_run, make_log, make_pairs, make_run
from trace_jax.runs.chains import roots_of
from trace_jax.runs.explain import explain
from trace_jax.terminal.answers import as_plain
from trace_jax.terminal.errors import InputError

STORED = Path(__file__).parent / "stored"

FLOOD = make_run(
    make_log({"plant": ["leak", "door", "low", "trip", "low", "light", "stop", "noise"], "other": ["noise"]}),
    [(0, 2, 2), (1, 2, 0.1), (2, 3, 1), (2, 4, 0.5), (1, 5, 1.5), (3, 6, 1), (5, 6, -3), (6, 7, 0.01)],
    [
        *[("leak", "low", 9), ("low", "trip", 8), ("low", "low", 7), ("trip", "stop", 6), ("stop", "trip", 5)],
        *[
            ("light", "trip", -7),
            ("noise", "trip", 1),
            ("door", "trip", 4, "together"),
            ("trip", "door", 4, "together"),
        ],
    ],
)


def test_a_type_is_traced_to_its_roots_and_onward():
    assert str(explain(FLOOD, "trip")) == (
        "trip: 1 event\n\n"
        "What leads to it:\n"
        "  promotes  low    strength 0.4 (0.3 to 0.5)        seen 12 times, 2.5 expected, lag 1\n"
        "  inhibits  light  strength -0.35 (-0.45 to -0.25)  seen 12 times, 2.5 expected, lag 1\n"
        "  promotes  stop   strength 0.25 (0.15 to 0.35)     seen 12 times, 2.5 expected, lag 1\n\n"
        "Chains from its roots:\n  1 time  leak -> low -> trip\n\n"
        "What follows from it:\n"
        "  promotes  stop  strength 0.3 (0.2 to 0.4)  seen 12 times, 2.5 expected, lag 1\n\n"
        "At the same time, in no known order:\n  door  12 times"
    )
    leak, noise = explain(FLOOD, "leak"), explain(FLOOD, "noise")
    assert (leak.roots, sorted(leak.onward)) == ([], [["leak", "low"], ["leak", "low", "trip", "stop"]])
    assert (noise.causes, noise.effects, noise.onward) == ([], [], [])


def process_run(cases):
    """Each step of a case causes the next."""
    log = make_log({str(number): case for number, case in enumerate(cases)})
    pairs = [(event, event + 1, 1) for event in np.setdiff1d(np.arange(log.num_events), log.starts[1:] - 1)]
    return make_run(log, pairs, [(*edge, 5) for edge in sorted({edge for case in cases for edge in pairwise(case)})])


def test_only_chains_that_occur_are_shown_with_the_most_common_first():
    run = process_run(["sabz"] * 9 + ["sz"] * 2 + ["xa", "saaabz", "sababz"])
    found = explain(run, "z")
    assert (found.chains, found.chain_counts) == ([list("sabz"), list("sz")], [11, 2])
    assert explain(run, "x").onward == [list("xa")]


def test_a_loop_needs_edges_that_matter():
    assert explain(process_run(["sab"] * 30 + ["sabs"]), "b").loops == {}
    assert explain(process_run(["sab"] * 3 + ["sabs"]), "b").loops == {"b": ["s", "a"], "s": ["a", "b"]}


def test_a_pattern_and_a_pasted_name_are_taken():
    assert explain(FLOOD, "L*").matches == ["low", "leak", "light"]
    assert explain(FLOOD, "t?ip").event == explain(FLOOD, ' "trip"\n').event == "trip"
    assert explain(process_run([["a <*>", "a <b>"]]), "a <*>").event == "a <*>"


@pytest.mark.parametrize(
    ("origin", "start", "end"),
    [("2024-03-01T00:00:00", "2024-03-01 00:10", "2024-03-01T01:20+01:00"), ("7", "607", 1207)],
)
def test_a_window_of_time_has_its_roots_across_devices_with_repeats_merged(origin, start, end):
    rows = [("a", "leak", 700), ("a", "leak", 701), *(("b", "low", 710 + at) for at in range(5)), ("b", "far", 900_000)]
    run = alarm_run(rows, links=[("a", "b")], time_origin=origin)
    run = dataclasses.replace(run, pairs=make_pairs([(1, 2, 1)]))
    found = explain(run, start=start, end=end)
    [root] = json.loads(json.dumps(as_plain(found)))["roots"]
    assert (found.num_events, root["sequence"], root["event"], root["num_explained"]) == (7, "a", "leak", 6)
    assert root["time"] == ("2024-03-01T00:11:40" if "T" in origin else 707)
    for wrong, message in [({"start": "noon"}, "no time of this log"), ({"start": end, "end": start}, "ends before")]:
        with pytest.raises(InputError, match=message):
            explain(run, **wrong)


def test_an_occurrence_has_its_chain_of_strongest_promoting_causes():
    stop = explain(FLOOD, sequence="plant", position=6)
    assert [(edge.cause, edge.effect) for edge in stop.chain] == [("leak", "low"), ("low", "trip"), ("trip", "stop")]
    assert stop.root == ("plant", 0, "leak")
    assert [(edge.cause, edge.direction) for edge in stop.causes] == [("light", "inhibits"), ("trip", "promotes")]
    assert stop == explain(FLOOD, "stop", sequence="plant")
    assert "it is a root" in str(explain(FLOOD, sequence="plant", position=7))


def test_roots_are_ranked_by_the_events_that_they_explain():
    whole = explain(FLOOD, sequence="plant")
    assert whole.roots == [("plant", 0, "leak", 4, 4.5), ("plant", 1, "door", 1, 1.5)]
    assert "leak  at 0  explains 4 events (50%)" in str(whole)
    part = explain(FLOOD, sequence="plant", span=(3, 6))
    assert part.roots == [("plant", 2, "low", 3, 2.5), ("plant", 1, "door", 1, 1.5)]
    assert explain(FLOOD, sequence="other").roots == []


def test_chains_cross_links_and_survive_events_that_cause_each_other():
    log = make_log({"x": "ac", "y": "b", "z": "d"}, times=[1, 2, 1, 3])
    pairs = [(0, 2, 1), (2, 0, 1), (2, 1, 1), (1, 3, 1)]
    run = make_run(log, pairs, [("a", "b", 5), ("b", "a", 5)], links=True)
    assert explain(run, sequence="z").roots == [("x", 0, "a", 1, 1)]
    assert explain(run, sequence="z", span=(0, 0)).roots == [("x", 1, "c", 1, 1)]
    assert [edge.cause_sequence for edge in explain(run, "d", sequence="z").chain] == ["x", "y", "x"]


def test_roots_agree_with_walking_each_chain():
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 40, 300):
        parents = rng.permutation(size) if size % 2 else rng.integers(size, size=size)
        for event, root in enumerate(roots_of(parents)):
            walk = [event]
            while parents[walk[-1]] not in walk:
                walk.append(parents[walk[-1]])
            assert root == min(walk[walk.index(parents[walk[-1]]) :])


def test_a_long_chain_is_kept_whole_and_printed_short():
    run = make_run(make_log({"s": "a" * 3000}), [(index, index + 1, 1) for index in range(2999)])
    found = explain(run, position=2999)
    assert len(found.chain) == 2999
    assert all(part in str(found) for part in ("root  a  at 0\n", "... 2,985 more", "at 2999 "))
    assert explain(run).root_types == {"a": 2999}


def test_no_name_steers_the_terminal():
    run = awkward_run()
    answers = [explain(run, name) for name in AWKWARD_NAMES]
    text = "\n".join(map(str, [*answers, explain(run, sequence="NA"), explain(run, sequence="NA", position=1)]))
    assert all(line.isprintable() for line in text.split("\n"))
    assert all(part in text for part in ("\\x1b[2J", 'b, "c"\\nd', "警報", "at 3 of @x", "delay 6.7 s"))


def test_a_model_that_learned_nothing_says_so():
    run = make_run(FLOOD.log, FLOOD.pairs, learned=False)
    assert all("learned nothing" in str(explain(run, sequence="plant", position=where)) for where in (None, 6))


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"event": "TRIPP"}, "Did you mean 'trip'"),
        ({"event": "zzz"}, "It has 7, such as 'leak'"),
        ({"sequence": "plan"}, "no sequence named 'plan'. Did you mean 'plant'"),
        ({}, "Say what to explain"),
        ({"position": 1}, "Say what to explain"),
        ({"sequence": "plant", "position": 8}, "positions 0 to 7"),
        ({"sequence": "plant", "position": -1}, "positions 0 to 7"),
        ({"sequence": "plant", "span": (4, 2)}, "after its last"),
        ({"sequence": "plant", "span": (0, 2), "position": 1}, "A span covers"),
        ({"sequence": "plant", "event": "low"}, "positions: 2, 4"),
        ({"sequence": "plant", "event": "low", "position": 3}, "positions: 2, 4"),
        ({"sequence": "other", "event": "low"}, "has no 'low'"),
    ],
)
def test_a_question_with_no_answer_gets_a_message(question, message):
    with pytest.raises(InputError, match=message):
        explain(FLOOD, **question)


def test_format_1_explains_occurrences_but_not_types():
    found = explain(STORED / "format_1", sequence="c1", position=7)
    assert [edge.cause for edge in found.chain] == ["007", "NA", "NA", "NA", "spark", "=fire"]
    with pytest.raises(InputError, match="saved in format 1"):
        explain(STORED / "format_1", "spark")


def test_reading_a_run_loads_no_jax_flax_or_duckdb():
    code = (
        "import sys, trace_jax.runs.validation; from trace_jax.runs.explain import explain;"
        f"explain({str(STORED / 'format_2')!r}, '007'); print({{'jax', 'flax', 'duckdb'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
