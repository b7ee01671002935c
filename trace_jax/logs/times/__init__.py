"""Reading a column of times. One way of reading must fit the whole column, and leave no doubt."""

from trace_jax.logs.times.result import ORDER_ONLY

__all__ = ["ORDER_ONLY"]
