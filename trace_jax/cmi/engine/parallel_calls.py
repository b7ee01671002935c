"""Running several programs side by side. One alone cannot spread its many small steps over a CPU's cores."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax

from trace_jax.cmi.engine import memory
from trace_jax.cmi.engine.cores import num_cores
from trace_jax.cmi.protocol import Params

# Beyond this the host's own work, under Python's lock, is the limit.
MAX_LANES = 8
# A larger model's products fill the cores, and each lane holds a cache.
MAX_LANED_WEIGHTS = 20_000_000
# While the host prepares one lane's next call, the device runs the other's.
ACCELERATOR_LANES = 2


def lanes_per_device(params: Params) -> int:
    if not memory.on_cpu():
        return ACCELERATOR_LANES
    num_weights = sum(getattr(leaf, "size", 1) for leaf in jax.tree.leaves(params))
    cores = num_cores() // jax.local_device_count()
    return max(min(cores, MAX_LANES), 1) if num_weights <= MAX_LANED_WEIGHTS else 1


def in_lanes[Result](calls: Iterable[Callable[[], Result]], num_lanes: int) -> Iterator[Result]:
    """Each call's result, in order. Calls are drawn in this thread, at most two for each lane ahead."""
    precision: Any = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]

    def run(call: Callable[[], Result]) -> Result:
        # JAX keeps this setting for each thread.
        with jax.default_matmul_precision(precision):
            return call()

    started: collections.deque[Future[Result]] = collections.deque()
    pool = ThreadPoolExecutor(num_lanes)
    try:
        for call in calls:
            started.append(pool.submit(run, call))
            if len(started) > 2 * num_lanes:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    except Exception:
        # The caller may try again, with the memory that the other lanes hold.
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_cores[Part, Result](function: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """`map` with a lane for each core, for NumPy's work on large arrays, which lets go of Python's lock."""
    return in_lanes((functools.partial(function, part) for part in parts), min(num_cores(), MAX_LANES))
