import dataclasses

import networkx
import numpy as np

from made_runs import alarm_run, flood_run, make_pairs
from trace_jax.runs.floods import find_floods
from trace_jax.runs.suppression import suppression_rules
from trace_jax.synthetic.floods import simulate_floods


def hidden_by(rule, run):
    """Tries every pair of events."""
    log, is_hidden = run.log, np.zeros(run.log.num_events, bool)
    causes, effects = (np.flatnonzero(log.events == log.event_names.index(name)) for name in rule[:2])
    is_near = np.eye(len(log.sequence_names), dtype=bool) & (not rule.linked)
    is_near[tuple(run.links.T)] = is_near[tuple(run.links.T[::-1])] = rule.linked
    delays = log.times[effects, None] - log.times[causes]
    is_before = delays >= 0 if rule.cause != rule.effect else delays > 0 if rule.linked else causes < effects[:, None]
    is_near = is_near[log.sequence_of[effects, None], log.sequence_of[causes]]
    is_hidden[effects] = (is_near & is_before & (delays <= rule.within)).any(axis=1)
    return is_hidden


def test_rules_hide_what_they_claim_and_spare_what_had_no_cause():
    made = simulate_floods(np.random.default_rng(1), contagion=0.2)
    run = flood_run(made)
    found = suppression_rules(run)
    each, is_later = np.array([hidden_by(rule, run) for rule in found.rules]), made.times > found.measured_after
    is_hidden = each.any(axis=0)
    assert [rule.num_hidden for rule in found.rules] == (each & is_later).sum(axis=1).tolist()
    assert (found.num_hidden, found.num_events) == ((is_hidden & is_later).sum(), is_later.sum())
    assert is_hidden[is_later & (made.floods >= 0)].mean() > 0.8
    assert is_hidden[is_later & (made.depths == 0)].mean() < 0.02
    assert found.num_independent >= is_hidden[is_later & (made.depths == 0)].sum() / 2
    roots = [root for flood in find_floods(run).floods for root in flood.roots]
    assert not is_hidden[[run.log.starts[int(root.sequence)] + root.position for root in roots]].any()


def with_chains(run, longest):
    """Calls each event the cause of the next, if that comes soon enough."""
    (causes,) = np.nonzero((np.diff(run.log.times) <= longest) & (np.diff(run.log.sequence_of) == 0))
    return dataclasses.replace(run, pairs=make_pairs([(cause, cause + 1, 1) for cause in causes]))


def test_no_rules_close_a_loop():
    rows = [("s", "abc"[(day + step) % 3], 86_400 * day + 900 * step) for day in range(30) for step in range(3)]
    run = with_chains(alarm_run(rows, graph=[("a", "b", 9), ("b", "c", 9), ("c", "a", 9)]), 900)
    graph = networkx.DiGraph([rule[:2] for rule in suppression_rules(run).rules])
    assert len(graph.edges) == 2


def test_a_window_stops_short_of_a_floods_root():
    rows = [("s", name, 86_400 * day + at) for day in range(60) for name, at in (("a", 0), ("b", 3 + day % 2 * 15))]
    flood = [("s", "a", 5e6), *(("s", name, 5e6 + 12 + at) for at, name in enumerate("bcdefghijklmno"))]

    def within(rows):
        run = with_chains(alarm_run(rows, graph=[("a", "b", 9)]), 18)
        run = dataclasses.replace(run, pairs=run.pairs.select(run.log.times[run.pairs.cause] != 5e6))
        forbidden = run.graph._replace(prior=np.array(["forbidden"]))
        return [rule.within for rule in suppression_rules(dataclasses.replace(run, graph=forbidden)).rules]

    assert (within(rows), within(rows + flood)) == ([20], [3])


def test_chatter_gets_a_rule_whose_window_includes_its_end():
    rows = [("s", "a", 100 * day + 0.1 * repeat) for day in range(30) for repeat in range(4)]
    assert [rule[:5] for rule in suppression_rules(alarm_run(rows)).rules] == [("a", "a", 0.1, 30, 0)]


def test_independent_alarms_get_no_rule():
    rng = np.random.default_rng(0)
    rows = [(str(rng.integers(3)), str(rng.integers(4)), time) for time in rng.uniform(0, 1e6, 20_000)]
    assert suppression_rules(alarm_run(rows)).rules == []
