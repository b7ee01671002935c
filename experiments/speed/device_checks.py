"""Whether the default device gives the CPU's numbers, and the same ones twice. A check that fails stops the run."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

import trace_jax as tj
from speed.timing import Measure
from speed.workload import CONTEXT, Workload
from trace_jax.graphs import MARGIN
from trace_jax.terminal.errors import TraceError

# TF32 products would be off by about ten times this, in nats.
FLOAT32_LIMIT = 1e-4
NUM_STEPS = 20


def checks(work: Workload) -> Iterator[Measure]:
    (decoder, params), sequences = work.llamas[0], work.random_sequences(8)

    def single_call(device: Any) -> np.ndarray:
        with jax.default_device(device):
            placed = jax.device_put(params, device)
            return np.asarray(tj.staircase_cmi(decoder, placed, jax.random.key(0), sequences[0], context=CONTEXT).cmi)

    def adaptive() -> Any:
        return work.llamas[0].score(sequences, intervention="atomic", threshold=MARGIN / 10)

    def training() -> Any:
        model, plan = tj.LagDecoder(work.small_decoder), tj.TrainingPlan(NUM_STEPS, num_evaluations=1)
        return tj.train_decoder(model, jax.random.key(0), sequences, sequences, plan, progress=False).params

    on_cpu = single_call(jax.devices("cpu")[0])
    yield _within("float32 CMI: the largest gap from the CPU's", single_call(jax.devices()[0]), on_cpu, FLOAT32_LIMIT)
    repeated = {"adaptive scoring": adaptive, "training": training, "sampling": lambda: work.sample(0, 64)}
    for name, call in repeated.items():
        yield _within(f"{name}: the largest gap between two runs with one seed", call(), call(), 0)


def _within(name: str, one: Any, other: Any, limit: float) -> Measure:
    flat = (np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)], dtype=float) for tree in (one, other))
    gap = float(np.abs(np.subtract(*map(np.nan_to_num, flat))).max())
    if not gap <= limit:
        raise TraceError(f"This device fails a check. {name} is {gap:.3g}, above {limit:g}.")
    return Measure(name, gap, "", f"≤ {limit:g}")
