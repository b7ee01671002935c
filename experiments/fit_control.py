"""Our own control: which of the paper's figures move with the model's fit, on the same worlds."""

from typing import Any

from common import paper
from common.measures import Figures, all_lag_f1, calibrated_figures, threshold_ladder
from common.options import MODEL_OPTIONS
from common.script import Request, print_table, run_script
from common.study import Study
from trace_jax import graphs

WORLDS: dict[str, Figures] = {"headline": {}, "R = 0.93": {"context": 20, "horizon": 3, "redundancy": 0.93}}
HEADER = ["world", "model", "ε̂", "τ*", "F1 at τ*", "F1 at 3e-5", "median other pair", "lag-2 reading", "lag-2 τ"]


def fit_control(request: Request) -> dict[str, Any]:
    side = request.preset.for_side_study()
    overfitted = request.preset.for_side_study(recipe=side.recipe.overfitted())
    rows = []
    for name, world in WORLDS.items():
        study = request.study(side, **world)
        models = {"exact": Study(study.spec, side, exact=True, context=study.context)}
        if not request.exact:
            models |= {"decoder": study, "overfitted decoder": request.study(overfitted, **world)}
        rows += [[name, model, *(f"{value:.3g}" for value in measure(study))] for model, study in models.items()]
    print_table("The same worlds under better and worse models", HEADER, rows)
    return {"header": HEADER, "rows": rows}


def measure(study: Study) -> list[float]:
    figures = calibrated_figures(study)
    return [
        *(figures[name] for name in ("epsilon", "threshold", "test_f1")),
        all_lag_f1(study, paper.FIXED_THRESHOLD),
        graphs.null_median(study.readings(study.preset.num_all_lag_sequences, max_lag=None)),
        figures["true_level_per_lag"][1],
        threshold_ladder(study)["ladder"][1],
    ]


if __name__ == "__main__":
    run_script(fit_control, "vocab_size", "decay", *MODEL_OPTIONS)
