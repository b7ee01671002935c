"""The test of an edge on each habit of real logs. `experiments/compare.py --habits` runs more seeds, end to end."""

import dataclasses

import numpy as np
import pytest

import trace_jax as tj
from accuracy.habits import REPEATING, as_log
from trace_jax.edges.calling import call_edges
from trace_jax.models.kernels.clock_findings import by_steps, by_time
from trace_jax.models.options import Options
from trace_jax.models.task import Task
from trace_jax.synthetic.habits import HABITS, simulate_habit


def calls(log, repeats=True):
    found = (by_steps if log.times is None else by_time)(Task(log, Options(None, None, None, 0, False)))
    graph = call_edges(found.tested[1], len(log.event_names))
    graph = graph.select(graph.called & (repeats | (graph.cause != graph.effect)))
    return set(zip(graph.cause.tolist(), graph.effect.tolist(), graph.direction.tolist(), strict=True))


@pytest.mark.parametrize("name", HABITS)
def test_the_rules_are_found_and_nothing_else(name):
    known = simulate_habit(name, seed=0)
    truth = {(*pair, "promotes") for pair in known.promotes} | {(*pair, "inhibits") for pair in known.inhibits}
    assert calls(as_log(known), name not in REPEATING) == truth


@pytest.mark.parametrize("name", ["working hours", "storms", "timers"])
def test_a_log_with_no_causes_calls_nothing(name):
    assert calls(as_log(simulate_habit(name, seed=0, with_rules=False))) == set()


def test_a_real_log_shuffled_calls_nothing(public_logs):
    log = tj.read_log(public_logs / "alarms_18v" / "events.csv")
    order = np.lexsort((np.random.default_rng(0).random(log.num_events), log.sequence_of))
    assert calls(dataclasses.replace(log, events=log.events[order])) == set()


@pytest.mark.parametrize("name", ["timers", "parallel branches"])
def test_time_is_chosen_where_the_order_misleads(name):
    assert tj.fit(as_log(simulate_habit(name, seed=0))).rates
