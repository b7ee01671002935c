"""The paper's headline: staircase F1 in the V = 1000 world, with τ selected on validation sequences."""

from typing import Any

from common import paper
from common.measures import Figures, all_lag_f1, by, column, world_figures
from common.options import MODEL_OPTIONS, WORLD_OPTIONS
from common.script import Request, print_claims, print_table, run_script
from trace_jax.graphs import COARSE_GRID, FINE_GRID
from trace_jax.report.plots import panels


def replicate(request: Request) -> dict[str, Any]:
    return table_1(request) if "table" in request.flags else headline(request)


def headline(request: Request) -> dict[str, Any]:
    ours = world_figures(request.study())
    show_headline(ours, request)
    with panels(request.out / "f1_against_threshold.png") as (axes,):
        axes.plot(FINE_GRID, ours["validation_curve"], "o-", label="validation")
        axes.plot(FINE_GRID, ours["test_curve"], "x--", label="test")
        axes.axhline(ours["lag_one_baseline_f1"], color="grey", linestyle=":", label="every lag-1 pair, no model")
        axes.axvline(ours["threshold"], color="black", linewidth=0.8, label=f"selected τ = {ours['threshold']:.3g}")
        axes.set(xscale="log", xlabel="threshold τ (nats)", ylabel="mean per-sequence F1", ylim=(0, 1))
        axes.set_title(f"Staircase, V = {ours['vocab_size']}, lag ≤ {request.preset.horizon}")
    return ours | {"grid": FINE_GRID}


def show_headline(ours: Figures, request: Request) -> None:
    def theirs(result: str, name: str, case: str = "") -> str:
        return paper.claims(result)[name].paper_text(case)

    recall = ours["recall_per_lag"]
    rows = [
        ("test F1", f"{ours['test_f1']:.3f} ± {ours['test_f1_std_error']:.3f}", theirs("table_1", "test_f1", "6")),
        ("precision, recall", f"{ours['test_precision']:.3f}, {ours['test_recall']:.3f}", ""),
        ("τ, selected on validation", f"{ours['threshold']:.3g}", theirs("table_1", "threshold", "6")),
        ("F1 of every lag-1 pair, no model", f"{ours['lag_one_baseline_f1']:.3f}", ""),
        ("redundancy R", f"{ours['redundancy']:.3f}", theirs("table_1", "redundancy")),
        (
            "fit error ε̂ (in nats)",
            f"{ours['epsilon']:.3f} ({ours['excess_loss']:.3f})",
            theirs("decay_sweep", "epsilon", "1"),
        ),
        (
            "true pairs a sequence",
            f"{ours['true_pairs_per_sequence']:.1f}",
            theirs("vocab_sweep", "true_pairs", "1000"),
        ),
        ("their share at lag 1", f"{ours['true_lag_shares'][0]:.3f}", theirs("decay_sweep", "lag_one_share", "1")),
        ("recall at lag 1", f"{recall[0]:.3f}", theirs("lag_recall", "lag_one_recall", "1000")),
        ("recall at lags ≥ 2", f"{ours['deep_recall']:.3f}", theirs("lag_recall", "deep_recall", "1000")),
    ]
    title = (
        f"V = {ours['vocab_size']}, {request.preset.num_sequences:,} test sequences, N = {request.preset.num_particles}"
    )
    num_columns = 3 if request.is_in_paper() and ours["vocab_size"] == 1000 else 2
    print_table(title, ["", "ours", "paper"][:num_columns], [row[:num_columns] for row in rows])
    per_lag = [["recall", *(f"{value:.3f}" for value in recall)], ["true pairs", *ours["true_pairs_per_lag"]]]
    print_table("Recall per lag", ["lag", *(str(lag + 1) for lag in range(len(recall)))], per_lag)


def table_1(request: Request) -> dict[str, Any]:
    worlds = []
    for study in (
        request.study(seed=seed, context=context) for context in (6, 20) for seed in request.seeds(at_least=2)
    ):
        fixed_f1 = all_lag_f1(study, paper.FIXED_THRESHOLD)
        worlds.append(world_figures(study, COARSE_GRID) | {"context": study.context, "fixed_f1": fixed_f1})
    claims = {
        "redundancy": by(worlds, "context", "redundancy")["6"],
        "threshold": by(worlds, "context", "threshold"),
        "test_f1": by(worlds, "context", "test_f1"),
        "test_optimum": by(worlds, "context", lambda world: COARSE_GRID[world["test_curve"].argmax()]),
        "test_optimum_f1": by(worlds, "context", lambda world: world["test_curve"].max()),
        "fixed_f1": by(worlds, "context", "fixed_f1"),
        "seed_gap": max(max(seeds) - min(seeds) for seeds in by(worlds, "context", "test_f1").values()),
    }
    print_claims(request, "table_1", claims)
    with panels(request.out / "table_1.png") as (axes,):
        for world in worlds:
            style = "o-" if world["context"] == 6 else "x--"
            axes.plot(COARSE_GRID, world["test_curve"], style, label=f"c = {world['context']}, seed {world['seed']}")
        fixed = column(worlds, "fixed_f1")
        axes.plot([paper.FIXED_THRESHOLD] * len(fixed), fixed, "k*", label="every lag scored")
        axes.set(
            xscale="log", xlabel="threshold τ (nats)", ylabel=f"test F1, lag ≤ {request.preset.horizon}", ylim=(0, 1)
        )
    first = {name: worlds[0][name] for name in ("test_f1", "threshold")}
    return first | {"claims": claims, "grid": COARSE_GRID, "worlds": worlds}


if __name__ == "__main__":
    run_script(
        replicate,
        "vocab_size",
        *WORLD_OPTIONS,
        *MODEL_OPTIONS,
        light=True,
        table="the paper's Table 1: two seeds, two contexts, and τ = 3e-5",
    )
