"""Section 7: what one threshold recalls at each lag, and what a ladder of thresholds or the atomic estimator adds."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from common.measures import Figures, at_lag, by, by_lag, calibrated_figures, column, estimator_figures, threshold_ladder
from common.options import MODEL_OPTIONS, WORLD_OPTIONS
from common.script import Request, print_claims, run_script
from trace_jax.report.plots import panels, plot_by_lag

ESTIMATORS = list(itertools.product(("staircase", "atomic"), ("mean_kl", "kl_of_means")))


def lag_recall(request: Request) -> dict[str, Any]:
    worlds = list(map(calibrated_figures, itertools.chain(request.swept_studies(), request.large_studies())))
    headline = [request.study(seed=seed) for seed in request.seeds()]
    ladders = list(map(threshold_ladder, headline))
    estimators = {", ".join(pair): [estimator_figures(study, *pair) for study in headline] for pair in ESTIMATORS}
    atomic = {name: column(estimators[f"atomic, {name}"], "recall_per_lag") for name in ("mean_kl", "kl_of_means")}
    claims = {
        "lag_one_recall": by(worlds, "vocab_size", lambda world: world["recall_per_lag"][0]),
        "deep_recall": by(worlds, "vocab_size", "deep_recall"),
        "overall_recall": by(worlds, "vocab_size", "test_recall"),
        "lag_one_share": by(worlds, "vocab_size", lambda world: world["true_lag_shares"][0]),
        "lag_two_level": by(worlds, "vocab_size", lambda world: at_lag(world["true_level_per_lag"], 2)),
        "ladder_recall": by_lag(column(ladders, "ladder_recall")),
        "ladder_threshold": by_lag(column(ladders, "ladder")),
        "atomic_lag_two": {name: at_lag(recall, 2) for name, recall in atomic.items()},
        "atomic_far_lags": {name: np.fmax.reduce(recall[:, 3:], 1, initial=np.nan) for name, recall in atomic.items()},
    }
    print_claims(request, "lag_recall", claims)
    if exact := sorted({world["vocab_size"] for world in worlds if world["model"] == "exact"}):
        print(f"The model is the generator itself at V = {', '.join(map(str, exact))}.")
    plot(worlds, ladders, estimators, request.out / "lag_recall.png")
    return {"claims": claims, "worlds": worlds, "ladders": ladders, "estimators": estimators}


def plot(worlds: list[Figures], ladders: list[Figures], estimators: dict[str, list[Figures]], path: Path) -> None:
    with panels(path, 3) as (recall, level, rivals):
        for size, group in by(worlds, "vocab_size", dict).items():
            label = f"V = {size}" + " (exact model)" * (group[0]["model"] == "exact")
            plot_by_lag(recall, column(group, "recall_per_lag").mean(axis=0), label)
            plot_by_lag(level, np.mean(column(group, "true_level_per_lag"), axis=0))
        for name, seeds in estimators.items():
            plot_by_lag(rivals, column(seeds, "recall_per_lag").mean(axis=0), name)
        plot_by_lag(rivals, column(ladders, "ladder_recall").mean(axis=0), "staircase, one τ per lag")
        recall.set(ylabel="recall", title="The staircase at τ*")
        level.set(ylabel="median log10(CMI / KL)", title="How true pairs read")
        rivals.set(ylabel="recall", title="The headline world")


if __name__ == "__main__":
    run_script(lag_recall, "vocab_sizes", *WORLD_OPTIONS, *MODEL_OPTIONS)
