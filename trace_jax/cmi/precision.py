"""The number formats of the matrix work. Log-probabilities are float32 whatever these are."""

from contextlib import AbstractContextManager
from typing import Any, Literal

import jax
import jax.numpy as jnp

type Precision = Literal["auto", "float32", "bfloat16"]


def matrix_dtype(precision: Precision) -> Any:
    """With "auto", bfloat16 on NVIDIA GPUs that multiply it in hardware (Ampere and later), and float32 elsewhere."""
    if precision != "auto":
        return jnp.dtype(precision)
    major, _, minor = str(getattr(jax.local_devices()[0], "compute_capability", "")).partition(".")
    return jnp.dtype("bfloat16" if minor and major.isdigit() and int(major) >= 8 else "float32")


def true_float32() -> AbstractContextManager[Any]:
    """Stops a GPU from rounding float32 products to TF32's 10 bits, unless the user has chosen a precision."""
    return jax.default_matmul_precision(jax.config.jax_default_matmul_precision or "highest")  # type: ignore[attr-defined]
