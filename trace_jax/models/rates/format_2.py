"""The rates of model format 2: counts of effects in bins of delay that all pairs of types share."""

from collections.abc import Mapping

import numpy as np

from trace_jax.models.kernels.terms import Kernels, Windows

SMALLEST_COUNT = 0.01


def kernels_of_format_2(stored: Mapping[str, np.ndarray]) -> tuple[Kernels, float]:
    """The same rates as kernels, and the length of their tick. Bin 0 holds ties, and bin 1 the first tick."""
    tick = float(stored["bin_ends"][1])
    stops = np.floor(stored["bin_ends"] / tick + 1e-6).astype(int) + 1
    starts = np.append(0, stops[:-1])
    group, bins = np.nonzero((stored["counts"] > SMALLEST_COUNT) & (stops > starts))
    hops, cause, effect = stored["groups"][group].T
    heights = stored["counts"][group, bins] / stored["exposure"][group] / (stops - starts)[bins]
    return Kernels(Windows(cause, effect, hops, starts[bins], stops[bins]), heights), tick
