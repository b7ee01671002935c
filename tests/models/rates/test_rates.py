"""The rates model through `discover`, on timed logs whose causes are known."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest

import trace_jax as tj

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
    assert run.num_edges <= 1.1 * (420 + 310)


def test_max_delay_bounds_the_causes(chain):
    run = tj.discover(chain, max_delay=50)
    assert edges_of(run) == {("a", "b", "promotes")}
    assert max(edge.delay for edge in run.edges) <= 50


def test_chatter_does_not_hide_its_cause(rng):
    cause, noise = rng.uniform(0, SPAN, (2, 200))
    chatter = (cause[:, None] + rng.uniform(2, 6, (200, 30)).cumsum(axis=1)).ravel()
    run = tj.discover(frame((0, "cause", cause), (0, "chatter", chatter), (0, "noise", noise)))
    assert edges_of(run) - {("chatter", "chatter", "promotes")} == {("cause", "chatter", "promotes")}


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


@pytest.mark.parametrize("seed", range(25))
def test_any_tiny_linked_log_gives_a_finite_run(seed, tmp_path):
    rng = np.random.default_rng(seed)
    size, types, span = rng.choice([2, 3, 10, 200]), rng.choice([1, 2, 5]), rng.choice([1, 3, 1000])
    columns = np.arange(size) % 2, rng.integers(types, size=size), rng.integers(span, size=size)
    log = pd.DataFrame(dict(zip(["case", "event", "time"], columns, strict=True)))
    run = tj.discover(log, tmp_path, links=pd.DataFrame({"from": [0], "to": [1]}))
    assert np.isfinite(np.append(run.graph.score, run.pairs.cmi)).all()


@pytest.mark.parametrize("name", ["alarms_18v", "alarms_24v"])
def test_real_alarm_logs_are_modelled_by_time_and_call_one_direction_more_often_than_both(public_logs, name):
    run = tj.discover(public_logs / name / "events.csv")
    pairs = {(cause, effect) for cause, effect, kind in edges_of(run) if kind == "promotes" and cause != effect}
    assert run.summary["fit"]["model"] == "rates"
    assert sum(pair[::-1] in pairs for pair in pairs) < len(pairs) / 2


def test_many_short_sequences_of_independent_events_give_nothing(rng):
    columns = np.sort(rng.integers(400, size=20_000)), rng.zipf(1.5, 20_000) % 50, rng.exponential(30, 20_000).cumsum()
    run = tj.discover(pd.DataFrame(dict(zip(["case", "event", "time"], columns, strict=True))), model_kind="rates")
    assert edges_of(run) == set()


def test_a_cause_many_events_back_in_a_dense_stream_and_a_bound_on_that(rng):
    cause = rng.uniform(0, 10**5, 500)
    others = ((0, name, rng.uniform(0, 10**5, 2000)) for name in "uvwx")
    log = frame((0, "cause", cause), (0, "effect", cause + rng.uniform(170, 230, 500)), *others)
    assert edges_of(tj.discover(log)) == {("cause", "effect", "promotes")}
    assert edges_of(tj.discover(log, model_kind="rates", max_lag=3)) == set()


def test_bursts_of_independent_events_give_nothing(rng):
    times = (rng.uniform(0, SPAN, (500, 1)) + rng.uniform(0, 30, (500, 8))).ravel()
    streams = ((0, name, part) for name, part in zip("abcd", np.split(rng.permutation(times), 4), strict=True))
    run = tj.discover(frame(*streams), model_kind="rates")
    assert (edges_of(run), run.edges) == (set(), [])


def test_sharp_effects_of_one_cause_are_not_each_others_causes(rng):
    cause = rng.uniform(0, 10 * SPAN, 1000)
    first, second = (cause[rng.random(1000) < 0.8] + delay for delay in (3600, 3630))
    run = tj.discover(frame((0, "cause", cause), (0, "first", first), (0, "second", second)))
    assert edges_of(run) == {("cause", "first", "promotes"), ("cause", "second", "promotes")}


@pytest.mark.parametrize("seed", range(4))
def test_steps_that_always_follow_are_credited_to_the_nearest(seed):
    start = np.random.default_rng(seed).uniform(0, SPAN, 300).round()
    run = tj.discover(frame(*((0, name, start + 7 * step + step**2) for step, name in enumerate("abcde"))))
    assert edges_of(run) == {(*pair, "promotes") for pair in itertools.pairwise("abcde")}


@pytest.mark.parametrize(("gap", "direction"), [(0.1, "promotes"), (0, "together")])
def test_the_next_round_does_not_order_steps_that_tie(rng, gap, direction):
    rounds = (rng.uniform(0, SPAN, (40, 1)) + rng.uniform(2, 4, (40, 25)).cumsum(axis=1)).ravel()
    run = tj.discover(frame((0, "y", rounds + gap), (0, "x", rounds)), model_kind="rates")
    between = {edge for edge in edges_of(run) if edge[0] != edge[1]}
    assert between == {("x", "y", direction)} | ({("y", "x", direction)} if direction == "together" else set())


def test_three_equal_causes_count_together(rng):
    alone, shared = rng.uniform(0, SPAN, (3, 300)), rng.uniform(0, SPAN, 20)
    causes = ((0, name, np.append(times, shared)) for name, times in zip("abc", alone, strict=True))
    effects = np.append(alone.ravel() + rng.uniform(10, 30, 900), shared + 20)
    run = tj.discover(frame(*causes, (0, "effect", effects)), model_kind="rates")
    _, num_causes = np.unique(run.called.effect, return_counts=True)
    assert (num_causes >= 3).sum() >= 20


def test_a_forbidden_cause_leaves_its_effects_to_the_others(chain):
    run = tj.discover(chain, prior=pd.DataFrame({"cause": ["b"], "effect": ["c"], "rule": ["forbidden"]}))
    assert edges_of(run) == {("a", "b", "promotes"), ("a", "c", "promotes")}
    assert row_of(run, "b", "c").reason == "forbidden by the prior"


def test_a_saved_model_is_measured_on_the_new_log_and_explains_a_short_one(chain, rng, tmp_path):
    fitted = tj.fit(chain, tmp_path)
    assert tj.discover(chain, model=tmp_path).edges == tj.discover(chain).edges
    unrelated = tj.discover(chain.assign(event=rng.permutation(chain.event)), model=tmp_path)
    assert fitted.learned and not unrelated.learned and not unrelated.edges
    short = tj.discover(chain[chain.time < SPAN / 15], model=tmp_path)
    assert {(edge.cause, edge.effect) for edge in short.edges} == {("a", "b"), ("b", "c")}


def test_sepsis_counts_the_patients_who_never_return_and_needs_no_calendar(public_logs):
    log = tj.read_log(public_logs / "sepsis" / "events.csv")
    run = tj.discover(log)
    assert 0.3 < row_of(run, "Release A", "Return ER").strength < 0.45
    own_times = log.times - log.times[log.starts[:-1]][log.sequence_of]
    assert tj.discover(dataclasses.replace(log, times=own_times)).summary["fit"] == run.summary["fit"]
