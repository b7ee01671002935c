import functools
import threading

import jax
import pytest

from trace_jax.cmi.lanes import in_lanes


def test_calls_run_side_by_side_and_answer_in_order():
    second_is_done = threading.Event()
    calls = [lambda: second_is_done.wait(30), second_is_done.set, *(functools.partial(int, n) for n in range(9))]
    assert list(in_lanes(calls, 2)) == [True, None, *range(9)]


def test_an_error_arrives_before_the_rest_is_drawn():
    calls = iter([functools.partial(int, "x"), *[int] * 99])
    with pytest.raises(ValueError, match="invalid literal"):
        list(in_lanes(calls, 2))
    assert len(list(calls)) > 90


def test_lanes_keep_the_callers_precision():
    with jax.default_matmul_precision("tensorfloat32"):
        assert list(in_lanes([lambda: jax.config.jax_default_matmul_precision], 1)) == ["tensorfloat32"]
