"""Fitting each kernel's shape: a step function with as many steps as the data pays for."""

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.time_index import LONGEST_TIME
from trace_jax.edges.edge_test import MARGIN_PER_EFFECT
from trace_jax.models.kernels.solver import Solver
from trace_jax.models.kernels.terms import Kernels, Terms, Windows, find_terms

NUM_BINS = 40
NATS_PER_STEP = 2.0
FIRST_STRENGTH = 0.005
MIN_EFFECTS = 1.5
NARROW = 100
SHOULDER = 0.01
STEPS_PER_ROUND = 12
# What a piece must be worth after each round. It rises slowly, since at first many causes share each effect.
PRUNING = (0.02, 0.1, 0.25, 0.5, 1.0)


def fit_shapes(solver: Solver, windows: Windows, caution: float = 1.0) -> tuple[Kernels, Float[np.ndarray, "V F"]]:
    """The kernels in these windows that add to the likelihood, and the background's mixture beside them.

    Each round fits the heights, draws bins around the delays that were credited, and joins the bins into steps.
    """
    line, sampled = solver.timeline, solver.sample.shares[windows.effect, None]
    terms = find_terms(line, windows, solver.sample)
    terms = terms.select(np.argsort(terms.window * LONGEST_TIME + terms.delay, kind="stable"))
    edges, bins = _bins(windows, terms, np.ones(len(terms.row)))
    exposure, cells = (windows.exposure(line, edges) * sampled).ravel(), np.arange(edges[:, 1:].size)
    # Where causes explain an effect equally well they keep their first shares, so the nearest starts highest.
    heights = FIRST_STRENGTH / (edges[:, 1:] + edges[:, :-1]).clip(1).ravel() * (exposure > 0)
    mixture = None

    for strictness in (*PRUNING, None):
        problem = solver.problem(terms._replace(window=cells[bins]), np.bincount(cells, exposure))
        start = solver.lone_mixture if mixture is None else solver.revived(mixture)
        mixture, heights, _, rate = solver.solve(problem, start, heights, STEPS_PER_ROUND)
        if strictness is None:
            break
        shares = (heights[cells[bins]] * line.weights[terms.cause] / rate[terms.row]).clip(max=1 - 1e-4)
        weights = solver.weights[terms.row]
        edges, bins = _bins(windows, terms, weights * shares)
        exposure = (windows.exposure(line, edges) * sampled).ravel()
        by_bin = np.bincount(bins, weights * shares, len(exposure))
        cells = _best_steps(by_bin.reshape(-1, NUM_BINS), exposure.reshape(-1, NUM_BINS)).ravel()

        made = np.bincount(cells, by_bin)
        worth = np.bincount(cells[bins], weights * (-np.log1p(-shares) - shares), len(made)) / strictness
        worth -= MARGIN_PER_EFFECT * made + caution * NATS_PER_STEP
        is_kept = (worth > 0) & (made > MIN_EFFECTS * strictness)
        stands_apart = (_pieces(windows, edges, cells).start > 1) & ~np.roll(is_kept, 1)
        is_kept &= worth > caution * NATS_PER_STEP * stands_apart
        heights = is_kept * made / np.bincount(cells, exposure).clip(1e-9)
        is_alive = is_kept[cells].reshape(-1, NUM_BINS).any(axis=1)[terms.window]
        terms, bins = terms.select(is_alive), bins[is_alive]
    assert mixture is not None
    return Kernels(_pieces(windows, edges, cells), heights).select(heights > 0), mixture


def num_choices(pieces: Windows) -> Float[np.ndarray, " G"]:
    """For each pair of types in the order of their codes, how many ends of steps were placed to suit the data."""
    stands_apart = (pieces.start > 1) & (pieces.start != np.roll(pieces.stop, 1))
    return np.bincount(np.unique(pieces.codes, return_inverse=True)[1], 1 + stands_apart)


def with_shoulders(kernels: Kernels, reach: int) -> Kernels:
    """Adds a low piece in every gap of a kernel and after its end, where it may grow when a rival is taken out.

    Otherwise a kernel's rare late effects would go to whichever other type happens to cover them.
    """
    pieces, heights = kernels
    is_first = np.diff(pieces.groups, prepend=-1) != 0
    is_last, group = np.roll(is_first, -1), np.cumsum(is_first) - 1
    low = SHOULDER * np.bincount(group, heights * (pieces.stop - pieces.start))[group]
    # A last step may be a long tail already, so it is cut in three.
    cuts = [np.where(is_last & ~is_first, factor * pieces.start // 2, pieces.stop) for factor in (3, 6)]
    inner = [pieces.start, *np.minimum(cuts, pieces.stop), pieces.stop]
    outer = [np.minimum(factor * pieces.stop, reach + 1) * is_last for factor in (2, 6)]
    edges = np.array([np.where(is_first, 1, np.roll(pieces.stop, 1)), *inner, *outer])
    lengths = np.diff(edges, axis=0)
    levels = low / lengths.clip(1)
    levels[1 : len(inner)] = heights
    copies = pieces.select(np.tile(np.arange(len(heights)), len(lengths)))
    joined = copies._replace(start=edges[:-1].ravel(), stop=edges[1:].ravel())
    return Kernels(joined, levels.ravel()).select(lengths.ravel() > 0)


def _pieces(windows: Windows, edges: Int[np.ndarray, "G B+1"], cells: Int[np.ndarray, " G*B"]) -> Windows:
    _, firsts, sizes = np.unique(cells, return_index=True, return_counts=True)
    start, stop = edges[:, :-1].ravel()[firsts], edges[:, 1:].ravel()[firsts + sizes - 1]
    return windows.select(firsts // NUM_BINS)._replace(start=start, stop=stop)


def _bins(
    windows: Windows, terms: Terms, credit: Float[np.ndarray, " P"]
) -> tuple[Int[np.ndarray, "G B+1"], Int[np.ndarray, " P"]]:
    """Each window's edges, and the bin of each term, which are sorted by window and delay.

    Half the edges grow by a fixed factor. Half are quantiles of the credit, which resolve a peak however late it is.
    """
    half, totals = NUM_BINS // 2, np.bincount(terms.window, credit, len(windows.cause))[:, None]
    levels = (1 - np.cos(np.pi * (np.arange(half) + 0.5) / half)) / 2
    places = np.searchsorted(np.cumsum(credit), np.cumsum(totals, axis=0) - totals * (1 - levels))
    quantiles = np.append(terms.delay, 0)[places] + np.arange(half) % 2
    start, stop = windows.start[:, None], windows.stop[:, None]
    ladder = np.maximum(np.rint(stop ** np.linspace(0, 1, half)).astype(int), np.arange(1, half + 1))
    edges = np.sort(np.hstack([start, ladder, quantiles]).clip(start, stop), axis=1)
    keys = edges[:, :-1] + np.arange(len(edges))[:, None] * LONGEST_TIME
    return edges, np.searchsorted(keys.ravel(), terms.window * LONGEST_TIME + terms.delay, side="right") - 1


def _best_steps(made: Float[np.ndarray, "G B"], exposure: Float[np.ndarray, "G B"]) -> Int[np.ndarray, "G B"]:
    """Joins neighbouring bins into the steps of highest penalised likelihood, and numbers them through all kernels."""
    counts, lengths = (np.cumsum(np.pad(part, ((0, 0), (1, 0))), axis=1) for part in (made, exposure))
    best, previous = np.zeros(counts.shape), np.zeros(counts.shape, int)
    for stop in range(1, counts.shape[1]):
        count, length = (part[:, stop, None] - part[:, :stop] for part in (counts, lengths))
        # A narrower step costs more, or one drawn tightly around a single effect would pay for itself.
        price = NATS_PER_STEP + np.log(
            1 + (lengths[:, stop, None] / length.clip(1e-9)).clip(max=1e9) / NARROW
        ) * count.clip(max=2)
        values = best[:, :stop] + count * np.log(count.clip(1e-30) / length.clip(1e-9)) - price
        best[:, stop], previous[:, stop] = values.max(axis=1), values.argmax(axis=1)
    is_first, rows = np.zeros(made.shape, bool), np.arange(len(made))
    place = previous[:, -1]
    for _ in range(made.shape[1]):
        is_first[rows, place] = True
        place = previous[rows, place]
    return np.cumsum(is_first).reshape(made.shape) - 1
