import functools
import os
import threading

import jax
import pytest

from trace_jax.cmi.engine.cores import num_cores
from trace_jax.cmi.engine.parallel_calls import in_lanes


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


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_only_the_cores_that_the_process_may_use_count():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert num_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert num_cores() == len(allowed)
