"""How fast trace-jax scores and samples, and how its time grows with the log."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from speed.timing import Measure, matmul_rate, peak_memory, timed
from speed.workload import Llama, Workload
from trace_jax.cmi.precision import matrix_dtype
from trace_jax.graphs import MARGIN


def scoring(work: Workload) -> Iterator[Measure]:
    """The staircase to lag 6, in float32, and also in bfloat16 where that is the device's default."""
    sizes = work.sizes
    for precision in dict.fromkeys(["float32", matrix_dtype("auto").name]):
        rate = matmul_rate(precision)
        yield Measure(f"plain matrix product, {precision}", rate / 1e9, "GFLOP/s")
        for llama in work.llamas:
            # The number of sequences follows the device's speed, so the run is short on any device.
            flops = _token_flops(llama) * sizes.num_particles * sizes.length * 6
            count = int(np.clip(sizes.seconds * rate / flops / 2, 1, sizes.most_sequences))
            call = functools.partial(llama.at(precision).score, work.random_sequences(count))
            timing = timed(functools.partial(call, num_particles=sizes.num_particles), sizes.repeats)
            tokens = sum(sizes.num_particles * result.tested.sum() + sizes.length for result in timing.result)
            name, target = f"{llama.name}, {precision}, N = {sizes.num_particles}", "≥ 75" * (llama is work.llamas[-1])
            yield Measure(f"{name}: speed", count / timing.seconds, "sequences/s")
            yield Measure(f"{name}: compilation", timing.compile_seconds, "s")
            share = tokens * _token_flops(llama) / timing.seconds / rate
            yield Measure(f"{name}: useful share of the matrix rate", 100 * share, "%", target)
    yield Measure("peak memory", peak_memory() / 1e9, "GB")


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
    matrices = sum(leaf.size for leaf in jax.tree.leaves(llama.params) if leaf.ndim == 2)
    return 2 * (matrices - llama.decoder.vocab_size * llama.decoder.width)
