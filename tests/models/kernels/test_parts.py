"""The parts of the kernels' fit, against brute force and closed forms."""

import itertools

import jax
import numpy as np
import pytest
import scipy.optimize

from trace_jax.logs import EventLog
from trace_jax.models.kernels import additive, shapes, sources
from trace_jax.models.kernels.clock import Clock
from trace_jax.models.kernels.terms import Windows, find_terms
from trace_jax.models.kernels.timeline import Timeline
from trace_jax.models.options import Options

REACH = 12


def timeline(types, lengths, times, links=None):
    names = [list(map(str, range(count))) for count in (max(types) + 1, len(lengths))]
    log = EventLog(np.array(types, np.int32), np.cumsum([0, *lengths]), *names, np.array(times, float))
    clock = Clock(np.array(times), 1.0, REACH, REACH, end=max(times))
    return Timeline(log, clock, Options(None, None, links, 0, False))


@pytest.fixture(params=[10**6, 250], ids=["copied", "shared"])
def linked(request, monkeypatch):
    """Four devices in a row, and every window between their two types."""
    monkeypatch.setattr(sources, "COPY_BUDGET", request.param // 2)
    monkeypatch.setattr(sources, "MOST_RECENT", 99)
    rng, lengths = np.random.default_rng(0), [40, 10, 30, 20]
    times = np.concatenate([np.sort(rng.integers(80, size=size)) for size in lengths])
    line = timeline(rng.integers(2, size=100), lengths, times, np.array([[0, 1], [1, 2], [2, 3]]))
    cause, effect, hops = np.indices((2, 2, len(line.sources))).reshape(3, -1)
    return line, Windows(cause, effect, hops, np.full(len(hops), 2), np.full(len(hops), 9))


@pytest.mark.parametrize("mirrored", [False, True])
def test_terms_against_brute_force(linked, mirrored):
    line, windows = linked
    sample = line.sample(1000)
    terms = find_terms(line, windows, sample, mirrored=mirrored)
    brute = [
        (cause, effect, hops)
        for cause, effect in itertools.product(range(100), repeat=2)
        if (hops := abs(line.sequences[cause] - line.sequences[effect])) < len(line.sources)
        and 2 <= (line.times[effect] - line.times[cause]) * (-1 if mirrored else 1) < 9
    ]
    assert sorted(zip(terms.cause, sample.events[terms.row], windows.hops[terms.window], strict=True)) == brute


def test_exposure_against_brute_force(linked):
    line, windows = linked
    brute = np.zeros((2, 3))
    for event, device, delay in itertools.product(range(100), range(4), range(2, 9)):
        if (hops := abs(device - line.sequences[event])) < 3 and line.times[event] + delay <= line.times.max():
            brute[line.types[event], hops] += line.weights[event]
    np.testing.assert_allclose(windows.exposure(line)[:, 0], brute[windows.cause, windows.hops])


def test_a_cause_acts_until_later_ones_push_it_out(monkeypatch):
    monkeypatch.setattr(sources, "MOST_RECENT", 1)
    line = timeline([0, 0, 1, 1], [4], [0, 3, 5, 99])
    window = Windows(*np.array([[0], [1], [0], [1], [REACH]]))
    assert find_terms(line, window, line.sample(9)).cause.tolist() == [1]
    assert window.exposure(line).item() == 3 + REACH - 1


def test_a_hub_is_not_copied_to_its_thousands_of_neighbours():
    lengths, links = [5000, *[1] * 2000], np.stack([np.zeros(2000, int), np.arange(1, 2001)], axis=1)
    line = timeline([0] * 7000, lengths, [*range(5000), *range(2000)], links)
    assert sum(len(source.events) for source in line.sources) == 2 * 7000


def test_each_repeat_of_a_quick_run_counts_for_less():
    line = timeline([0, 0, 0, 1, 0, 0, 1], [7], [0, 1, 2, 3, 5000, 5001, 10_000])
    np.testing.assert_allclose(line.weights, [1, 1 / 2, 1 / 3, 1, 1, 1 / 2, 1])


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    rows = rng.random((2, 16, 2)), np.ones((2, 16)), np.zeros(2, int), np.array([14.0])
    terms = rng.integers(32, size=(5, 10)), rng.integers(3, size=(5, 10)), rng.random((5, 10))
    terms[2][4] = 0
    return additive.Problem(*rows, *terms, np.full(3, 6.0), 4)


def test_the_maximum_is_scipys(problem):
    design = np.zeros((32, 3))
    np.add.at(design, (problem.term_rows, problem.term_cells), problem.term_values)
    design, exposure = np.hstack([problem.columns.reshape(32, 2), design]), np.array([14, 14, 6, 6, 6])

    def loss(weights):
        return weights @ exposure - np.log(design @ weights).sum()

    found = additive.maximise(problem, additive.Weights(np.ones((1, 2)), np.ones(3)), 2000, True)[0]
    best = scipy.optimize.minimize(loss, np.ones(5), bounds=[(1e-6, None)] * 5)
    assert loss(np.append(found.mixture, found.heights)) == pytest.approx(best.fun, abs=1e-2)


def test_the_fit_lowers_for_cuda(problem):
    start = additive.Weights(np.ones((1, 2)), np.ones(3))
    assert "scatter" in jax.export.export(additive.maximise, platforms=["cuda"])(problem, start, 5, True).mlir_module()


def test_steps_follow_the_changes_of_rate():
    made = np.array([[50.0, 52, 48, 5, 4, 6, 5, 0, 0, 0], [9] * 10])
    assert shapes._best_steps(made, np.ones(made.shape)).tolist() == [[0, 0, 0, 1, 1, 1, 1, 2, 2, 2], [3] * 10]
