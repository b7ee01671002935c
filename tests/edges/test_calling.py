import itertools

import numpy as np
import pytest
import scipy.stats

from trace_jax.edges.calling import call_edges, q_values
from trace_jax.edges.evidence import blank_evidence
from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.edges.threshold import threshold_above_shuffled
from trace_jax.models.order import lag_counts
from trace_jax.models.order.evidence import order_evidence
from trace_jax.models.order.lag_counts import Counts, Followers


def evidence(*rows):
    cause, effect, z = np.array(rows, int).reshape(-1, 3).T
    return blank_evidence(cause, effect)._replace(z=z.astype(float))


def called(graph):
    graph = graph.select(graph.called)
    return set(zip(graph.cause.tolist(), graph.effect.tolist(), graph.direction.tolist(), strict=True))


def test_q_values_are_scipys_with_unscored_pairs_counted():
    z = 2 * np.random.default_rng(0).normal(size=30)
    p = np.append(2 * scipy.stats.norm.sf(np.abs(z)), np.ones(70))
    np.testing.assert_allclose(q_values(z, 100), scipy.stats.false_discovery_control(p, method="by")[:30])


def test_ties_give_no_direction_unless_other_evidence_does():
    graph = call_edges(evidence((0, 1, 9), (2, 3, 1), (4, 0, -8)), evidence((1, 0, 20), (2, 3, 20), (4, 4, 9)), 5)
    assert called(graph) == {(0, 1, "promotes"), (2, 3, "together"), (3, 2, "together"), (4, 0, "inhibits")}
    assert len(graph.cause) == 4


def test_the_prior_overrides_the_evidence():
    graph = call_edges(evidence((0, 1, 9), (1, 2, -9)), evidence(), 5, np.array([[0, 1]]), np.array([[1, 2], [3, 4]]))
    assert called(graph) == {(1, 2, "promotes"), (3, 4, "promotes")}
    assert graph.prior.tolist() == ["forbidden", "required", "required"]


@pytest.mark.parametrize("budget", [10**6, 1])
def test_followers_against_brute_force(monkeypatch, budget):
    monkeypatch.setattr(lag_counts, "CELL_BUDGET", budget)
    rng = np.random.default_rng(0)
    events, sequence, times = rng.integers(21, size=300), np.sort(rng.integers(9, size=300)), rng.integers(2, size=300)
    events[1:][events[:-1] == 0] = 19
    times = times.cumsum().astype(float)
    counts = Followers(events, sequence, times, 20, 3, max_delay=1).count()
    brute = np.zeros((3, 20, 3, 20), int)
    for first, lag in itertools.product(range(300), (1, 2, 3)):
        last = first + lag
        if last < 300 and sequence[first] == sequence[last] and max(events[first], events[last]) < 20:
            delay = times[last] - times[first]
            brute[:, events[first], lag - 1, events[last]] += [True, delay <= 1, delay == 1]
    np.testing.assert_array_equal(counts[2:], np.take_along_axis(brute, counts.watched[None, :, None], axis=3))
    np.testing.assert_array_equal(counts.trials[..., 0], brute[0].sum(axis=2))
    assert 19 in counts.watched[0]
    assert counts.watched.shape[1] == (20 if budget > 1 else 16)


def graph_of(observed, predicted, expected=1000.0):
    """Eight types, each seen 8,000 times as a cause."""
    watched, trials = np.tile(np.arange(8), (8, 1)), np.full((8, 1, 1), 8000)
    counts = Counts(watched, trials, observed, observed, observed)
    return called(call_edges(*order_evidence(counts, predicted, np.full((8, 1, 8), expected)), 8))


def test_crowding_out_is_no_edge_and_an_edge_needs_both_the_log_and_the_model():
    flat = np.full((8, 1, 8), 1000)
    counts = flat.copy()
    counts[0, 0] = [200, 6600, *[200] * 6]
    counts[2, 0] = [*[1140] * 7, 20]
    assert graph_of(counts, counts) == {(0, 1, "promotes"), (2, 7, "inhibits")}
    assert graph_of(counts, flat) == graph_of(flat, counts) == set()


def test_a_frequent_type_is_crowded_out_like_the_rest():
    expected = np.tile([5000.0, *[3000 / 7] * 7], (8, 1, 1))
    counts = expected.round().astype(int)
    counts[0, 0] = 0.2 * expected[0, 0] + 6400 * (np.arange(8) == 1)
    assert graph_of(counts, counts, expected) == {(0, 1, "promotes")}


def test_the_threshold_rises_only_through_bands_that_noise_fills():
    def pairs(*cmi):
        cmi = np.repeat(cmi, 50)
        return ScoredPairs(cmi, cmi, cmi, np.ones(len(cmi)), cmi)

    assert threshold_above_shuffled(pairs(0.06, 0.08, 0.12, 2), pairs(0.06, 0.08, 2), 1000)[:2] == (0.1, 0.1)
    assert threshold_above_shuffled(pairs(0.06, 0.06, 2), pairs(0.06), 1000)[:2] == (0.05, 0)
    assert threshold_above_shuffled(pairs(0.06, 2), pairs(0.06), 10**6)[:2] == (0.05, 0)
