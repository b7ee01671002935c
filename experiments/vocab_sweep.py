"""The paper's Table 2: how the selected threshold and its F1 move with the vocabulary's size V."""

import itertools
from typing import Any

import numpy as np

from common import paper
from common.duration import forecast
from common.measures import Figures, all_lag_f1, by, column, log_log_fit, world_figures
from common.options import MODEL_OPTIONS, WORLD_OPTIONS
from common.script import Request, print_claims, print_table, run_script
from common.study import Study, side_by_side
from trace_jax.graphs import FINE_GRID, MARGIN
from trace_jax.report.plots import panels


def vocab_sweep(request: Request) -> dict[str, Any]:
    studies, extended = request.swept_studies(), "extended" in request.flags
    fixed_scale = [request.study(vocab_size=size, redundancy=None) for size in request.preset.vocab_sizes]
    # As in the paper, the companion arm shares the headline's world.
    fixed_scale = [
        request.study() if one.spec.vocab_size == request.preset.headline_size else one for one in fixed_scale
    ]
    print(forecast([*studies, *fixed_scale, *request.large_studies()] if extended else studies), flush=True)

    worlds = side_by_side(table_row, studies)
    companion = list(map(world_figures, fixed_scale)) if extended else []
    large = list(map(world_figures, request.large_studies())) if extended else []
    claims = table_claims(worlds) | (extended_claims(worlds, companion, large) if extended else {})
    if extended:
        print_claims(request, "vocab_sweep", claims)
    show_table(claims, request)
    plot(worlds, companion, large, request)
    arms = {"worlds": worlds, "companion_worlds": companion, "large_worlds": large}
    return {"exponent": claims["exponent"], "claims": claims, "grid": FINE_GRID, **arms}


def table_row(study: Study) -> Figures:
    at_c_over_v = all_lag_f1(study, paper.THRESHOLD_CONSTANT / study.spec.vocab_size)
    return world_figures(study) | {"f1_at_c_over_v": at_c_over_v}


def threshold_fit(worlds: list[Figures], degree: int = 1) -> np.ndarray:
    return log_log_fit(column(worlds, "vocab_size"), column(worlds, "refined_threshold"), degree)


def table_claims(worlds: list[Figures]) -> Figures:
    def by_size(figure: Any) -> dict[str, list[Any]]:
        return by(worlds, "vocab_size", figure)

    refined = {size: np.median(seeds) for size, seeds in by_size("refined_threshold").items()}
    return {
        "redundancy": by_size("redundancy"),
        "true_edges": by_size("true_edges_per_sequence"),
        "true_pairs": by_size("true_pairs_per_sequence"),
        "threshold": by_size("threshold"),
        "refined_threshold": refined,
        "test_f1": by_size("test_f1"),
        "f1_at_c_over_v": by_size("f1_at_c_over_v"),
        "drift": np.abs(column(worlds, "test_f1") - column(worlds, "validation_f1")).max(),
        "test_argmax_agrees": np.mean(
            [FINE_GRID[world["test_curve"].argmax()] == world["threshold"] for world in worlds]
        ),
        "exponent": threshold_fit(worlds)[0],
        "exponent_per_seed": [threshold_fit(seed)[0] for seed in by(worlds, "seed", dict).values()],
        "segment_slopes": {
            high: log_log_fit([int(low), int(high)], [refined[low], refined[high]])[0]
            for low, high in itertools.pairwise(refined)
        },
        "curvature": threshold_fit(worlds, 2)[0],
    }


def extended_claims(worlds: list[Figures], companion: list[Figures], large: list[Figures]) -> Figures:
    redundancies = column(companion, "redundancy")
    return {
        "companion_exponent": threshold_fit(companion)[0],
        "companion_redundancy": {"lowest": redundancies.min(), "highest": redundancies.max()},
        "out_of_sample_threshold": by(large, "vocab_size", "refined_threshold"),
        "above_power_law": by(
            large,
            "vocab_size",
            lambda world: (
                world["refined_threshold"] / 10 ** np.polyval(threshold_fit(worlds), np.log10(world["vocab_size"]))
            ),
        ),
    }


def show_table(claims: Figures, request: Request) -> None:
    theirs = paper.claims("vocab_sweep")
    columns = {
        "R": ("redundancy", ".3f"),
        "true edges": ("true_edges", ".0f"),
        "τ*": ("threshold", ".3g"),
        "τ̃*": ("refined_threshold", ".3f"),
        "test F1 at τ*": ("test_f1", ".3f"),
        "F1 at C/V": ("f1_at_c_over_v", ".3f"),
    }
    rows = []
    for size in claims["test_f1"]:
        ours = (
            "/".join(format(value, form) for value in np.ravel(claims[name][size])) for name, form in columns.values()
        )
        rows.append([size, "ours", *ours])
        if request.is_in_paper(int(size)):
            rows.append(["", "paper", *(theirs[name].paper_text(size) for name, _ in columns.values())])
    print_table("Table 2", ["V", "", *columns], rows)
    if np.isfinite(claims["exponent"]):
        beside = f"; the paper has {theirs['exponent'].paper_text()}" * request.is_in_paper()
        print(f"τ̃* ∝ V^b with b = {claims['exponent']:.3f}{beside}.")
    count, particles = request.preset.num_all_lag_sequences, request.preset.num_particles
    beside = "; the paper has N = 128" * (len(rows) > len(claims["test_f1"]))
    print(f"F1 at C/V scores every lag of {count} sequences with N = {particles}{beside}.")


def plot(worlds: list[Figures], companion: list[Figures], large: list[Figures], request: Request) -> None:
    def plot_theirs(axes: Any, name: str, style: str, label: str) -> None:
        ranges = paper.claims("vocab_sweep")[name].ranges
        if shared := [size for size in request.preset.vocab_sizes if request.is_in_paper(size)]:
            axes.plot(shared, [sum(ranges[str(size)]) / 2 for size in shared], style, linewidth=0.8, label=label)

    sizes, fit = np.unique(column(worlds + large, "vocab_size")), threshold_fit(worlds)
    arms = {
        "o": ("ours", worlds + [world for world in large if world["model"] != "exact"]),
        "s": ("ours, exact model", [world for world in large if world["model"] == "exact"]),
        "^": ("ours, fixed scale", companion),
    }
    with panels(request.out / "vocab_sweep.png", 2) as (left, right):
        for axes, name in [(left, "refined_threshold"), (right, "test_f1")]:
            for marker, (label, arm) in arms.items():
                if arm:
                    axes.plot(column(arm, "vocab_size"), column(arm, name), marker, fillstyle="none", label=label)
            plot_theirs(axes, name, "kx--", "paper")
            axes.set(xscale="log", xlabel="vocabulary size V")
            axes.set_xticks(sizes, map(str, sizes))
        if np.isfinite(fit[0]):
            left.plot(sizes, 10 ** np.polyval(fit, np.log10(sizes)), "C0", label=f"our power law, b = {fit[0]:.2f}")
        left.axhline(MARGIN / 2, color="grey", linestyle=":", label="δ / 2")
        left.set(yscale="log", ylabel="selected threshold τ̃* (nats)")
        right.plot(column(worlds, "vocab_size"), column(worlds, "f1_at_c_over_v"), "C3.", label="ours at τ = C/V")
        plot_theirs(right, "f1_at_c_over_v", "C3x--", "paper at τ = C/V")
        right.set(ylabel="test F1", ylim=(0, 1))


if __name__ == "__main__":
    run_script(
        vocab_sweep,
        "vocab_sizes",
        *WORLD_OPTIONS,
        *MODEL_OPTIONS,
        light=True,
        extended="add the fixed-scale companion arm, and V = 5000, 10,000 and 20,000",
    )
