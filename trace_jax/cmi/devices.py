"""The devices of this process, and the other processes of a `jax.distributed` job."""

from collections.abc import Iterable

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh

from trace_jax.storage.digests import bytes_digest
from trace_jax.terminal.errors import InputError

AXIS = "data"


def device_mesh(*, local: bool = False) -> Mesh:
    """A mesh with the one axis "data" over every process's devices, or with `local` over this process's."""
    return Mesh(np.array(jax.local_devices() if local else jax.devices()), (AXIS,))


def check_same_job(arrays: Iterable[np.ndarray], what: str) -> None:
    """Shares of different jobs would merge into a wrong result. This also connects the processes before they work."""
    if jax.process_count() == 1:
        return
    own = np.frombuffer(bytes_digest(array.astype(np.int64).tobytes() for array in arrays).encode(), np.uint8)
    if (multihost_utils.process_allgather(own) != own).any():
        raise InputError(f"The processes have different {what}")


def own_share(sizes: np.ndarray) -> np.ndarray:
    """The indices of the jobs that this process takes. They are dealt out by size, so the shares are even."""
    return np.sort(np.argsort(sizes, kind="stable")[jax.process_index() :: jax.process_count()])


def merge_shares(values: np.ndarray) -> None:
    """Fills in what the other processes computed. Each holds zeros outside its own share."""
    if jax.process_count() == 1:
        return
    flat = values.reshape(-1)
    step = 2**24 // jax.process_count()
    for first in range(0, flat.size, step):
        flat[first : first + step] = multihost_utils.process_allgather(flat[first : first + step]).sum(axis=0)
