"""What the benchmark runs on: its sizes, its models and its data."""

import dataclasses
import functools
import importlib.util
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

import trace_jax as tj
from trace_jax import graphs, synthetic
from trace_jax.cmi.protocol import Params

CONTEXT = 6
MAX_LAG = 6
BATCH_SIZE = 32
TORCH_PACKAGES = ("torch", "transformers")
PEER_PACKAGES = (*TORCH_PACKAGES, "seq2cause")


def missing_packages(names: Iterable[str]) -> list[str]:
    return sorted({name for name in names if not importlib.util.find_spec(name)})


@dataclasses.dataclass(frozen=True)
class Sizes:
    """A preset's sizes.

    Attributes:
        llamas: the width and the number of layers of each model, the largest last.
        most_sequences, seconds: a timed call scores as many sequences as fit these two.
        num_f1_sequences: for the measures that compare calls.
        training_steps: the steps that PyTorch gets. Its loss after them is the target.
    """

    llamas: tuple[tuple[int, int], ...] = ((128, 2), (256, 4))
    vocab_size: int = 1000
    length: int = 64
    num_particles: int = 8
    most_sequences: int = 1024
    seconds: float = 1.0
    repeats: int = 3
    num_peer_sequences: int = 1
    num_f1_sequences: int = 192
    trained_width: int = 128
    training_steps: int = 1600
    num_sampled: int = 20_000
    long_length: int = 4096
    num_gpu_sequences: int = 1024
    many_particles: int = 128


PRESETS = {
    "smoke": Sizes(
        llamas=((16, 1),),
        vocab_size=30,
        length=16,
        most_sequences=4,
        repeats=1,
        num_f1_sequences=8,
        trained_width=16,
        training_steps=20,
        num_sampled=100,
        long_length=16,
        num_gpu_sequences=4,
        many_particles=8,
    ),
    "cpu": Sizes(),
    "paper": Sizes(
        num_particles=128,
        seconds=5.0,
        repeats=3,
        num_peer_sequences=8,
        num_f1_sequences=1024,
        training_steps=3200,
        num_sampled=300_000,
    ),
}


class Llama(NamedTuple):
    decoder: Any
    params: Params

    @property
    def name(self) -> str:
        return f"{sum(leaf.size for leaf in jax.tree.leaves(self.params)) / 1e6:.2g}M"

    def at(self, precision: Any) -> "Llama":
        if isinstance(self.decoder, tj.LagDecoder):
            attention = dataclasses.replace(self.decoder.attention, precision=precision)
            return Llama(dataclasses.replace(self.decoder, attention=attention), self.params)
        return Llama(dataclasses.replace(self.decoder, precision=precision), self.params)

    def score(self, sequences: Any, seed: int = 0, **options: Any) -> list[tj.CMIResult]:
        return score(self.decoder, self.params, sequences, seed, **options)


def score(model: Any, params: Params, sequences: Any, seed: int = 0, **options: Any) -> list[tj.CMIResult]:
    defaults: dict[str, Any] = {"context": CONTEXT, "max_lag": MAX_LAG, "progress": False}
    return tj.score_sequences(model, params, jax.random.key(seed), sequences, **defaults | options)


class Workload:
    """Each part is made on first use. A `saved` model takes the place of the Llamas."""

    def __init__(self, sizes: Sizes, saved: Llama | None = None) -> None:
        self.sizes = dataclasses.replace(sizes, vocab_size=saved.decoder.vocab_size) if saved else sizes
        if saved:
            self.llamas = [saved.at("float32")]

    @functools.cached_property
    def llamas(self) -> list[Llama]:
        """With random weights, which take as long as trained ones."""
        decoders = (
            tj.Decoder(self.sizes.vocab_size, width, layers, num_kv_heads=4, mlp_width=4 * width, precision="float32")
            for width, layers in self.sizes.llamas
        )
        return [Llama(decoder, decoder.init(jax.random.key(0))) for decoder in decoders]

    @functools.cached_property
    def world(self) -> synthetic.World:
        return synthetic.make_world(jax.random.key(1), self.sizes.vocab_size)

    @functools.cached_property
    def small_decoder(self) -> tj.Decoder:
        """The decoder of the replication."""
        width = self.sizes.trained_width
        return tj.Decoder(self.sizes.vocab_size, width, mlp_width=width * 9 // 8, precision="float32")

    @functools.cached_property
    def training_data(self) -> tuple[np.ndarray, np.ndarray]:
        """Enough that no sequence is seen twice, and a validation split."""
        count = self.sizes.training_steps * BATCH_SIZE
        sequences = self.sample(2, count + 256)
        return sequences[:count], sequences[count:]

    @functools.cached_property
    def trained(self) -> Llama:
        return Llama(self.small_decoder, self.train(self.sizes.training_steps // 2).params)

    @functools.cached_property
    def test_sequences(self) -> np.ndarray:
        return self.sample(3, self.sizes.num_f1_sequences)

    @functools.cached_property
    def truth(self) -> list[np.ndarray]:
        results = synthetic.true_cmi(
            self.world, jax.random.key(4), self.test_sequences, context=CONTEXT, progress=False
        )
        return [graphs.call_pairs(result) for result in results]

    def f1(self, results: list[tj.CMIResult]) -> float:
        return graphs.evaluate(self.test_sequences, results, self.truth, graphs.MARGIN).f1

    def train(self, num_steps: int) -> Any:
        plan = tj.TrainingPlan(num_steps, BATCH_SIZE, num_evaluations=1)
        return tj.train_decoder(self.small_decoder, jax.random.key(5), *self.training_data, plan, progress=False)

    def sample(self, seed: int, count: int) -> np.ndarray:
        return np.asarray(synthetic.sample_sequences(self.world, jax.random.key(seed), count, self.sizes.length))

    def random_sequences(self, count: int, length: int | None = None) -> np.ndarray:
        return np.random.default_rng(0).integers(self.sizes.vocab_size, size=(count, length or self.sizes.length))
