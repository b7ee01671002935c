import itertools

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from made_runs import make_log, make_run
from trace_jax.cmi import CMIResult
from trace_jax.graphs import select_threshold
from trace_jax.runs.validation import score_run
from trace_jax.terminal.errors import InputError

LOG = make_log({"s": "abcd"})


def test_only_called_promoting_edges_between_distinct_types_count():
    graph = [("a", "b", 9), ("a", "a", 9), ("a", "c", 5), ("b", "c", -5), ("c", "d", 5, "together"), ("b", "d", 1)]
    score = score_run(make_run(LOG, graph=graph), [[0, 1], [0, 1], [0, 0], [1, 2], [2, 3], [1, 3]])
    assert (score.precision, score.recall, score.f1) == (1 / 2, 1 / 4, 1 / 3)
    assert "recall     0.250  1 of 4 known" in str(score)
    assert score.threshold is None
    assert "No threshold" in str(score)


@pytest.mark.parametrize("seed", range(5))
def test_auroc_is_the_rank_sum_with_unscored_pairs_at_zero(seed):
    rng, log = np.random.default_rng(seed), make_log({"s": "abcdefg"})
    pairs = np.array(list(itertools.permutations(range(7), 2)))
    scored, known = rng.random((2, len(pairs))) < 0.5
    scores = rng.integers(-3, 5, len(pairs)) * scored
    graph = [
        (*np.array(log.event_names)[pair], score) for pair, score in zip(pairs[scored], scores[scored], strict=True)
    ]
    expected = mannwhitneyu(scores[known], scores[~known]).statistic / known.sum() / (~known).sum()
    assert score_run(make_run(log, graph=graph), pairs[known]).auroc == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_threshold_is_the_one_that_the_paper_selects(seed):
    rng, known = np.random.default_rng(seed), [(0, 1), (2, 1), (3, 4)]
    log = make_log({str(index): list(rng.choice(list("abcde"), rng.integers(1, 15))) for index in range(30)})
    results, truth, pairs = [], [], []
    for start, tokens in zip(log.starts, log.sequences, strict=False):
        cmi, true = np.zeros((len(tokens), 3), np.float32), np.zeros((len(tokens), 3), bool)
        for cause, effect in itertools.combinations(range(len(tokens)), 2):
            if (column := effect - cause - 1) < 3:
                true[cause, column] = (tokens[cause], tokens[effect]) in known
                cmi[cause, column] = 10 ** rng.normal(-1.5 if true[cause, column] else -4)
                pairs.append((start + cause, start + effect, cmi[cause, column] * rng.choice([-1, 1])))
        results.append(CMIResult(cmi, cmi > 0, np.sign(cmi), 0 * cmi))
        truth.append(true)
    score, selection = score_run(make_run(log, pairs), known), select_threshold(log.sequences, results, truth)
    np.testing.assert_allclose(score.curve, selection.curve)
    assert score.threshold == selection.threshold


@pytest.mark.parametrize("known", [[0, 1], [["a", "b"]], [[0, 4]], [[-1, 0]], [[1, 1]], np.zeros((0, 2), int)])
def test_senseless_known_edges_are_refused(known):
    with pytest.raises(InputError, match="nown edge"):
        score_run(make_run(LOG), known)
