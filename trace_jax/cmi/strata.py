"""The draws of the adaptive estimator, laid out so that any first few of them are a fair sample.

The atomic intervention redraws one event, so its mean is a sum over event types. The types are split into
strata of about equal weight, each stratum gives one draw, and the strata come in the order of a priority sample
(Duffield, Lund and Thorup). No type is drawn twice, and once every type is drawn the sum is exact.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from trace_jax.cmi.reductions import Contrast, Estimate, Reduction, Weights, reduce_particles

# Positions take their draws from this many lists, which costs far less than a sort for each position.
NUM_LISTS = 2048


class Strata(NamedTuple):
    """What weighs the draws of each list. The arrays are on the host or the device."""

    noise: Any  # [V], summing to 1
    masses: Any  # [lists, N]: the weight of each draw's stratum
    cutoffs: Any  # [lists, N]: the highest priority among the later draws; 0 after the last


def independent_draws(
    rng: np.random.Generator, noise: Float[np.ndarray, " V"], count: int
) -> Int[np.ndarray, "lists N"]:
    return rng.choice(len(noise), (NUM_LISTS, count), p=noise).astype(np.int32)


def stratified_draws(
    rng: np.random.Generator, noise: Float[np.ndarray, " V"], most: int
) -> tuple[Int[np.ndarray, "lists N"], Strata]:
    """`most` distinct types in each list, or all that have any weight."""
    types = np.argsort(-noise, kind="stable")[: np.count_nonzero(noise)]
    cumulative = np.append(0.0, np.cumsum(noise[types]))
    edges = _stratum_edges(cumulative, min(most, len(types)))
    masses = np.add.reduceat(noise[types], edges[:-1])
    within, luck = rng.random((2, NUM_LISTS, len(masses)))
    ranks = np.searchsorted(cumulative, cumulative[edges[:-1]] + within * masses, side="right") - 1
    draws = types[np.clip(ranks, edges[:-1], edges[1:] - 1)]

    priorities = masses / (1 - luck)
    order = np.argsort(-priorities, axis=1)
    cutoffs = np.pad(np.take_along_axis(priorities, order[:, 1:], axis=1), ((0, 0), (0, 1)))
    strata = Strata(*(array.astype(np.float32) for array in (noise, masses[order], cutoffs)))
    return np.take_along_axis(draws, order, axis=1).astype(np.int32), strata


def stratified_weights(
    strata: Strata, lists: Int[Array, " P"], draws: Int[Array, "N P"], causes: Int[Array, " P"]
) -> Weights:
    """The weights of the cause's own type (row 0) and of the first `N` draws of each list.

    Redrawing the cause as itself changes nothing, so that term is known without a draw. It is also the rare draw
    that most often dominates the mean.
    """
    own, others = strata.noise[causes], draws != causes[None]
    weights = jnp.where(others, strata.noise[draws], 0.0)
    # A draw stands for its weight over its chance of being drawn. One that stands only for itself is exact.
    masses = jnp.where(
        others, jnp.maximum(strata.masses[lists, : len(draws)], strata.cutoffs[lists, len(draws) - 1, None]).T, 0.0
    )
    sampled = masses > weights
    sampled = jnp.where(sampled.sum(axis=0, keepdims=True) < 2, others, sampled)

    seen = jnp.where(sampled, weights, 0.0).sum(axis=0)
    num_missed = jnp.count_nonzero(strata.noise) - others.sum(axis=0) - (own > 0).astype(jnp.int32)
    missed = jnp.where(num_missed > 0, jnp.maximum(1 - own - weights.sum(axis=0), 1e-7), 0.0)
    scaled = masses * (seen + missed)[None] / jnp.where(sampled, masses, 0.0).sum(axis=0, keepdims=True)
    unseen = jnp.where(sampled, (missed / (seen + missed))[None], 0.0)
    # With no other type drawn, nothing tells the error: a lone inexact particle makes it infinite.
    own_unseen = jnp.where(others.any(axis=0), 0.0, missed)
    return Weights(jnp.vstack([own, jnp.where(sampled, scaled, weights)]), jnp.vstack([own_unseen, unseen]))


def reduce_stratified(contrast: Contrast, reduction: Reduction, vocab_size: int, weights: Weights) -> Estimate:
    """The estimate, with an error that also allows for a rare type which has not been drawn yet.

    A few draws usually miss the rare types that bring about the effect as the cause does, and then agree with each
    other. So two standard errors reach at least to where one such draw would move the CMI's square root.
    """
    a, b, cause = contrast
    contrast = Contrast(a[:1], jnp.vstack([a[:1], b]), cause)
    estimate = reduce_particles(contrast, reduction, vocab_size, weights)
    next_draw = (weights.mass * weights.unseen).max(axis=0) * (1 - 1 / len(weights.mass))
    mass = (weights.mass * (1 - next_draw[None])).at[0].add(next_draw)
    root = jnp.sqrt(estimate.value)
    moved = jnp.sqrt(reduce_particles(contrast, reduction, vocab_size, weights._replace(mass=mass)).value)
    floor = jnp.where(next_draw > 0, root * jnp.abs(root - moved), 0.0)
    return estimate._replace(std_error=jnp.maximum(estimate.std_error, floor))


def _stratum_edges(cumulative: Float[np.ndarray, " T+1"], count: int) -> Int[np.ndarray, " count+1"]:
    """Cuts types of falling weight into `count` runs. A type heavier than its share has a run to itself."""
    num_types = len(cumulative) - 1
    edges = [0]
    for left in range(count, 1, -1):
        start = cumulative[edges[-1]]
        end = int(np.searchsorted(cumulative, start + (cumulative[-1] - start) / left, side="right")) - 1
        edges.append(min(max(end, edges[-1] + 1), num_types - left + 1))
    return np.array([*edges, num_types])
