"""A result's other shapes: a square, a table and a picture."""

import jax
import numpy as np
import pytest

import trace_jax as tj
from tiny_models import KEY, repeats

TOKENS = np.array([[3, 3, 1, 1], [0, 2, 2, 4]])
NAMES = ["a", "$b^$", "c", "d", "e"]


@pytest.fixture
def stacked():
    return jax.vmap(lambda tokens: tj.atomic_cmi(repeats, 6.0, KEY, tokens, max_lag=2, num_particles=64))(TOKENS)


def test_the_square_and_the_table_hold_the_same_cells(stacked):
    frame, square = stacked.to_frame(TOKENS, NAMES), np.asarray(stacked.dense())
    assert square.shape == (2, 4, 4) and len(frame) == 2 * (3 + 2)
    np.testing.assert_array_equal(square[frame.sequence, frame.cause_position, frame.effect_position], frame.cmi)
    assert square.sum() == pytest.approx(frame.cmi.sum())
    promoted = frame[(frame.cmi > 0.3) & (frame.sign > 0)]
    assert list(zip(promoted.cause, promoted.effect, strict=True)) == [("d", "d"), ("$b^$", "$b^$"), ("c", "c")]
    single = jax.tree.map(lambda field: field[1], stacked)
    assert single.to_frame(TOKENS[1]).cause.tolist() == [0, 0, 2, 2, 2]
    with pytest.raises(ValueError, match="a name for each"):
        single.to_frame(TOKENS[1], NAMES[:2])


def test_the_picture_has_an_arc_for_each_called_pair_and_keeps_names_as_text(stacked):
    figure = tj.plot(stacked, TOKENS, NAMES)
    heat_map, arcs = figure.axes[:2]
    assert len(arcs.patches) == tj.graphs.call_pairs(stacked)[0].sum() > 0
    assert [label.get_text() for label in heat_map.get_xticklabels()] == ["d", "d", "$b^$", "$b^$"]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_graph_tools_take_a_stacked_result(stacked):
    listed, truth = list(map(tj.CMIResult, *stacked)), tj.graphs.call_pairs(stacked, 0.1)
    one, other = (tj.graphs.select_threshold(TOKENS, results, truth) for results in (stacked, listed))
    np.testing.assert_array_equal(one.curve, other.curve)
    assert tj.graphs.summary_graph(TOKENS, truth)[0].tolist() == [[3, 1]]
    with pytest.raises(ValueError, match="boolean"):
        tj.graphs.summary_graph(TOKENS[0], stacked.cmi[0])
