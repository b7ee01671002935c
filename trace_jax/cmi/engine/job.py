"""One call of `score_sequences`, and how its sequences are laid out for the devices."""

import dataclasses
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jaxtyping import Int, PRNGKeyArray

from trace_jax.cmi.engine.buckets import Batch, bucket_by_length
from trace_jax.cmi.engine.budget import Budget, budget_for
from trace_jax.cmi.engine.chunks import scoring_chunk
from trace_jax.cmi.estimators import Settings
from trace_jax.cmi.noise import Noise
from trace_jax.cmi.protocol import Inputs, Params, SharedPrefixModel


@dataclasses.dataclass(frozen=True)
class Job:
    """Checked arguments.

    Attributes:
        inputs: those of all the sequences, end to end.
        share: the sequences that this process scores.
        divisor: how far below its budget it stays, after the device has run out of memory.
    """

    model: SharedPrefixModel
    settings: Settings
    vocab_size: int
    params: Params
    key: PRNGKeyArray
    noise: Noise
    sequences: list[np.ndarray]
    lengths: Int[np.ndarray, " S"]
    inputs: Inputs
    share: Int[np.ndarray, " n"]
    divisor: int = 1

    def budget(self, length: int) -> Budget:
        sizes = self.vocab_size, length, self.settings.depth(length)
        return budget_for(self.model, self.params, self.inputs, *sizes).divided(self.divisor)

    def buckets(self, tokens_for: Callable[[int], float], limit: float) -> Iterator[tuple[int, np.ndarray]]:
        chunk_tokens = scoring_chunk(self.vocab_size) // self.divisor
        found = bucket_by_length(self.lengths[self.share], tokens_for, chunk_tokens, limit)
        return ((length, self.share[members]) for length, members in found.items())

    def batches(self, members: np.ndarray, length: int, size: int) -> Iterator[Batch]:
        ends = np.cumsum(self.lengths)
        for first in range(0, len(members), size):
            numbers = members[first : first + size]
            chosen = [self.sequences[number] for number in numbers.tolist()]
            batch = Batch(np.zeros(size, np.int32), np.zeros((size, length), np.int32), np.zeros(size, np.int32))
            batch.numbers[: len(chosen)], batch.lengths[: len(chosen)] = numbers, self.lengths[numbers]
            batch.tokens[batch.real] = np.concatenate(chosen, dtype=np.int32, casting="unsafe")
            yield batch if self.inputs is None else self._with_inputs(batch, ends[batch.numbers, None])

    def _with_inputs(self, batch: Batch, ends: Int[np.ndarray, "S 1"]) -> Batch:
        """The padding repeats the last row, because a model may give NaN for a row of zeros."""
        rows = np.minimum(ends - batch.lengths[:, None] + np.arange(batch.tokens.shape[1]), ends - 1)
        return batch._replace(inputs=jax.tree.map(lambda leaf: leaf[rows], self.inputs))
