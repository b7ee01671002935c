"""What adaptive particles and bfloat16 change in the calls, on the paper's world."""

import functools
from collections.abc import Iterator

import numpy as np

import trace_jax as tj
from speed.timing import Measure, timed, timed_once
from speed.workload import Workload, score
from trace_jax.graphs import MARGIN, call_pairs


def adaptive(work: Workload) -> Iterator[Measure]:
    """The atomic estimator with adaptive particles, against a fixed number. Neither time includes compilation."""
    sequences, most = work.test_sequences, work.sizes.many_particles
    for name, model in {"generator": (tj.synthetic.generator, work.world), "trained decoder": work.trained}.items():
        run = functools.partial(score, *model, intervention="atomic", num_particles=most)
        quick = timed(functools.partial(run, sequences, threshold=MARGIN), work.sizes.repeats)
        # The fixed run is too slow to repeat whole, so it goes in parts, and the fastest part sets its time.
        parts = [timed_once(functools.partial(run, part, seed)) for seed, part in enumerate(np.split(sequences, 8))]
        fixed_seconds = len(parts) * min(seconds for seconds, _ in parts)
        fixed = [result for _, results in parts for result in results]
        yield Measure(f"{name}: adaptive against N = {most}", fixed_seconds / quick.seconds, "× the speed", "≥ 10")
        yield Measure(f"{name}: F1 at N = {most}", work.f1(fixed), "")
        yield Measure(f"{name}: adaptive F1, less that", work.f1(quick.result) - work.f1(fixed), "", "≥ -0.003")


def bfloat16(work: Workload) -> Iterator[Measure]:
    """The trained decoder with the same draws in both formats. Other draws in float32 give the yardstick."""
    for intervention in ("atomic", "staircase"):
        exact, rounded, redrawn = (
            work.trained.at(precision).score(work.test_sequences, seed, intervention=intervention)
            for precision, seed in [("float32", 0), ("bfloat16", 0), ("float32", 1)]
        )
        yield Measure(f"{intervention}: F1 in bfloat16, less float32's", work.f1(rounded) - work.f1(exact), "")
        for threshold in (MARGIN, 3e-5):
            name = f"{intervention}, threshold {threshold:g}: calls changed by"
            yield Measure(f"{name} bfloat16", _changed(exact, rounded, threshold), "%")
            yield Measure(f"{name} another key", _changed(exact, redrawn, threshold), "%")


def _changed(results: list[tj.CMIResult], others: list[tj.CMIResult], threshold: float) -> float:
    """The pairs that only one of the two calls, as a percentage of those that either calls."""
    one, other = (np.array([call_pairs(result, threshold) for result in each]) for each in (results, others))
    return 100 * (one != other).sum() / max((one | other).sum(), 1)
