import pytest

from made_runs import make_log, make_run
from trace_jax.runs.named_edges import Edge
from trace_jax.terminal.errors import InputError

LOG = make_log({"one": "abc", "two": "ab"})
PAIRS = [(0, 1, 0.5), (0, 2, -0.25), (1, 2, 0.04), (3, 4, 0.0625)]


def test_a_run_names_its_edges():
    run = make_run(LOG, PAIRS)
    assert run.edges == [
        Edge("one", 0, 1, "a", "b", 1, 0.5, "promotes", None, "one"),
        Edge("one", 0, 2, "a", "c", 2, 0.25, "inhibits", None, "one"),
        Edge("two", 0, 1, "a", "b", 1, 0.0625, "promotes", None, "two"),
    ]


def test_a_model_that_learned_nothing_calls_nothing():
    assert make_run(LOG, PAIRS, learned=False).with_threshold(0).edges == []
    run = make_run(LOG, PAIRS)
    run.summary["fit"] = None
    assert run.edges == []


@pytest.mark.parametrize(
    ("graph", "direction"),
    [
        ([], "together"),
        ([("a", "b", 2)], "together"),
        ([("b", "a", 9)], "together"),
        ([("a", "b", 9, "together")], "together"),
        ([("a", "b", 9)], "promotes"),
        ([("a", "b", -9)], "promotes"),
    ],
)
def test_a_tie_has_a_direction_only_where_the_graph_gives_one(graph, direction):
    log = make_log({"one": "abc", "two": "ab"}, times=[1, 1, 2, 1, 2])
    assert [edge.direction for edge in make_run(log, PAIRS, graph).edges] == [
        direction,
        "displaces" if graph == [("a", "b", 9)] else "inhibits",
        "promotes",
    ]


def test_another_threshold_is_recorded_and_leaves_the_first_run_alone():
    run = make_run(LOG, PAIRS)
    strict = run.with_threshold(0.1).with_threshold(0.25)
    assert (len(run.edges), len(strict.edges), run.threshold) == (3, 1, 0.05)
    recorded = {"value": 0.25, "noise_floor": 0.01, "why": "chosen by the user", "default": 0.05}
    assert strict.summary["threshold"] == recorded


@pytest.mark.parametrize("threshold", [-1, float("nan"), float("inf")])
def test_a_senseless_threshold_is_refused(threshold):
    with pytest.raises(InputError, match="finite number"):
        make_run(LOG, PAIRS).with_threshold(threshold)


def test_undecided_pairs_lie_within_two_standard_errors():
    run = make_run(LOG, PAIRS)
    assert [run.num_undecided(), run.num_undecided(0.075), run.num_undecided(0.1)] == [2, 1, 0]


def test_a_cause_that_promotes_another_type_only_displaces():
    def direction(*graph, **summary):
        run = make_run(LOG, PAIRS, graph)
        run.summary.update(summary)
        return run.edges[1].direction

    assert direction(("a", "b", 9)) == "displaces"
    assert direction() == direction(("a", "b", 9), ("a", "c", -9)) == "inhibits"
    assert direction(("a", "b", 9), format_version=2) == "inhibits"


def test_a_run_shows_its_graph_by_name_and_as_text():
    log = make_log({"one": ["<b>", "a", "c"]})
    run = make_run(log, [], [("<b>", "a", 9), ("a", "c", 1)])
    assert run.graph.to_frame()[["cause", "effect", "called"]].values.tolist() == [
        ["<b>", "a", True],
        ["a", "c", False],
    ]
    assert run.graph.select(run.graph.called).to_frame().effect.tolist() == ["a"]
    assert "<td>&lt;b&gt;</td><td>a</td>" in run._repr_html_() and "<td>c</td>" not in run._repr_html_()
