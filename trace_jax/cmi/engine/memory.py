"""How many bytes the device has, and how many a piece of work takes. Nothing here runs a model."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import jax

# About this many arrays of the largest size are alive at once.
LIVE_ARRAYS = 4
# With so many items, what they share weighs nothing beside what each has.
MANY = 2**20


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def device_bytes() -> float:
    """What JAX may take on each device. A CPU states no limit."""
    return min((device.memory_stats() or {}).get("bytes_limit", math.inf) for device in jax.local_devices())


def free_bytes(params: Any) -> float:
    """Beside the parameters, and a copy of them in another format or layout."""
    return max(device_bytes() - 2 * tree_bytes(params), 0)


def tree_bytes(tree: Any) -> int:
    leaves = (leaf for leaf in jax.tree.leaves(tree) if hasattr(leaf, "shape"))
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in leaves)


def working_bytes(function: Callable[[Any, Any], Any], shared: Any, item: Any) -> float:
    """What one more item takes while `function(shared, item)` is mapped over many. Shapes may stand for arrays."""
    items = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((MANY, *leaf.shape), leaf.dtype), item)
    return (
        LIVE_ARRAYS * max(_array_bytes(jax.make_jaxpr(jax.vmap(function, (None, 0)))(shared, items)), default=1) / MANY
    )


def is_out_of_memory(error: Exception) -> bool:
    # JAX has one class for all its runtime errors, and raises some of them as a ValueError.
    return "RESOURCE_EXHAUSTED" in str(error)


def _array_bytes(program: Any) -> Iterator[int]:
    for equation in getattr(program, "eqns", ()):
        yield from (tree_bytes(variable.aval) for variable in equation.outvars)
        for inner in jax.tree.leaves(list(equation.params.values())):
            yield from _array_bytes(inner)
