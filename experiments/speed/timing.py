"""Clocks and gauges. Every time is wall time, taken after the result has arrived."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

NUM_PRODUCTS = 12


class Measure(NamedTuple):
    """One figure, with the project's target for it, and its lowest and highest round, where it has those."""

    name: str
    value: float
    unit: str
    target: str = ""
    spread: tuple[float, float] | None = None


class Timing(NamedTuple):
    """The fastest repeat, and how much longer the first call took, which is mostly compilation."""

    seconds: float
    compile_seconds: float
    result: Any


def timed_once(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = jax.block_until_ready(call())
    return time.perf_counter() - started, result


def timed(call: Callable[[], Any], repeats: int) -> Timing:
    first, result = timed_once(call)
    best = min(timed_once(call)[0] for _ in range(repeats))
    return Timing(best, max(first - best, 0.0), result)


def in_turns(calls: Sequence[Callable[[], Any]], rounds: int) -> Float[np.ndarray, "calls rounds"]:
    """Seconds, after one round that is not counted. Taking turns gives each call the same share of a noisy machine."""
    return np.array([[timed_once(call)[0] for call in calls] for _ in range(rounds + 1)])[1:].T


def median_measure(name: str, values: Float[np.ndarray, " rounds"], unit: str, target: str = "") -> Measure:
    return Measure(name, float(np.median(values)), unit, target, (float(values.min()), float(values.max())))


def matrix_product(dtype: Any) -> tuple[Callable[[], Any], float]:
    """Some plain large products on one device, and their FLOPs times the number of local devices."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), dtype)
    product = jax.jit(lambda matrix: jnp.matmul(matrix, matrix, precision="highest"))
    # Several CPU devices share the same cores.
    devices = 1 if jax.default_backend() == "cpu" else jax.local_device_count()
    return lambda: [product(matrix) for _ in range(NUM_PRODUCTS)], NUM_PRODUCTS * devices * 2 * size**3


def peak_memory() -> float:
    """In bytes so far: an accelerator's own, or else the whole process's."""
    if stats := jax.local_devices()[0].memory_stats():
        return stats["peak_bytes_in_use"]
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
