"""What each cause is worth: the likelihood lost when it is taken out, and all else is fitted again."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from trace_jax.arrays.groups import rank_in_group
from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.edges.edge_test import MARGIN_PER_EFFECT
from trace_jax.models.kernels.solver import Solution, Solver
from trace_jax.models.kernels.terms import Kernels, Terms

# Credit that is spread thinly over many effects is how a model's errors look, so it owes this many times the margin.
# On steps the rate of all types together is fixed, which leaves the background less to get wrong.
THIN_BY_TIME, THIN_BY_STEPS, THIN_SHARE = 8, 4, 0.1
REFIT_STEPS = 15
MOST_CAUSES = 48


class Worth(NamedTuple):
    """For each pair of types that has a kernel, by its sorted `codes`: the nats that it adds beyond their price."""

    codes: Int[np.ndarray, " G"]
    gain: Float[np.ndarray, " G"]
    is_kept: Bool[np.ndarray, " G"]


def eliminate(
    solver: Solver, kernels: Kernels, terms: Terms, mixture: np.ndarray, price: np.ndarray
) -> tuple[Worth, Solution]:
    """Tries each effect's causes in turn, the weakest first, and leaves out for good those that gain nothing."""
    line, pieces = solver.timeline, kernels.pieces
    codes, pair = np.unique(pieces.codes, return_inverse=True)
    effect, thin = split_codes(codes)[1], THIN_BY_TIME if line.clock.tick else THIN_BY_STEPS
    exposure = pieces.exposure(line)[:, 0] * solver.sample.shares[pieces.effect]
    problem = solver.problem(terms, exposure)
    bundles, bundle = np.unique(pair_codes(pair[terms.window], terms.row), return_inverse=True)
    bundle_pair, bundle_row = split_codes(bundles)
    runs, run = np.unique(
        pair_codes(bundle_pair, line.run_starts[solver.sample.events[bundle_row]]), return_inverse=True
    )

    def likelihood(found: Solution) -> Float[np.ndarray, " V"]:
        integral = np.bincount(pieces.effect, found.heights * exposure, line.num_types)
        integral += found.mixture.sum(axis=1) * solver.type_exposure
        return np.bincount(solver.types, solver.weights * np.log(found.rate), line.num_types) - integral

    def either(by_type: Bool[np.ndarray, " V"], first: Solution, second: Solution) -> Solution:
        masks = by_type[:, None], by_type[pieces.effect], by_type[solver.types], by_type[solver.types]
        return Solution(*map(np.where, masks, first, second))

    def shares_in(found: Solution) -> Float[np.ndarray, " bundles"]:
        added = np.bincount(bundle, found.heights[terms.window] * line.weights[terms.cause], len(bundles))
        return (added / found.rate[bundle_row]).clip(max=1 - 1e-4)

    def total(values: np.ndarray) -> Float[np.ndarray, " G"]:
        return np.bincount(bundle_pair, solver.weights[bundle_row] * values, len(codes))

    now = solver.solve(problem, mixture, kernels.heights, REFIT_STEPS)
    shares = shares_in(now)
    ranks = rank_in_group(effect, total(-np.log1p(-shares) - shares))
    gain, is_kept = np.zeros(len(codes)), ranks < MOST_CAUSES
    for rank in range(min(ranks.max(initial=-1), MOST_CAUSES - 1), -1, -1):
        tried = ranks == rank
        now = solver.solve(problem, now.mixture, now.heights * is_kept[pair], REFIT_STEPS // 3)
        # From where it stands, and with the faded terms brought back: either start may find the better fit.
        others = (is_kept & ~tried)[pair]
        kept_on = solver.solve(problem, now.mixture, now.heights * others, REFIT_STEPS // 2)
        raised = np.maximum(now.heights, kernels.heights / 2) * others
        revived = solver.solve(problem, solver.revived(now.mixture), raised, REFIT_STEPS)
        without = either(likelihood(revived) > likelihood(kept_on), revived, kept_on)
        shares = shares_in(now)
        # The events of one run are not separate witnesses, so the variance is that of whole runs.
        of_runs = np.bincount(run, solver.weights[bundle_row] * shares, len(runs))
        dispersion = np.bincount(split_codes(runs)[0], of_runs**2, len(codes)) / total(shares**2).clip(1e-30)
        lost = (likelihood(now) - likelihood(without))[effect] - MARGIN_PER_EFFECT * total(
            np.maximum(shares, thin * shares.clip(max=THIN_SHARE))
        )
        gain[tried] = (lost / dispersion.clip(1) - price)[tried]
        is_kept &= ~tried | (gain > 0)
        now = either(np.isin(np.arange(line.num_types), effect[tried & ~is_kept]), without, now)
    return Worth(codes, gain, is_kept), solver.solve(problem, now.mixture, now.heights * is_kept[pair], REFIT_STEPS)
