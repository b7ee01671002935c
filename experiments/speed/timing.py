"""Clocks and gauges. Every time is wall time, taken after the result has arrived."""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


class Measure(NamedTuple):
    """One figure, with the target that the project sets for it, if any."""

    name: str
    value: float
    unit: str
    target: str = ""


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


def matmul_rate(dtype: Any) -> float:
    """FLOP/s of a plain large matrix product on one device, times the number of local devices."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), dtype)
    product = jax.jit(lambda matrix: jnp.matmul(matrix, matrix, precision="highest"))
    # Several CPU devices share the same cores.
    devices = 1 if jax.default_backend() == "cpu" else jax.local_device_count()
    return devices * 2 * size**3 / timed(lambda: product(matrix), 5).seconds


def peak_memory() -> float:
    """In bytes so far: an accelerator's own, or else the whole process's."""
    if stats := jax.local_devices()[0].memory_stats():
        return stats["peak_bytes_in_use"]
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
