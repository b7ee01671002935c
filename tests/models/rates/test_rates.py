"""The rates model through `discover`, on timed logs whose causes are known."""

import itertools

import numpy as np
import pandas as pd
import pytest

import trace_jax as tj
from trace_jax.models.rates.candidates import find_candidates, sources
from trace_jax.models.rates.evidence import attribute, rate_evidence
from trace_jax.models.rates.maximisation import fit_rates
from trace_jax.models.rates.timeline import Timeline, times_tell_types

SPAN = 10**6


def frame(*streams):
    rows = [(device, name, round(time)) for device, name, times in streams for time in times]
    return pd.DataFrame(rows, columns=["device_id", "event", "time"])


def edges_of(run):
    graph, names = run.graph.select(run.graph.called), run.log.event_names
    return {(names[c], names[e], d) for c, e, d in zip(graph.cause, graph.effect, graph.direction, strict=True)}


def row_of(run, cause, effect):
    cause, effect = map(run.log.event_names.index, (cause, effect))
    return run.graph.select(np.flatnonzero((run.graph.cause == cause) & (run.graph.effect == effect))[0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def chain(rng):
    a, noise = rng.uniform(0, SPAN, (2, 600))
    b = np.append(a[:420] + rng.uniform(15, 25, 420), rng.uniform(0, SPAN, 200))
    return frame((0, "a", a), (0, "b", b), (0, "c", b[::2] + rng.uniform(100, 200, 310)), (0, "noise", noise))


def test_a_chain_with_its_strengths_and_delays(chain):
    run = tj.discover(chain)
    assert run.summary["fit"]["model"] == "rates"
    assert edges_of(run) == {("a", "b", "promotes"), ("b", "c", "promotes")}
    first = row_of(run, "a", "b")
    assert first.strength_low < 0.7 < first.strength_high
    assert first.delay == pytest.approx(20, abs=2)
    found = [edge for edge in run.edges if (edge.cause, edge.effect) == ("a", "b") and 14 <= edge.delay <= 26]
    assert len(found) >= 0.95 * 420
    assert run.num_edges <= 1.05 * (420 + 310)


def test_max_delay_bounds_the_causes(chain):
    run = tj.discover(chain, max_delay=50)
    assert edges_of(run) == {("a", "b", "promotes")}
    assert max(edge.delay for edge in run.edges) <= 50


def test_chatter_does_not_hide_its_cause(rng):
    cause, noise = rng.uniform(0, SPAN, (2, 200))
    chatter = (cause[:, None] + rng.uniform(2, 6, (200, 30)).cumsum(axis=1)).ravel()
    run = tj.discover(frame((0, "cause", cause), (0, "chatter", chatter), (0, "noise", noise)))
    assert edges_of(run) == {("cause", "chatter", "promotes"), ("chatter", "chatter", "promotes")}


def test_types_that_always_tie_occur_together(chain, rng):
    twins = rng.uniform(0, SPAN, 300)
    run = tj.discover(pd.concat([chain, frame((0, "x", twins), (0, "y", twins))]))
    assert {edge for edge in edges_of(run) if "x" in edge} == {("x", "y", "together"), ("y", "x", "together")}
    assert row_of(run, "x", "y").support == 300


def test_links_let_a_neighbour_be_the_cause(rng):
    fault = rng.uniform(0, SPAN, 300)
    log = frame(("p", "fault", fault), ("q", "alarm", fault + rng.uniform(1, 9, 300)), ("r", "echo", fault + 5))
    run = tj.discover(log, links=pd.DataFrame({"device_a": ["p"], "device_b": ["q"]}))
    assert edges_of(run) == {("fault", "alarm", "promotes")}
    assert {(edge.cause_sequence, edge.sequence, edge.lag) for edge in run.edges} == {("p", "q", None)}


@pytest.mark.parametrize("per_stream", [5, 200])
def test_independent_events_on_linked_devices_give_nothing(rng, per_stream):
    log = frame(*((d, name, rng.uniform(0, SPAN, per_stream)) for d, name in itertools.product(range(12), "abcde")))
    run = tj.discover(log, links=pd.DataFrame({"device_a": range(11), "device_b": range(1, 12)}))
    assert (edges_of(run), run.edges) == (set(), [])
    assert not times_tell_types(run.log)


def test_many_short_sequences_of_independent_events_teach_nothing(rng):
    columns = np.sort(rng.integers(400, size=40_000)), rng.zipf(1.5, 40_000) % 50, rng.exponential(30, 40_000).cumsum()
    log = tj.read_log(pd.DataFrame(dict(zip(["case", "event", "time"], columns, strict=True))))
    fitted = fit_rates(Timeline(log), seed=0)
    assert not fitted.tells_types
    assert fitted.validation_loss == pytest.approx(fitted.frequency_loss, abs=0.03)


def test_a_cause_many_events_back_in_a_dense_stream(rng):
    cause = rng.uniform(0, 10**5, 500)
    others = ((0, name, rng.uniform(0, 10**5, 2000)) for name in "uvwx")
    log = tj.read_log(frame((0, "cause", cause), (0, "effect", cause + rng.uniform(170, 230, 500)), *others))
    timeline = Timeline(log, max_delay=300)
    fitted = fit_rates(timeline, seed=0)
    evidence = rate_evidence(attribute(timeline, fitted.rates))
    assert fitted.tells_types
    assert np.transpose(evidence.select(evidence.z > 4)[:2]).tolist() == [[0, 1]]


def test_bursts_of_independent_events_tell_nothing_about_types(rng):
    times = (rng.uniform(0, SPAN, (500, 1)) + rng.uniform(0, 30, (500, 8))).ravel()
    log = tj.read_log(
        frame(*((0, name, part) for name, part in zip("abcd", np.split(rng.permutation(times), 4), strict=True)))
    )
    assert not times_tell_types(log)
    assert not fit_rates(Timeline(log), seed=0).tells_types


@pytest.mark.parametrize("seed", range(25))
def test_any_tiny_linked_log_gives_a_finite_run(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size, types, span = rng.choice([2, 3, 10, 200]), rng.choice([1, 2, 5]), rng.choice([1, 3, 1000])
    columns = np.arange(size) % 2, rng.integers(types, size=size), rng.integers(span, size=size)
    log = pd.DataFrame(dict(zip(["case", "event", "time"], columns, strict=True)))
    run = tj.discover(log, tmp_path, links=pd.DataFrame({"from": [0], "to": [1]}))
    assert np.isfinite(np.append(run.graph.score, run.pairs.cmi)).all()


def test_candidates_against_brute_force(rng):
    log = tj.read_log(frame(*((d, "ab"[d % 2], rng.integers(60, size=15)) for d in range(4))))
    device = np.array(log.sequence_names, int)[log.sequence_of]
    links = np.argsort(np.array(log.sequence_names, int))[[[0, 1], [1, 2], [2, 3]]]
    brute = {
        (first, second, hops)
        for first, second in itertools.permutations(range(60), 2)
        if (hops := abs(device[first] - device[second])) <= 2
        and 0 <= log.times[second] - log.times[first] <= 7
        and (log.times[first] < log.times[second] if hops else first < second)
    }
    assert set(zip(*find_candidates(log, sources(log, links), 7), strict=True)) == brute


def test_each_repeat_of_a_quick_run_counts_for_less():
    log = tj.read_log(frame((0, "a", [0, 1, 2, 5000, 5001]), (0, "b", [3, 10_000])))
    np.testing.assert_allclose(Timeline(log).weights, [1, 1 / 2, 1 / 3, 1, 1, 1 / 2, 1])


@pytest.mark.parametrize("name", ["alarms_18v", "alarms_24v"])
def test_real_alarm_logs_are_modelled_by_time_and_call_one_direction_more_often_than_both(public_logs, name):
    run = tj.discover(public_logs / name / "events.csv")
    pairs = {(cause, effect) for cause, effect, kind in edges_of(run) if kind == "promotes" and cause != effect}
    assert run.summary["fit"]["model"] == "rates"
    assert sum(pair[::-1] in pairs for pair in pairs) < len(pairs) / 2
