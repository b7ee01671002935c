"""How large an experiment is. The paper prints no model size, so that of `paper` is an assumption."""

import dataclasses

from trace_jax.decoder import Decoder, TrainingPlan


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Everything that decides a world's trained decoder."""

    width: int
    num_layers: int
    mlp_width: int
    num_sequences: int
    plan: TrainingPlan

    def decoder(self, vocab_size: int) -> Decoder:
        return Decoder(vocab_size, width=self.width, num_layers=self.num_layers, mlp_width=self.mlp_width)


@dataclasses.dataclass(frozen=True)
class Preset:
    """Attributes:
    num_sequences: in the validation split, and in the test split.
    num_all_lag_sequences: for the measures that score every lag, which cost five times as much.
    """

    name: str
    recipe: Recipe
    num_sequences: int
    num_all_lag_sequences: int
    num_particles: int
    num_seeds: int
    vocab_sizes: tuple[int, ...] = (100, 500, 1000, 2000)


PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "smoke",
            Recipe(width=32, num_layers=1, mlp_width=32, num_sequences=1_920, plan=TrainingPlan(60, num_evaluations=1)),
            num_sequences=16,
            num_all_lag_sequences=4,
            num_particles=2,
            num_seeds=1,
            vocab_sizes=(100, 500),
        ),
        Preset(
            "cpu",
            Recipe(width=128, num_layers=2, mlp_width=144, num_sequences=102_400, plan=TrainingPlan(3_200)),
            num_sequences=1024,
            num_all_lag_sequences=128,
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
            num_all_lag_sequences=1024,
            num_particles=128,
            num_seeds=3,
        ),
    )
}
