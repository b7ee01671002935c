"""Section 9: what more particles buy, at the selected threshold and inside the noise floor."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from common import paper
from common.measures import Figures, column, log_log_fit
from common.options import WORLD_OPTIONS
from common.script import Request, print_claims, run_script
from common.study import CONTEXT, LENGTH, Study
from trace_jax import graphs, synthetic
from trace_jax.cmi.engine.chunks import scoring_chunk
from trace_jax.cmi.interventions import contrast_log_odds, observe
from trace_jax.cmi.noise import draw_particles
from trace_jax.graphs import FINE_GRID
from trace_jax.report.plots import panels

SATURATION = 0.01


def particle_sweep(request: Request) -> dict[str, Any]:
    counts = request.preset.particle_counts
    worlds = [sweep(request.study(seed=seed), counts) for seed in request.seeds()]
    saturation = dict(zip(FINE_GRID, column(worlds, "saturation").max(axis=0), strict=True))

    def at_threshold(name: str, threshold: float | None = None) -> np.ndarray:
        """[seeds, counts], at the given threshold or at each seed's selected one."""
        return np.array([world[name][:, FINE_GRID.index(threshold or world["threshold"])] for world in worlds])

    def by_count(values: np.ndarray) -> Figures:
        return dict(zip(map(str, counts), values.T, strict=True))

    claims = {name: column(worlds, name) for name in worlds[0] if np.ndim(worlds[0][name]) == 0} | {
        "selected_saturation": max(saturation[world["threshold"]] for world in worlds),
        "saturation": {f"{threshold:g}": count for threshold, count in saturation.items()},
        "f1_span": np.ptp(at_threshold("f1"), axis=1),
        "recall_span": np.ptp(at_threshold("recall"), axis=1),
        "changed_calls": {"τ*": at_threshold("changed")[:, 0]}
        | {f"{threshold:g}": at_threshold("changed", threshold)[:, 0] for threshold in (paper.FIXED_THRESHOLD, 1e-6)},
        "floor_precision": by_count(at_threshold("precision", paper.FIXED_THRESHOLD)),
        "floor_f1": by_count(at_threshold("f1", paper.FIXED_THRESHOLD)),
        "monte_carlo_error": by_count(column(worlds, "monte_carlo_error")),
        "error_against_truth": by_count(column(worlds, "error_against_truth")),
    }
    print_claims(request, "particle_sweep", claims)
    enough = np.mean(column(worlds, "recommended") >= column(worlds, "saturation"), axis=1)
    print(f"Share of the thresholds where recommend_particles gives enough, for each seed: {enough.round(2)}")
    plot(worlds[0], counts, request.out / "particle_sweep.png")
    return {
        "claims": claims,
        "recommended_enough": enough,
        "particle_counts": counts,
        "grid": FINE_GRID,
        "worlds": worlds,
    }


def sweep(study: Study, counts: tuple[int, ...]) -> Figures:
    """Scores every lag of the same test sequences at each count. Figures by threshold are [counts, grid]."""
    size = study.preset.num_sweep_sequences
    threshold = graphs.select_threshold(*study.split("validation")).threshold
    seconds = np.array([study.scoring_seconds("test", size, max_lag=None, num_particles=count) for count in counts])
    splits = [study.split("test", size, max_lag=None, num_particles=count) for count in counts]
    scores = [[graphs.evaluate(*split, tau).per_sequence for tau in FINE_GRID] for split in splits]
    precision, recall, f1, _ = np.moveaxis(np.mean(scores, axis=-1), -1, 0)
    unsettled = np.maximum(np.abs(f1 - f1[-1]), np.abs(recall - recall[-1])) > SATURATION
    readings = [study.readings(size, max_lag=None, num_particles=count) for count in counts]
    cmi, true_kl = np.array([one.cmi for one in readings]), readings[0].true_kl
    true, calls = true_kl > graphs.MARGIN, cmi[..., None] > np.array(FINE_GRID)
    gap = np.abs(cmi - cmi[-1])[:, true]
    floor, typical = graphs.noise_floor(study.readings()), graphs.null_median(readings[-1])
    # Smaller counts reuse the largest's first draws, which shrinks the gap of those close to it.
    far = slice(max(2, len(counts) - 3))
    return entropy_and_variance(study) | {
        "threshold": threshold,
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "changed": (calls != calls[-1]).mean(axis=1),
        "saturation": [counts[np.flatnonzero(rows).max(initial=-1) + 1] for rows in unsettled.T],
        "recommended": [graphs.recommend_particles(tau, floor) for tau in FINE_GRID],
        "noise_floor": floor,
        "true_above_threshold": np.log10(np.median(cmi[-1, true]) / threshold),
        "floor_below_threshold": np.log10(threshold / typical) if typical else np.inf,
        "error_exponent": log_log_fit(counts[far], gap.mean(axis=1)[far])[0],
        "monte_carlo_error": np.sqrt(np.mean(gap**2, axis=1)),
        "error_against_truth": np.sqrt(np.mean((cmi - true_kl)[:, true] ** 2, axis=1)),
        "seconds": seconds,
        "seconds_exponent": log_log_fit(counts[-3:], seconds[-3:])[0],
    }


def entropy_and_variance(study: Study, num_particles: int = 32) -> Figures:
    """The median entropies, and the share of the probabilities' variance over particles that is in `b`."""
    (model, params), size, horizon = study.model, study.spec.vocab_size, study.spec.horizon
    chunk = scoring_chunk(size)

    @jax.jit
    def measure(params: Any, world: synthetic.World, key: jax.Array, tokens: jax.Array) -> list[jax.Array]:
        draws = draw_particles(key, num_particles, LENGTH, size)
        observed = observe(model, params, tokens, None, chunk)
        sides = contrast_log_odds(
            model, params, observed, draws, intervention="staircase", context=CONTEXT, depth=horizon, chunk_tokens=chunk
        )
        variances = [jax.nn.sigmoid(side[:, : LENGTH - CONTEXT - horizon]).var(axis=0).sum() for side in sides]
        logits = model(params, tokens), synthetic.generator(world, tokens)
        return [*variances, *map(synthetic.predictive_entropy, logits)]

    sequences = study.sequences("test")[: study.preset.num_sweep_sequences]
    keys = jax.random.split(study.key("variance"), len(sequences))
    rows = [measure(params, study.world, key, tokens) for key, tokens in zip(keys, sequences, strict=True)]
    with_cause, without_cause, model_entropy, world_entropy = map(np.array, zip(*rows, strict=True))
    return {
        "intervention_variance_share": without_cause.sum() / (with_cause.sum() + without_cause.sum()),
        "model_entropy": np.median(model_entropy),
        "generator_entropy": np.median(world_entropy),
    }


def plot(world: Figures, counts: tuple[int, ...], path: Path) -> None:
    with panels(path, 3) as (f1, error, saturation):
        for threshold in (world["threshold"], 1e-3, paper.FIXED_THRESHOLD, 1e-6):
            f1.semilogx(counts, world["f1"][:, FINE_GRID.index(threshold)], "o-", label=f"τ = {threshold:g}")
        f1.set(xlabel="particles N", ylabel="test F1, every lag scored", ylim=(0, 1))
        error.loglog(counts[:-1], world["monte_carlo_error"][:-1], "o-", label=f"against N = {counts[-1]}")
        error.loglog(counts, world["error_against_truth"], "s-", label="against the true KL")
        error.set(xlabel="particles N", ylabel="RMS error on true pairs (nats)")
        saturation.loglog(FINE_GRID, world["saturation"], "o", label="measured")
        saturation.step(FINE_GRID, world["recommended"], where="post", label="recommend_particles")
        saturation.axvline(world["noise_floor"], color="grey", linestyle=":", label="noise floor")
        saturation.set(xlabel="threshold τ (nats)", ylabel="particles at which F1 and recall settle")


if __name__ == "__main__":
    run_script(particle_sweep, "vocab_size", *WORLD_OPTIONS, "width", "training_sequences")
