"""trace-jax against `seq2cause`, with the same weights, sequences and number of particles."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from seq2cause.adapters import HFModelAdapter
from seq2cause.diagnostics import compute_cmi_matrix, compute_cmi_matrix_sparse

from speed.timing import Measure, timed
from speed.torch_llama import on_each, twin
from speed.workload import CONTEXT, MAX_LAG, Llama, Workload
from trace_jax.terminal.errors import InputError, TraceError

# The peer's sparse path needs a context longer than the lag, so both sides get that one there.
SPARSE_CONTEXT = MAX_LAG + 1
STRATEGIES = {"staircase": "full", "atomic": "atomic"}
CPU_SEQUENCES, ACCELERATOR_SEQUENCES = 8, 256
AGREEMENT_PARTICLES = 128
AGREEMENT_LENGTH = 16
AGREEMENT_LIMIT = 1.4


def peer(work: Workload) -> Iterator[Measure]:
    for intervention in STRATEGIES:
        name = f"{intervention}: distance from the peer's CMI, over that between two of our keys"
        ratio = disagreement(work, intervention)
        if not ratio <= AGREEMENT_LIMIT:
            raise TraceError(
                f"The two disagree beyond Monte-Carlo error, so no speed is compared. {name}: {ratio:.2f}."
            )
        yield Measure(name, ratio, "×", f"≤ {AGREEMENT_LIMIT}")
    for llama in work.llamas:
        yield from _speedups(work, llama)


def h100(work: Workload) -> Iterator[Measure]:
    """The paper's workload in bfloat16. The peer scores one sequence a call, so a few give its rate."""
    sizes, llama = work.sizes, work.llamas[-1].at("bfloat16")
    if jax.default_backend() == "cpu" and sizes.num_gpu_sequences > CPU_SEQUENCES:
        raise InputError("The h100 row would take hours on a CPU. Run it on a GPU, or try it with --preset smoke.")
    race = _Race(work, llama, sizes.many_particles, sizes.num_gpu_sequences)
    name = f"{sizes.num_gpu_sequences:,} sequences, N = {sizes.many_particles}, {llama.name}, bfloat16"
    yield Measure(name, race.ours() * sizes.num_gpu_sequences, "s", "≤ 5 on an H100")
    yield Measure(f"{name}: against the sparse path", race.sparse() / race.ours(context=SPARSE_CONTEXT), "×", "≥ 10")


def disagreement(work: Workload, intervention: str) -> float:
    """About 1 if the two estimate the same CMI, since each then differs from ours as another key of ours does."""
    decoder, params = work.llamas[0]
    # A sharper output layer, so that the causes matter.
    llama = Llama(decoder, params | {"head": 1.5 * params["head"]})
    sequences = work.random_sequences(12, AGREEMENT_LENGTH)
    theirs = _their_cmi(HFModelAdapter(twin(llama)), sequences, AGREEMENT_PARTICLES, intervention)
    options = {"intervention": intervention, "reduction": "kl_of_means", "num_particles": AGREEMENT_PARTICLES}
    ours, again = (
        np.array([one.cmi for one in llama.score(sequences, seed, max_lag=None, **options)]) for seed in (0, 1)
    )
    # The peer's matrix is [cause, effect] after the context, and its staircase leaves out the first cause.
    causes, effects = np.add(np.triu_indices(AGREEMENT_LENGTH - CONTEXT - 1, 1), 1)
    cells = np.s_[:, CONTEXT + causes, effects - causes - 1]

    def distance(other: np.ndarray) -> float:
        # Cell by cell, so that a few large cells do not decide it. 1e-6 is the peer's rounding.
        return float(np.abs(np.log(np.abs(other) + 1e-6) - np.log(ours[cells] + 1e-6)).mean())

    return distance(theirs[:, causes, effects]) / distance(again[cells])


def _speedups(work: Workload, llama: Llama) -> Iterator[Measure]:
    sizes = work.sizes
    count = CPU_SEQUENCES if jax.default_backend() == "cpu" else ACCELERATOR_SEQUENCES
    race, name = _Race(work, llama, sizes.num_particles, count), f"{llama.name}, N = {sizes.num_particles}"
    dense = {intervention: race.dense(intervention) for intervention in STRATEGIES}
    sparse = race.sparse() / race.ours(context=SPARSE_CONTEXT)
    yield Measure(f"{name}: lag ≤ 6 against the sparse path (the same pairs)", sparse, "×", "≥ 6")
    full = dense["staircase"] / race.ours()
    yield Measure(f"{name}: lag ≤ 6 against the full path (which scores every lag)", full, "×", "≥ 15")
    for intervention, seconds in dense.items():
        ours = race.ours(count // 4, intervention=intervention, max_lag=None)
        yield Measure(f"{name}: {intervention}, all lags on both sides", seconds / ours, "×", "≥ 2.5")


def _their_cmi(model: Any, sequences: np.ndarray, num_particles: int, intervention: str) -> np.ndarray:
    strategy = STRATEGIES[intervention]
    return on_each(lambda tokens: compute_cmi_matrix(model, tokens, CONTEXT, num_particles, strategy), sequences)


class _Race:
    """Each side's seconds per sequence, after a first call that is not counted."""

    def __init__(self, work: Workload, llama: Llama, num_particles: int, count: int) -> None:
        self.llama, self.num_particles, self.repeats = llama, num_particles, work.sizes.repeats
        self.sequences, self.few = work.random_sequences(count), work.random_sequences(work.sizes.num_peer_sequences)
        self.model = HFModelAdapter(twin(llama))

    def ours(self, count: int | None = None, **options: Any) -> float:
        call = functools.partial(self.llama.score, num_particles=self.num_particles, **options)
        return self._seconds(call, self.sequences[:count])

    def dense(self, intervention: str) -> float:
        return self._seconds(lambda few: _their_cmi(self.model, few, self.num_particles, intervention), self.few)

    def sparse(self) -> float:
        def call(tokens: Any) -> Any:
            return compute_cmi_matrix_sparse(self.model, tokens, SPARSE_CONTEXT, MAX_LAG, self.num_particles)

        return self._seconds(functools.partial(on_each, call), self.few)

    def _seconds(self, call: Any, sequences: np.ndarray) -> float:
        return timed(lambda: call(sequences), self.repeats).seconds / len(sequences)
