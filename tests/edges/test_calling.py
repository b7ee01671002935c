import numpy as np

from trace_jax.edges import calling
from trace_jax.edges.calling import call_edges
from trace_jax.edges.evidence import Evidence


def evidence(*rows):
    """From (cause, effect, direction, gain, lead)."""
    cause, effect, direction, gain, lead = map(np.array, zip(*rows, strict=True))
    return Evidence.blank(cause, effect, "promotes")._replace(direction=direction, gain=1.0 * gain, lead=1.0 * lead)


def called(graph):
    graph = graph.select(graph.called)
    return set(zip(graph.cause.tolist(), graph.effect.tolist(), graph.direction.tolist(), strict=True))


def test_an_edge_must_win_both_contests_and_the_graph_says_which_it_lost():
    graph = call_edges(evidence((0, 1, "promotes", 40, 40), (1, 2, "promotes", 40, 1), (2, 3, "promotes", 1, 40)), 5)
    assert called(graph) == {(0, 1, "promotes")}
    assert dict(zip(graph.cause, graph.reason, strict=True)) == {0: "", 1: calling.UNORDERED, 2: calling.EXPLAINED}


def test_ties_give_no_direction_unless_other_evidence_does():
    directed = (0, 1, "promotes", 40, 40), (2, 3, "promotes", 1, 1), (4, 0, "inhibits", 30, 30)
    graph = call_edges(evidence(*directed, (0, 1, "together", 99, 99), (2, 3, "together", 99, 99)), 5)
    assert called(graph) == {(0, 1, "promotes"), (2, 3, "together"), (3, 2, "together"), (4, 0, "inhibits")}
    assert len(graph.cause) == 4


def test_the_prior_overrides_the_evidence():
    found = evidence((0, 1, "promotes", 40, 40), (1, 2, "inhibits", 40, 40))
    graph = call_edges(found, 5, np.array([[0, 1]]), np.array([[1, 2], [3, 4]]))
    assert called(graph) == {(1, 2, "promotes"), (3, 4, "promotes")}
    assert graph.prior.tolist() == ["forbidden", "required", "required"]
    assert graph.reason[0] == calling.FORBIDDEN
