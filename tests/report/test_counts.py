"""The page's figures against their definitions, with no browser."""

import dataclasses
import itertools

import numpy as np
import pytest

from made_runs import awkward_run, make_log, make_run, random_run
from trace_jax.report import before_after, lookouts, page_edges
from trace_jax.report.page import write_page
from trace_jax.report.page_data import page_data

MIDDLE = before_after.BARS_A_SIDE


def by_time(run, **columns):
    run.summary["fit"]["model"] = "rates"
    return dataclasses.replace(run, graph=run.graph._replace(**columns))


def rows(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def noisy_run(is_timed):
    """Unrelated events, with an edge of each kind. Their times are tenths of a second, which floats hold inexactly."""
    rng = np.random.default_rng(0)
    sequences = {name: list(rng.choice(list("abc"), 150)) for name in "stu"}
    tenths = np.cumsum(rng.integers(0, 4, (3, 150)), axis=1).ravel()
    log = make_log(sequences, tenths / 10 if is_timed else None)
    run = make_run(log, [], [("a", "b", 9), ("a", "a", 8), ("b", "c", -7), ("a", "c", 6, "together"), ("c", "b", 1)])
    return (by_time(run), tenths) if is_timed else (run, np.arange(450))


@pytest.mark.parametrize("is_timed", [True, False])
def test_the_bars_count_every_pair_of_a_cause_and_an_effect(is_timed, monkeypatch):
    monkeypatch.setattr(before_after, "LOOKOUTS_AT_ONCE", 100)
    run, ticks = noisy_run(is_timed)
    data, log = page_data(run), run.log
    assert len(data["edges"]["cause"]) == 5
    for edge, evidence in zip(rows(data["edges"]), rows(data["evidence"]), strict=True):
        width, counts = round(evidence["width"] * (10 if is_timed else 1)), [0] * (2 * MIDDLE + 1)
        for cause, effect in itertools.product(
            *(np.flatnonzero(log.events == edge[end]) for end in ("cause", "effect"))
        ):
            gap = ticks[effect] - ticks[cause]
            bar = np.sign(gap) * -(-abs(gap) // width)
            if cause != effect and log.sequence_of[cause] == log.sequence_of[effect] and abs(bar) <= MIDDLE:
                counts[MIDDLE + bar] += 1
        assert evidence["counts"] == counts
        assert sum(evidence["chance"]) == pytest.approx(sum(counts), rel=0.1)


def test_every_edge_has_real_occurrences_though_no_pair_of_events_is_called():
    run, ticks = noisy_run(is_timed=True)
    data, log = page_data(run), run.log
    events = [
        log.starts[log.sequence_names.index(data["sequences"][event["sequence"]])] + event["position"]
        for event in rows(data["events"])
    ]
    assert list(map(float, data["events"]["time"])) == log.times[events].tolist()
    assert set(data["occurrences"]["edge"]) == set(range(5))
    for occurrence in rows(data["occurrences"]):
        edge, evidence = (rows(data[table])[occurrence["edge"]] for table in ("edges", "evidence"))
        cause, reach = events[occurrence["cause"]], round(10 * evidence["width"] * evidence["reach"])
        gaps = (ticks - ticks[cause])[(log.events == edge["effect"]) & (log.sequence_of == log.sequence_of[cause])]
        assert log.events[cause] == edge["cause"]
        if edge["direction"] == "inhibits":
            assert not ((gaps > 0) & (gaps <= reach)).any()
        else:
            effect = events[occurrence["effect"]]
            gap = 0 if edge["direction"] == "together" else gaps[gaps > 0][0]
            assert (log.events[effect], ticks[effect] - ticks[cause]) == (edge["effect"], gap)
            assert occurrence["delay"] == gap / 10


def test_called_pairs_are_the_first_choice_of_occurrence():
    pairs = [(2 * index, 2 * index + 1, 1) for index in (3, 11, 20, 42)]
    data = page_data(make_run(make_log({"s": "ab" * 50}), pairs, [("a", "b", 9)]))
    assert [data["events"]["position"][row] for row in data["occurrences"]["cause"]] == [6, 22, 40, 84]


def test_an_edge_across_links_is_counted_in_the_linked_sequences_alone():
    log = make_log({"left": "aa", "right": "bb", "far": "bb"}, times=[0, 50, 1, 51, 1, 51])
    data = page_data(by_time(make_run(log, [(0, 2, 1)], [("a", "b", 9)], links=True)))
    assert (data["evidence"]["is_linked"], data["evidence"]["counts"][0][MIDDLE:][:3]) == ([True], [0, 2, 0])


def test_only_the_frequent_causes_of_a_large_log_are_sampled(monkeypatch):
    monkeypatch.setattr(lookouts, "MAX_LOOKOUTS", 25)
    log = make_log({"s": "ab" * 100 + "cd" * 5})
    evidence = page_data(make_run(log, [], [("a", "b", 9), ("c", "d", 8)]))["evidence"]
    assert evidence["num_causes"] == [counts[MIDDLE + 1] for counts in evidence["counts"]] == [20, 5]


def test_the_profiles_count_each_edge_s_called_pairs():
    data = page_data(awkward_run())
    assert data["edges"]["score"] == [9, 8, 7, 6, 5, -4, 1]
    assert data["lags"]["counts"] == [[1], [0, 1], [], [], [1], [0, 1], []]
    limits = data["delays"]["limits"]
    assert [limits[len(counts) - 1] for counts in data["delays"]["counts"][:6]] == [0.2, 10, 1, 0.1, 0, 0.2]
    assert sum(data["cmi"]["counts"]) == 7


def test_a_run_of_thirty_thousand_types_is_cut_to_its_best_edges_and_says_so(tmp_path):
    run = random_run(30_000, 20_000)
    write_page(tmp_path / "report.html", run)
    page, most = (tmp_path / "report.html").read_text(encoding="utf-8"), page_edges.MAX_CALLED_EDGES
    assert f"holds the {most:,} clearest edges" in page
    assert len(page) < 2_000_000
    assert np.abs(page_edges.best_edges(run.graph).score).tolist() == sorted(abs(run.graph.score))[::-1][:most]


def test_long_names_are_cut_short_and_stay_distinct():
    names = [f"{'x' * 500}{middle}{'x' * 500}" for middle in "ab"]
    shown = page_data(make_run(make_log({"s": names}), [], [(*names, 9)]))["types"]["name"]
    assert len(set(shown)) == 2
    assert max(map(len, shown)) < 130
