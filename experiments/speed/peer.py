"""trace-jax against `seq2cause`, with the same weights, sequences and number of particles."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from seq2cause.adapters import HFModelAdapter
from seq2cause.diagnostics import compute_cmi_matrix, compute_cmi_matrix_sparse

from speed.timing import Measure, in_turns, median_measure
from speed.torch_llama import on_each, twin
from speed.workload import CONTEXT, MAX_LAG, Llama, Workload
from trace_jax.terminal.errors import TraceError

# The peer's sparse path needs a context longer than the lag, so both sides get that one there.
SPARSE_CONTEXT = MAX_LAG + 1
STRATEGIES = {"staircase": "full", "atomic": "atomic"}
CPU_SEQUENCES, ACCELERATOR_SEQUENCES = 16, 256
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
    race, name = Race(work, llama, sizes.num_particles, count), f"{llama.name}, N = {sizes.num_particles}"
    sparse, full = race.against_sparse(), race.against_dense("staircase", count)
    yield median_measure(f"{name}: lag ≤ 6 against the sparse path (the same pairs)", sparse, "×", "≥ 15")
    yield median_measure(f"{name}: lag ≤ 6 against the full path (which scores every lag)", full, "×")
    for intervention in STRATEGIES:
        ratios = race.against_dense(intervention, count // 4, max_lag=None)
        yield median_measure(f"{name}: {intervention}, all lags on both sides", ratios, "×")


def _their_cmi(model: Any, sequences: np.ndarray, num_particles: int, intervention: str) -> np.ndarray:
    strategy = STRATEGIES[intervention]
    return on_each(lambda tokens: compute_cmi_matrix(model, tokens, CONTEXT, num_particles, strategy), sequences)


class Race:
    """How many times as long the peer takes for a sequence, in each round. It scores one a call, so a few do."""

    def __init__(self, work: Workload, llama: Llama, num_particles: int, count: int) -> None:
        self.llama, self.num_particles, self.repeats = llama, num_particles, work.sizes.repeats
        self.sequences, self.few = work.random_sequences(count), work.random_sequences(work.sizes.num_peer_sequences)
        self.model = HFModelAdapter(twin(llama))

    def against_dense(self, intervention: str, count: int, **options: Any) -> np.ndarray:
        theirs = functools.partial(_their_cmi, self.model, self.few, self.num_particles, intervention)
        return self._ratios(theirs, self.sequences[:count], intervention=intervention, **options)

    def against_sparse(self) -> np.ndarray:
        def call(tokens: Any) -> Any:
            return compute_cmi_matrix_sparse(self.model, tokens, SPARSE_CONTEXT, MAX_LAG, self.num_particles)

        return self._ratios(functools.partial(on_each, call, self.few), self.sequences, context=SPARSE_CONTEXT)

    def _ratios(self, theirs: Callable[[], Any], sequences: np.ndarray, **options: Any) -> np.ndarray:
        ours = functools.partial(self.llama.score, sequences, num_particles=self.num_particles, **options)
        their_seconds, our_seconds = in_turns([theirs, ours], self.repeats)
        return their_seconds / len(self.few) / (our_seconds / len(sequences))
