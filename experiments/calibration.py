"""Section 6: the δ-straddle, how the CMI reads against the true KL, and what moves that reading."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from common.measures import Figures, by, calibrated_figures, column, log_log_fit
from common.options import MODEL_OPTIONS, WORLD_OPTIONS
from common.script import Request, print_claims, run_script
from common.study import Study
from trace_jax import graphs
from trace_jax.report.plots import panels

BANDS = list(itertools.pairwise([0.01, 0.025, 0.1, 0.3, 1.0, 3.0, 10.0]))
FLOORS = {"lag ≤ 6": "near_null_median", "every lag": "null_median"}


def calibration(request: Request) -> dict[str, Any]:
    swept = [calibrated_figures(study) | band_figures(study) for study in request.swept_studies()]
    # The generator has no fit error, so it cannot show a drift in calibration.
    large = [calibrated_figures(study) for study in request.large_studies() if request.exact or not study.exact]
    small_presets = [request.preset.for_side_study(recipe=request.preset.recipe.shrunk(factor)) for factor in (2, 4)]
    small = [
        calibrated_figures(request.study(preset, vocab_size=size))
        for preset in ([] if request.exact else small_presets)
        for size in request.preset.vocab_sizes[1:] or request.preset.vocab_sizes
    ]
    everything, main = swept + large + small, swept + large
    first_segment = [world for world in swept if world["vocab_size"] in request.preset.vocab_sizes[:2]]
    claims: Figures = {
        "missed_kl": by(main, "vocab_size", "missed_kl"),
        "missed_lag_one_kl": by(main, "vocab_size", "missed_lag_one_kl"),
        "false_kl": by(main, "vocab_size", "false_kl"),
        "missed_at_lag_one": by(main, "vocab_size", lambda world: world["missed_lag_shares"][0]),
        "false_at_lag_one": by(main, "vocab_size", lambda world: world["false_lag_shares"][0]),
        "worst_band_level": by(swept, "vocab_size", lambda world: np.nanmax(np.abs(world["band_levels"][0]))),
        "floor_exponent": {
            lags: log_log_fit(column(first_segment, "vocab_size"), column(first_segment, name))[0]
            for lags, name in FLOORS.items()
        },
        "b1": by(main, "vocab_size", "b1"),
        "anchor_ratio": by(main, "vocab_size", lambda world: world["refined_threshold"] / world["anchored_threshold"]),
        "b1_from_fit_error": r_squared(column(everything, "excess_loss"), column(everything, "b1")),
        "b1_from_log_size": r_squared(np.log(column(everything, "vocab_size")), column(everything, "b1")),
    }
    claims["fit_error_wins"] = claims["b1_from_fit_error"] - claims["b1_from_log_size"]
    print_claims(request, "calibration", claims)
    plot_readings(swept, request.preset.headline_size, request.out / "readings.png")
    plot_drift(everything, request.out / "drift.png")
    return {"claims": claims, "bands": BANDS, "worlds": everything}


def band_figures(study: Study) -> Figures:
    readings = study.readings()
    return {
        "band_levels": [[graphs.reading_level(readings, lag, band) for band in BANDS] for lag in (1, 2, 3)],
        "near_null_median": graphs.null_median(readings),
        "null_median": graphs.null_median(study.readings(study.preset.num_all_lag_sequences, max_lag=None)),
    }


def r_squared(x: np.ndarray, y: np.ndarray) -> float:
    return np.corrcoef(x, y)[0, 1] ** 2 if np.ptp(x) > 0 else np.nan


def plot_readings(worlds: list[Figures], headline_size: int, path: Path) -> None:
    sizes = column(worlds, "vocab_size")
    with panels(path, 3) as (errors, bands, floor):
        errors.loglog(sizes, column(worlds, "missed_kl"), "o", label="missed pairs")
        errors.loglog(sizes, column(worlds, "missed_lag_one_kl"), "x", label="missed pairs at lag 1")
        errors.loglog(sizes, column(worlds, "false_kl"), "s", label="false pairs")
        errors.axhline(graphs.MARGIN, color="grey", linestyle=":", label="δ")
        errors.set(xlabel="vocabulary size V", ylabel="median true KL (nats)", title="The errors at τ*")
        headline = next(world for world in worlds if world["vocab_size"] == headline_size)
        for lag, levels in enumerate(headline["band_levels"], 1):
            bands.semilogx(np.sqrt(np.prod(BANDS, axis=1)), levels, "o-", label=f"lag {lag}")
        bands.set(xlabel="true KL (nats)", ylabel="median log10(CMI / KL)", title=f"Readings at V = {headline_size}")
        for lags, name in FLOORS.items():
            floor.loglog(sizes, column(worlds, name), "o", label=lags)
        floor.set(xlabel="vocabulary size V", ylabel="median CMI of other pairs (nats)", title="The noise floor")


def plot_drift(worlds: list[Figures], path: Path) -> None:
    with panels(path, 3) as (by_error, by_size, anchor):
        for model in dict.fromkeys(column(worlds, "model")):
            group = [world for world in worlds if world["model"] == model]
            by_error.plot(column(group, "epsilon"), column(group, "b1"), "o", label=model)
            by_size.semilogx(column(group, "vocab_size"), column(group, "b1"), "o")
            anchor.loglog(column(group, "anchored_threshold"), column(group, "refined_threshold"), "o")
        anchor.axline((0.01, 0.01), (0.1, 0.1), color="grey", linestyle=":", label="equal")
        by_error.set(xlabel="fit error ε̂", ylabel="b₁ (decades)")
        by_size.set(xlabel="vocabulary size V", ylabel="b₁ (decades)")
        anchor.set(xlabel="(δ/2) · 10^b₁", ylabel="selected threshold τ̃*")


if __name__ == "__main__":
    run_script(calibration, "vocab_sizes", *WORLD_OPTIONS, *MODEL_OPTIONS)
