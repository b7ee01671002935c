"""The paper's headline: staircase F1 in the V = 1000 world, with τ selected on validation sequences."""

from pathlib import Path
from typing import Any

from common import paper
from common.measures import selected_threshold_figures
from common.script import Run, print_table, run_script
from trace_jax.report.plots import panels


def replicate(run: Run) -> dict[str, Any]:
    figures = selected_threshold_figures(run.study())
    show(figures, f"V = 1000, {run.preset.num_sequences:,} test sequences, N = {run.preset.num_particles}")
    plot(figures, run.out / "f1_against_threshold.png")
    return figures


def show(ours: dict[str, Any], title: str) -> None:
    theirs, recall, true_pairs = paper.HEADLINE, ours["recall_per_lag"], ours["true_pairs_per_lag"]
    deep_recall = recall[1:] @ true_pairs[1:] / true_pairs[1:].sum()
    rows = [
        ("test F1", f"{ours['test_f1']:.3f} ± {ours['test_f1_std_error']:.3f}", theirs["test_f1"]),
        ("precision, recall", f"{ours['test_precision']:.3f}, {ours['test_recall']:.3f}", ""),
        ("τ, selected on validation", f"{ours['threshold']:.3g}", theirs["threshold"]),
        ("F1 of every lag-1 pair, no model", f"{ours['lag_one_baseline_f1']:.3f}", ""),
        ("redundancy R", f"{ours['redundancy']:.3f}", theirs["redundancy"]),
        ("fit error ε̂ (in nats)", f"{ours['epsilon']:.3f} ({ours['excess_loss']:.3f})", theirs["epsilon"]),
        ("true pairs a sequence", f"{ours['true_pairs_per_sequence']:.1f}", theirs["true_pairs"]),
        ("their share at lag 1", f"{true_pairs[0] / true_pairs.sum():.3f}", theirs["lag_one_share"]),
        ("recall at lag 1", f"{recall[0]:.3f}", theirs["lag_one_recall"]),
        ("recall at lags ≥ 2", f"{deep_recall:.3f}", theirs["deep_recall"]),
    ]
    print_table(title, ["", "ours", "paper"], rows)
    per_lag = [["recall", *(f"{value:.3f}" for value in recall)], ["true pairs", *true_pairs]]
    print_table("Recall per lag", ["lag", *(str(lag + 1) for lag in range(len(recall)))], per_lag)


def plot(figures: dict[str, Any], path: Path) -> None:
    with panels(path) as (axes,):
        axes.plot(figures["grid"], figures["validation_curve"], "o-", label="validation")
        axes.plot(figures["grid"], figures["test_curve"], "x--", label="test")
        axes.axhline(figures["lag_one_baseline_f1"], color="grey", linestyle=":", label="every lag-1 pair, no model")
        axes.axvline(
            figures["threshold"], color="black", linewidth=0.8, label=f"selected τ = {figures['threshold']:.3g}"
        )
        axes.set(xscale="log", xlabel="threshold τ (nats)", ylabel="mean per-sequence F1", ylim=(0, 1))
        axes.set_title("Staircase, V = 1000, lag ≤ 6")


if __name__ == "__main__":
    run_script(replicate)
