"""The paper's Table 2: how the selected threshold and its F1 move with the vocabulary's size V."""

from pathlib import Path
from typing import Any

import numpy as np

from common import paper
from common.duration import forecast
from common.measures import all_lag_f1, selected_threshold_figures
from common.script import Run, print_table, run_script
from trace_jax.graphs import MARGIN
from trace_jax.report.plots import panels

Worlds = list[dict[str, Any]]


def vocab_sweep(run: Run) -> dict[str, Any]:
    studies = [run.study(vocab_size=size, seed=seed) for seed in run.seeds for size in run.preset.vocab_sizes]
    print(forecast(studies), flush=True)
    worlds = []
    for study in studies:
        law_f1 = all_lag_f1(study, paper.THRESHOLD_CONSTANT / study.spec.vocab_size)
        worlds.append(selected_threshold_figures(study) | {"f1_at_c_over_v": law_f1})
    exponent, intercept = power_law(worlds, "refined_threshold")
    results = {"worlds": worlds, "exponent": exponent, "grid_exponent": power_law(worlds, "threshold")[0]}
    show(results, run)
    plot(worlds, exponent, intercept, run.out / "vocab_sweep.png")
    return results


def power_law(worlds: Worlds, name: str) -> np.ndarray:
    """The exponent and the intercept of a least-squares line in log-log, pooled over the seeds."""
    return np.polyfit(np.log(column(worlds, "vocab_size")), np.log(column(worlds, name)), 1)


def column(worlds: Worlds, name: str, size: int | None = None) -> list[float]:
    return [world[name] for world in worlds if size in (None, world["vocab_size"])]


def show(results: dict[str, Any], run: Run) -> None:
    def row(size: int) -> list[object]:
        def seeds(name: str, form: str = ".3f") -> str:
            return "/".join(format(value, form) for value in column(results["worlds"], name, size))

        refined = np.median(column(results["worlds"], "refined_threshold", size))
        return [
            size,
            seeds("redundancy"),
            seeds("true_edges_per_sequence", ".0f"),
            seeds("threshold", ".3g"),
            f"{refined:.3f} ({paper.TABLE_2_REFINED_THRESHOLD[size]})",
            f"{seeds('test_f1')} ({np.mean(paper.TABLE_2_TEST_F1[size]):.3f})",
            f"{seeds('f1_at_c_over_v')} ({np.mean(paper.TABLE_2_LAW_F1[size]):.3f})",
        ]

    header = ["V", "R", "true edges", "τ*", "τ̃*", "test F1 at τ*", "F1 at C/V"]
    print_table("Table 2, with the paper's figures in brackets", header, map(row, run.preset.vocab_sizes))
    exponents = f"{results['exponent']:.3f} ({paper.TABLE_2_EXPONENT})"
    print(f"τ̃* ∝ V^b with b = {exponents}; fitted to the grid's τ*, b = {results['grid_exponent']:.3f}.")
    count, particles = run.preset.num_all_lag_sequences, run.preset.num_particles
    print(f"F1 at C/V scores every lag of {count} sequences with N = {particles}; the paper has N = 128.")


def plot(worlds: Worlds, exponent: float, intercept: float, path: Path) -> None:
    sizes = column(worlds, "vocab_size")
    ticks = np.unique(sizes)
    with panels(path, 2) as (left, right):
        left.plot(sizes, column(worlds, "refined_threshold"), "o", color="C0", label="ours")
        left.plot(ticks, np.exp(intercept) * ticks**exponent, color="C0", label=f"fit, b = {exponent:.2f}")
        left.plot(ticks, [paper.TABLE_2_REFINED_THRESHOLD[size] for size in ticks], "x--", color="C1", label="paper")
        left.axhline(MARGIN / 2, color="grey", linestyle=":", label="δ / 2")
        left.set(yscale="log", ylabel="selected threshold τ̃* (nats)")
        for name, theirs, where, color in [
            ("test_f1", paper.TABLE_2_TEST_F1, "τ*", "C0"),
            ("f1_at_c_over_v", paper.TABLE_2_LAW_F1, "C/V", "C2"),
        ]:
            right.plot(sizes, column(worlds, name), "o", color=color, label=f"ours at {where}")
            right.plot(ticks, [np.mean(theirs[size]) for size in ticks], "x--", color=color, label=f"paper at {where}")
        right.set(ylabel="test F1", ylim=(0, 1))
        for axes in (left, right):
            axes.set(xscale="log", xlabel="vocabulary size V")
            axes.set_xticks(ticks, map(str, ticks))


if __name__ == "__main__":
    run_script(vocab_sweep)
