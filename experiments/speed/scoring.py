"""How fast trace-jax scores and samples, and how its time grows with the log."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from speed.timing import Measure, in_turns, matrix_product, median_measure, peak_memory, timed, timed_once
from speed.workload import MAX_LAG, PEER_PACKAGES, Llama, Workload, missing_packages
from trace_jax.cmi.precision import matrix_dtype
from trace_jax.graphs import MARGIN
from trace_jax.terminal.errors import InputError

MOST_CPU_SEQUENCES = 8


def scoring(work: Workload) -> Iterator[Measure]:
    """The staircase to lag 6, in float32, and also in bfloat16 where that is the device's default."""
    sizes = work.sizes
    for precision in dict.fromkeys(["float32", matrix_dtype("auto").name]):
        product, product_flops = matrix_product(precision)
        rates = product_flops / in_turns([product], sizes.repeats)[0]
        yield median_measure(f"plain matrix product, {precision}", rates / 1e9, "GFLOP/s")
        for llama in work.llamas:
            # The number of sequences follows the device's speed, so the run is short on any device.
            flops = _token_flops(llama) * sizes.num_particles * sizes.length * MAX_LAG
            count = int(np.clip(sizes.seconds * rates.max() / flops / 2, 1, sizes.most_sequences))
            sequences = work.random_sequences(count)
            call = functools.partial(llama.at(precision).score, sequences, num_particles=sizes.num_particles)
            first, results = timed_once(call)
            seconds, reference = in_turns([call, product], sizes.repeats)
            tokens = sum(sizes.num_particles * result.tested.sum() + sizes.length for result in results)
            name, target = f"{llama.name}, {precision}, N = {sizes.num_particles}", "≥ 75" * (llama is work.llamas[-1])
            yield median_measure(f"{name}: speed", count / seconds, "sequences/s")
            yield Measure(f"{name}: compilation", max(first - seconds.min(), 0), "s")
            shares = tokens * _token_flops(llama) / seconds / (product_flops / reference)
            yield median_measure(f"{name}: useful share of the matrix rate", 100 * shares, "%", target)
    yield Measure("peak memory", peak_memory() / 1e9, "GB")


def h100(work: Workload) -> Iterator[Measure]:
    """The paper's workload in bfloat16, and beside the peer where that is installed."""
    sizes, llama = work.sizes, work.llamas[-1].at("bfloat16")
    if jax.default_backend() == "cpu" and sizes.num_gpu_sequences > MOST_CPU_SEQUENCES:
        raise InputError("The h100 row would take hours on a CPU. Run it on a GPU, or try it with --preset smoke.")
    sequences = work.random_sequences(sizes.num_gpu_sequences)
    (seconds,) = in_turns([lambda: llama.score(sequences, num_particles=sizes.many_particles)], sizes.repeats)
    name = f"{len(sequences):,} sequences, N = {sizes.many_particles}, {llama.name}, bfloat16"
    yield median_measure(name, seconds, "s", "≤ 3 on an H100")
    if not missing_packages(PEER_PACKAGES):
        from speed.peer import Race

        ratios = Race(work, llama, sizes.many_particles, len(sequences)).against_sparse()
        yield median_measure(f"{name}: against the sparse path", ratios, "×", "≥ 20")


def sampling(work: Workload) -> Iterator[Measure]:
    timing = timed(lambda: work.sample(0, work.sizes.num_sampled), work.sizes.repeats)
    yield Measure("the generator's sampling", work.sizes.num_sampled / timing.seconds, "sequences/s", "≥ 10,000")


def scaling(work: Workload) -> Iterator[Measure]:
    """Compiled, and with the adaptive estimator that `discover` uses."""
    llama = Llama(work.small_decoder, work.small_decoder.init(jax.random.key(0)))
    length, long = work.sizes.length, work.sizes.long_length

    def seconds(count: int, length: int) -> float:
        options: dict[str, Any] = {"intervention": "atomic", "threshold": MARGIN}
        return timed(lambda: llama.score(work.random_sequences(count, length), **options), work.sizes.repeats).seconds

    more = seconds(10 * long // length, length) / seconds(long // length, length)
    yield Measure(f"{10 * long:,} against {long:,} events, in sequences of {length}", more, "× the time", "≤ 12")
    longer = seconds(1, 10 * long) / seconds(1, long)
    yield Measure(f"a sequence of {10 * long:,} against one of {long:,}", longer, "× the time", "≤ 12")


def _token_flops(llama: Llama) -> int:
    """The weight matrices alone: attention's own products, padding and lookups do not count as useful."""
    weights = jax.tree.leaves_with_path(llama.params)
    return 2 * sum(leaf.size for path, leaf in weights if path[-1].key in ("kernel", "head", "mlp_hidden"))
