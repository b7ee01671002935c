"""How predictable a world is, and how far a model falls short of that."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from trace_jax.cmi.engine.chunks import chunked_vmap, tokens_per_chunk
from trace_jax.synthetic.sampling import sample_sequences
from trace_jax.synthetic.world import World, generator
from trace_jax.terminal.errors import InputError

MATCHING_SEQUENCES = 512
MAX_SCALE = 128.0
BISECTION_STEPS = 15
REDUNDANCY_TOLERANCE = 0.015


class FitError(NamedTuple):
    """A model's validation loss above the entropy `H`: in nats, and as ε̂, a share of `ln V - H`."""

    excess: float
    relative: float


def predictive_entropy(logits: Float[Array, "... V"]) -> Float[Array, "..."]:
    log_probs = jax.nn.log_softmax(logits)
    return -(jnp.exp(log_probs) * log_probs).sum(axis=-1)


@jax.jit
def conditional_entropy(world: World, sequences: Int[ArrayLike, "S L"]) -> Float[Array, " L"]:
    """The entropy in nats of the event at each position given its history, averaged over the sequences."""

    def entropies(tokens: Int[Array, " L"]) -> Float[Array, " L"]:
        return predictive_entropy(jnp.concatenate([world.bias[None], generator(world, tokens)[:-1]]))

    chunk_size = tokens_per_chunk(world.vocab_size) // jnp.shape(sequences)[1]
    return chunked_vmap(entropies, sequences, chunk_size).mean(axis=0)


def redundancy(world: World, sequences: Int[ArrayLike, "S L"]) -> Float[Array, ""]:
    """`R = 1 - H / ln V`, with `H` the mean conditional entropy along the sequences."""
    return 1 - conditional_entropy(world, sequences).mean() / math.log(world.vocab_size)


def match_redundancy(
    world: World, key: PRNGKeyArray, target: float = 0.59, *, num_sequences: int = MATCHING_SEQUENCES, length: int = 64
) -> World:
    """Returns the world with the scale that gives the target redundancy, found by bisection."""
    low, high = 0.0, MAX_SCALE
    for _ in range(BISECTION_STEPS):
        scale = (low + high) / 2
        world = world._replace(scale=jnp.asarray(scale, jnp.float32))
        measured = float(redundancy(world, sample_sequences(world, key, num_sequences, length)))
        low, high = (scale, high) if measured < target else (low, scale)
    if not abs(measured - target) <= REDUNDANCY_TOLERANCE:
        raise InputError(
            f"No scale between 0 and {MAX_SCALE:g} gives this world the redundancy {target}: the search ended "
            f"at {measured:.3f}. Change the target, the sparsity or the vocabulary's size."
        )
    return world


def flat_decay_control(world: World, key: PRNGKeyArray) -> World:
    """The same world with every lag equally strong, at the same redundancy: the test of long-range recall."""
    target = float(redundancy(world, sample_sequences(world, key, MATCHING_SEQUENCES)))
    return match_redundancy(world._replace(decay=jnp.zeros_like(world.decay)), key, target)


def fit_error(world: World, sequences: Int[ArrayLike, "S L"], loss: float) -> FitError:
    """Compares a model's loss on the sequences with the world's entropy, both over all events but the first."""
    entropy = float(conditional_entropy(world, sequences)[1:].mean())
    return FitError(loss - entropy, (loss - entropy) / (math.log(world.vocab_size) - entropy))
