"""Reading and adding by index, with the same result in every run.

A GPU adds into one place in whatever order its threads arrive, so a sum that scatters rounds differently each time.
A CPU keeps the order, and takes the plain way.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from trace_jax.cmi.engine import memory


def lookup(table: Float[Array, "V D"], ids: Int[Array, "..."], mode: str = "clip") -> Float[Array, "... D"]:
    """`table[ids]`. On an accelerator its gradient is a matrix product, and no scatter."""
    rows = jnp.take(table, ids, axis=0, mode=mode)
    return rows if memory.on_cpu() else _as_product(jax.lax.stop_gradient(rows), table, ids)


def add_at(values: Float[Array, " V"], indices: Int[Array, " n"], amounts: Float[Array, " n"]) -> Float[Array, " V"]:
    """`values.at[indices].add(amounts)`, without the indices past the end. An accelerator sums equal ones first."""
    if memory.on_cpu():
        return values.at[indices].add(amounts, mode="drop")
    equal, order = indices[:, None] == indices[None], jnp.arange(len(indices))
    targets = jnp.where(equal.argmax(axis=1) == order, indices, len(values) + 1 + order)
    totals = jnp.where(equal, amounts[None], 0.0).sum(axis=1)
    return values.at[targets].add(totals, mode="drop", unique_indices=True)


@jax.custom_jvp
def _as_product(rows: Array, table: Array, ids: Array) -> Array:
    return rows


@_as_product.defjvp
def _product_tangent(primals: Any, tangents: Any) -> tuple[Array, Array]:
    rows, table, ids = primals
    return rows, jnp.matmul(jax.nn.one_hot(ids, len(table), dtype=table.dtype), tangents[1], precision="highest")
