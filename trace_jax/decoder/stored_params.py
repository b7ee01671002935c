"""Parameters as an Orbax checkpoint.

Orbax takes parts of a path for patterns and URLs, so it only ever sees a copy in a temporary folder.
"""

import logging
import shutil
import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from trace_jax.cmi.protocol import Params

OVERHEAD_BYTES = 2**15


def write_params(folder: Path, params: Params) -> None:
    """The same parameters give the same files, but for Orbax's timings."""
    with _written_aside(folder, params) as copy, _checkpointer(_handler()) as checkpointer:
        checkpointer.save(copy, jax.device_get(params))


def write_step(folder: Path, trees: dict[str, Params]) -> None:
    """One step of a `CheckpointManager`. Each tree gets a folder of its name, which `read_params` reads."""
    registry = ocp.handlers.DefaultCheckpointHandlerRegistry()
    for name in trees:
        registry.add(name, ocp.args.PyTreeSave, _handler())
    options = ocp.CompositeOptions(multiprocessing_options=_alone())
    handler = ocp.CompositeCheckpointHandler(handler_registry=registry, composite_options=options)
    items = {name: ocp.args.PyTreeSave(tree) for name, tree in jax.device_get(trees).items()}
    with _written_aside(folder, trees) as copy, _checkpointer(handler) as checkpointer:
        checkpointer.save(copy, args=ocp.args.Composite(**items))


def read_params(folder: Path, shapes: Params) -> Params:
    """NumPy arrays: they belong to no device, so they follow the caller's sharding."""
    target = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), shapes)
    with _private_path() as copy, _checkpointer(_handler()) as checkpointer:
        _copy_files(folder, copy)
        params = checkpointer.restore(copy, target, restore_args=ocp.checkpoint_utils.construct_restore_args(target))
    # Orbax checks the shapes of device arrays only.
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, target):
        raise ValueError("its parameters do not have the sizes that its description gives")
    return params


def _alone() -> ocp.options.MultiprocessingOptions:
    """By default Orbax waits for every host of a `jax.distributed` job."""
    me = jax.process_index()
    return ocp.options.MultiprocessingOptions(primary_host=me, active_processes={me})


def _handler() -> ocp.PyTreeCheckpointHandler:
    """OCDBT names its files at random, and Zarr 2 hides some from those who copy the folder."""
    return ocp.PyTreeCheckpointHandler(use_ocdbt=False, use_zarr3=True, multiprocessing_options=_alone())


def _checkpointer(handler: ocp.CheckpointHandler) -> ocp.Checkpointer:
    return ocp.Checkpointer(handler, multiprocessing_options=_alone())


@contextmanager
def _private_path() -> Generator[Path]:
    with tempfile.TemporaryDirectory(prefix="trace-jax-") as scratch:
        yield Path(scratch).resolve() / "params"


@contextmanager
def _written_aside(folder: Path, arrays: Params) -> Generator[Path]:
    """Yields the path for Orbax to write, and copies that to `folder`."""
    with _private_path() as copy:
        _check_room(copy.parent, arrays)
        logging.getLogger("absl").addFilter(_is_worth_showing)
        yield copy
        # Only their presence counts, and they name the temporary folder.
        for mark in copy.rglob("commit_success.txt"):
            mark.write_bytes(b"")
        _copy_files(copy, folder)


def _check_room(folder: Path, params: Params) -> None:
    """On a full disk, Orbax prints a traceback for each array."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(bytes(leaf.nbytes + OVERHEAD_BYTES) for leaf in jax.tree.leaves(params))


def _is_worth_showing(record: logging.LogRecord) -> bool:
    """Orbax warns that it found no OCDBT files even when it was told to write none."""
    return "Skipping merge of OCDBT" not in str(record.msg)


def _copy_files(source: Path, target: Path) -> None:
    """`copytree` would copy permissions too, and turn a full disk into a list of errors."""
    for path in filter(Path.is_file, source.rglob("*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
