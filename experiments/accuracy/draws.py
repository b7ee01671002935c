"""Which draws and which reduction find the true pairs best, with the default model of a world."""

import itertools
from collections.abc import Iterator
from typing import Any

import trace_jax as tj
from common.study import CONTEXT, Scored, Split, Study
from trace_jax import graphs

NUM_PARTICLES = 16


def draw_figures(study: Study, num_training: int) -> Iterator[tuple[str, dict[str, float]]]:
    """Each atomic estimator at δ, as `discover` would use it, and at the threshold that the validation labels pick."""
    folder, count = study.default_fit(num_training)[0], study.preset.num_side_sequences
    model, params = tj.load_pretrained(folder)

    def scored(split: Split, **options: Any) -> Scored:
        sequences, key = study.sequences(split)[:count], study.key(f"{split} estimate")
        options |= {"intervention": "atomic", "num_particles": NUM_PARTICLES, "context": CONTEXT}
        return sequences, tj.score_sequences(model, params, key, sequences, **options), study.truth(split)[:count]

    for noise, reduction in itertools.product((None, "model"), ("kl_of_means", "weighted")):
        validation, test = (scored(split, noise=noise, reduction=reduction) for split in ("validation", "test"))
        chosen = graphs.select_threshold(*validation)
        at_chosen = graphs.evaluate(*test, chosen.threshold)
        yield (
            f"{noise or 'uniform'} draws, {reduction}",
            {
                "validation F1 at δ": graphs.evaluate(*validation, graphs.MARGIN).f1,
                "validation F1 at τ*": chosen.f1,
                "τ*": chosen.threshold,
                "test F1 at τ*": at_chosen.f1,
                "test precision at τ*": at_chosen.per_sequence.precision.mean(),
            },
        )
