"""Sections 7 and 8: slowing the lag decay r parts the benchmark's skew from the staircase's own limit."""

from pathlib import Path
from typing import Any

from common.measures import Figures, at_lag, by, by_lag, calibrated_figures, column, estimator_figures, threshold_ladder
from common.options import MODEL_OPTIONS
from common.script import Request, print_claims, run_script
from common.study import Study
from trace_jax.report.plots import panels, plot_by_lag


def decay_sweep(request: Request) -> dict[str, Any]:
    worlds = [
        measure(request.study(seed=seed, decay=decay)) for decay in request.preset.decays for seed in request.seeds()
    ]
    groups = by(worlds, "decay", dict)
    flat, default = groups["0"], groups["1"]
    claims = {
        "lag_one_share": by(worlds, "decay", lambda world: world["true_lag_shares"][0]),
        "lag_four_recall": by(worlds, "decay", lambda world: at_lag(world["recall_per_lag"], 4)),
        "epsilon": by(worlds, "decay", "epsilon"),
        "ladder_fall": by(worlds, "decay", lambda world: world["ladder"][0] / world["ladder"][-1]),
        "flat_density": column(flat, "true_pairs_per_sequence") / column(default, "true_pairs_per_sequence"),
        "flat_threshold": column(flat, "refined_threshold"),
        "flat_recall": by_lag(column(flat, "recall_per_lag")),
        "flat_missed_kl": column(flat, "missed_kl"),
        "flat_false_at_lag_one": column(flat, "false_lag_shares")[:, 0],
        "flat_deficit": by_lag(column(flat, "deficit_mean_kl")),
        "flat_deficit_kl_of_means": by_lag(column(flat, "deficit_kl_of_means")),
    }
    print_claims(request, "decay_sweep", claims)
    plot(groups, request.out / "decay_sweep.png")
    return {"claims": claims, "worlds": worlds}


def measure(study: Study) -> Figures:
    figures = calibrated_figures(study) | threshold_ladder(study)
    staircase = estimator_figures(study, "staircase", "mean_kl")
    for reduction in ("mean_kl", "kl_of_means"):
        figures[f"atomic_{reduction}"] = atomic = estimator_figures(study, "atomic", reduction)
        figures[f"deficit_{reduction}"] = atomic["recall_per_lag"] - staircase["recall_per_lag"]
    return figures


def plot(groups: dict[str, list[Figures]], path: Path) -> None:
    with panels(path, 3) as (recall, ladder, deficit):
        for decay, seeds in groups.items():
            for axes, name in [(recall, "recall_per_lag"), (ladder, "ladder"), (deficit, "deficit_mean_kl")]:
                plot_by_lag(axes, column(seeds, name).mean(axis=0), f"r = {decay}")
        recall.set(ylabel="recall", title="The staircase at one threshold")
        ladder.set(yscale="log", ylabel="selected τ (nats)", title="One threshold per lag")
        deficit.set(ylabel="atomic recall − staircase recall", title="The staircase's deficit (mean_kl)")


if __name__ == "__main__":
    run_script(decay_sweep, "vocab_size", "horizon", *MODEL_OPTIONS)
