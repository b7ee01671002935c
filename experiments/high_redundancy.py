"""Section 7: the world with R = 0.93 and h = 3, where more of the truth lies beyond lag 1."""

from typing import Any

from common.measures import by_lag, calibrated_figures, column
from common.options import MODEL_OPTIONS
from common.script import Request, print_claims, run_script
from trace_jax.report.plots import panels, plot_by_lag

CONTEXT = 20


def high_redundancy(request: Request) -> dict[str, Any]:
    worlds = []
    for study in (request.study(seed=seed, context=CONTEXT, horizon=3, redundancy=0.93) for seed in request.seeds()):
        figures = calibrated_figures(study)
        lag_one_pairs = (study.readings().lag == 1).sum()
        worlds.append(figures | {"lag_one_true_share": figures["true_pairs_per_lag"][0] / lag_one_pairs})
    names = "redundancy", "test_f1", "threshold", "missed_kl", "lag_one_true_share"
    claims = {name: column(worlds, name) for name in names} | {
        "true_lag_shares": by_lag(column(worlds, "true_lag_shares")),
        "lag_one_recall": column(worlds, "recall_per_lag")[:, 0],
        "missed_at_lag_one": column(worlds, "missed_lag_shares")[:, 0],
        "false_at_lag_two": column(worlds, "false_lag_shares")[:, 1],
        "true_level": by_lag(column(worlds, "true_level_per_lag")),
    }
    print_claims(request, "high_redundancy", claims)
    with panels(request.out / "high_redundancy.png") as (axes,):
        for kind in ("true", "missed", "false"):
            plot_by_lag(axes, column(worlds, f"{kind}_lag_shares").mean(axis=0), f"{kind} pairs")
        axes.set(ylabel="share at this lag", title=f"R = 0.93: test F1 {column(worlds, 'test_f1').mean():.3f}")
    return {"claims": claims, "worlds": worlds}


if __name__ == "__main__":
    run_script(high_redundancy, "vocab_size", "decay", *MODEL_OPTIONS)
