"""A rough forecast of how long a set of studies will take on this machine."""

import timeit
from collections.abc import Iterable

import jax
import jax.numpy as jnp

from common.study import CONTEXT, LENGTH, Study

# Both were measured on a 2-core CPU; the share covers sampling and truth too.
SHARE_OF_MATMUL_RATE = 0.28
COMPILE_SECONDS = 20


def forecast(studies: Iterable[Study]) -> str:
    studies = list(studies)
    left = [study for study in studies if not study.is_scored]
    if not left:
        return f"All {len(studies)} worlds are in the cache, so this takes seconds."
    seconds = COMPILE_SECONDS * len(left) + sum(map(_operations, left)) / (SHARE_OF_MATMUL_RATE * _matmul_rate())
    return (
        f"{len(left)} of {len(studies)} worlds are left: about {max(1, round(seconds / 60))} min on this machine. "
        "Finished work is kept, so the same command goes on after an interruption."
    )


def _operations(study: Study) -> float:
    preset, plan = study.preset, study.preset.recipe.plan
    shapes = jax.eval_shape(preset.recipe.decoder(study.spec.vocab_size).init, jax.random.key(0))
    weights = sum(leaf.size for leaf in jax.tree.leaves(shapes)) - shapes["head"].size
    causes = LENGTH - CONTEXT - 1
    rows = 2 * preset.num_sequences * study.spec.horizon + preset.num_all_lag_sequences * causes / 2
    trained_tokens = plan.num_steps * plan.batch_size * LENGTH if study.needs_training else 0
    return weights * (6 * trained_tokens + 2 * rows * causes * preset.num_particles)


def _matmul_rate(size: int = 2048) -> float:
    """The best of several products, because the first ones also pay for fresh memory."""
    matrix = jnp.ones((size, size))
    seconds = timeit.repeat(lambda: (matrix @ matrix).block_until_ready(), number=1, repeat=15)
    return 2 * size**3 / min(seconds)
