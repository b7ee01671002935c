"""From a timeline to its kernels, and to the evidence on every pair of types."""

import numpy as np
from jaxtyping import Float

from trace_jax.arrays.pair_codes import pair_codes, split_codes
from trace_jax.edges.edge_test import GAIN_PER_CHOICE
from trace_jax.edges.evidence import Evidence
from trace_jax.models.kernels.background import Background
from trace_jax.models.kernels.elimination import eliminate
from trace_jax.models.kernels.inhibition import inhibition_evidence
from trace_jax.models.kernels.promotion import promotion_evidence
from trace_jax.models.kernels.screening import Profiles, candidate_pairs, count_profiles, promising_windows
from trace_jax.models.kernels.shapes import fit_shapes, num_choices, with_shoulders
from trace_jax.models.kernels.solver import LONE_STEPS, Solver
from trace_jax.models.kernels.terms import Kernels, Windows, piece_terms
from trace_jax.models.kernels.ties import Ties
from trace_jax.models.kernels.timeline import Sample

MOST_EFFECTS = 120_000


def screen(background: Background, ties: Ties, sample: Sample) -> tuple[Profiles, Windows]:
    """Every candidate's profile, and the windows to fit. A forbidden edge is no candidate."""
    line = background.timeline
    candidates = candidate_pairs(line, sample)
    candidates = candidates.select(~np.isin(candidates.codes, pair_codes(*line.options.prior.forbidden.T)))
    profiles = count_profiles(background, candidates, sample)
    return profiles, ties.applied_to(promising_windows(profiles, keep_whole=line.clock.is_cases))


def fit_and_test(background: Background) -> tuple[Kernels, Evidence]:
    """The kernels that earn their place, and every claim with its gain and its lead."""
    line, ties = background.timeline, Ties(background.timeline)
    sample = line.sample(MOST_EFFECTS)
    profiles, windows = screen(background, ties, sample)
    solver = Solver(background, sample)
    kernels, mixture = fit_shapes(solver, windows)
    price = GAIN_PER_CHOICE * num_choices(kernels.pieces) + np.log(len(line.sources))
    kernels = with_shoulders(kernels, line.clock.reach)
    terms = piece_terms(line, kernels.pieces, sample)
    worth, solution = eliminate(solver, kernels, terms, mixture, price)
    kernels = kernels._replace(heights=solution.heights)
    promoting = promotion_evidence(solver, kernels, terms, worth, solution.rate)

    # A type that mostly comes from another would only show the pause between that one's own events.
    counts = np.bincount(line.types, minlength=line.num_types)
    echoes = promoting.select(2 * promoting.strength * counts[promoting.cause] > counts[promoting.effect])
    is_echo = np.isin(profiles.windows.codes, pair_codes(echoes.effect, echoes.cause))
    own = profiles.select((profiles.windows.hops == 0) & ~is_echo)
    mirrored = count_profiles(background, own.windows, sample, mirrored=True)
    unexplained = np.zeros(line.log.num_events)
    repeats = terms.select((kernels.pieces.cause == kernels.pieces.effect)[terms.window])
    repeated = np.bincount(
        repeats.row, kernels.heights[repeats.window] * line.weights[repeats.cause], len(solution.rate)
    )
    unexplained[sample.events] = (solution.background + repeated) / solution.rate
    evidence = promoting.joined(
        Evidence.blank(*split_codes(np.setdiff1d(windows.codes, worth.codes)), "promotes"),
        inhibition_evidence(background, solution.mixture, own, mirrored),
        ties.evidence(unexplained),
    )
    return kernels.select(kernels.heights > 0), evidence


def mixture_beside(background: Background, kernels: Kernels) -> Float[np.ndarray, "V F"]:
    """The background's weights beside kernels that may come from another log."""
    solver = Solver(background, background.timeline.sample(MOST_EFFECTS))
    problem = solver.problem(piece_terms(solver.timeline, kernels.pieces, solver.sample), np.ones(len(kernels.heights)))
    return solver.solve(problem, solver.lone_mixture, kernels.heights, LONE_STEPS, free_heights=False).mixture
