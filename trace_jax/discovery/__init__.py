"""From a log to its causes: the one layer that joins reading, training, scoring and reporting."""

from trace_jax.discovery.fitting import fit
from trace_jax.discovery.model_folder import Fit, load_fit
from trace_jax.discovery.running import discover

__all__ = ["Fit", "discover", "fit", "load_fit"]
