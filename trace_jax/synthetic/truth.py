"""Interventional truth: the atomic estimator, run on the generator itself."""

from collections.abc import Iterable

import jax
from jaxtyping import ArrayLike, Int, PRNGKeyArray

from trace_jax.cmi import CMIResult, score_sequences
from trace_jax.synthetic.world import World, generator

TRUTH_DRAWS = 10
# An estimate that shares the truth's draws shares its errors, and scores above the real ceiling.
TRUTH_STREAM = int.from_bytes(b"true")


def true_cmi(
    world: World,
    key: PRNGKeyArray,
    sequences: Iterable[Int[ArrayLike, " _"]],
    *,
    context: int = 0,
    progress: bool = True,
) -> list[CMIResult]:
    """The generator's own KL for each pair within its horizon. A pair is true where this exceeds δ.

    The draws are independent of an estimator's, even if both are given the same key.
    """
    return score_sequences(
        generator,
        world,
        jax.random.fold_in(key, TRUTH_STREAM),
        sequences,
        intervention="atomic",
        reduction="kl_of_means",
        max_lag=world.horizon,
        num_particles=TRUTH_DRAWS,
        context=context,
        progress=progress,
    )
