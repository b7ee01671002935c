"""How large an experiment is. The paper prints no model size, so that of `paper` is an assumption."""

import dataclasses
from typing import Any

from trace_jax.decoder import Decoder, TrainingPlan


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Everything that decides a world's trained decoder."""

    width: int
    num_layers: int
    mlp_width: int
    num_sequences: int
    plan: TrainingPlan

    def resized(self, width: int | None = None, num_sequences: int | None = None) -> "Recipe":
        """The MLP keeps its ratio to the width, and training its number of passes over the data."""
        width, num_sequences = width or self.width, num_sequences or self.num_sequences
        num_steps = max(self.plan.num_steps * num_sequences // self.num_sequences, 1)
        plan = dataclasses.replace(self.plan, num_steps=num_steps)
        return Recipe(width, self.num_layers, self.mlp_width * width // self.width, num_sequences, plan)

    def shrunk(self, factor: int) -> "Recipe":
        """A narrower decoder on a quarter of the data: a worse fit of the same world."""
        return self.resized(max(self.width // factor // 8, 1) * 8, self.num_sequences // 4)

    def overfitted(self) -> "Recipe":
        """The same decoder after four passes over a sixteenth of the data: it learns noise, as a larger one might."""
        plan = dataclasses.replace(self.plan, num_steps=max(self.plan.num_steps // 4, 1), num_evaluations=1)
        return dataclasses.replace(self, num_sequences=self.num_sequences // 16, plan=plan)

    def decoder(self, vocab_size: int) -> Decoder:
        """In float32 on every device, since bfloat16 would blur the figures at low thresholds."""
        return Decoder(
            vocab_size, width=self.width, num_layers=self.num_layers, mlp_width=self.mlp_width, precision="float32"
        )


@dataclasses.dataclass(frozen=True)
class Preset:
    """An experiment's sizes.

    Attributes:
        num_sequences: in the validation split, and in the test split.
        num_side_sequences: the same for the large vocabularies, the small decoders and the other estimators.
        num_all_lag_sequences: for the measures that score every lag, which cost five times as much.
        num_sweep_sequences: for the particle sweep.
        light_recipe: for the headline and for Table 2 alone. Their F1 is the same with far less training.
        largest_trained: above this vocabulary size the generator stands in for the decoder.
    """

    name: str
    recipe: Recipe
    num_sequences: int
    num_side_sequences: int
    num_all_lag_sequences: int
    num_sweep_sequences: int
    num_particles: int
    num_seeds: int
    vocab_sizes: tuple[int, ...] = (100, 500, 1000, 2000)
    large_vocab_sizes: tuple[int, ...] = (5000, 10_000, 20_000)
    light_recipe: Recipe | None = None
    largest_trained: int = 20_000
    headline_size: int = 1000
    horizon: int = 6
    decay: float = 1.0
    decays: tuple[float, ...] = (1.0, 0.3, 0.1, 0.0)
    particle_counts: tuple[int, ...] = (2, 4, 8, 16, 32, 64, 128, 256, 512)

    def for_side_study(self, **changes: Any) -> "Preset":
        return dataclasses.replace(self, num_sequences=self.num_side_sequences, **changes)


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "smoke",
            Recipe(width=32, num_layers=1, mlp_width=32, num_sequences=1_920, plan=TrainingPlan(60, num_evaluations=1)),
            num_sequences=16,
            num_side_sequences=16,
            num_all_lag_sequences=4,
            num_sweep_sequences=4,
            num_particles=2,
            num_seeds=1,
            vocab_sizes=(100, 500),
            large_vocab_sizes=(1000,),
            largest_trained=500,
            headline_size=100,
            decays=(1.0, 0.0),
            particle_counts=(2, 4, 8),
        ),
        Preset(
            "cpu",
            Recipe(width=128, num_layers=2, mlp_width=144, num_sequences=102_400, plan=TrainingPlan(3_200)),
            num_sequences=1024,
            num_side_sequences=256,
            num_all_lag_sequences=128,
            num_sweep_sequences=32,
            light_recipe=Recipe(width=128, num_layers=1, mlp_width=144, num_sequences=57_600, plan=TrainingPlan(1_800)),
            largest_trained=5000,
            num_particles=8,
            num_seeds=1,
        ),
        Preset(
            "paper",
            Recipe(
                width=256,
                num_layers=4,
                mlp_width=896,
                num_sequences=300_000,
                plan=TrainingPlan(7_000, batch_size=128, learning_rate=0.005, head_rate=0.005),
            ),
            num_sequences=1024,
            num_side_sequences=1024,
            num_all_lag_sequences=1024,
            num_sweep_sequences=1024,
            num_particles=128,
            num_seeds=3,
        ),
    )
}
