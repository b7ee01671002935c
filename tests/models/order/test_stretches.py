import numpy as np
import pytest

from trace_jax.edges.scored_pairs import ScoredPairs
from trace_jax.models.order import stretches

REACH, MAX_LAG = 2, 3


def score(sequences):
    """Each pair's score spells out all that a model of this reach sees of it."""
    rows, offset = [], 0
    for tokens in sequences:
        for cause, effect in zip(*np.triu_indices(len(tokens), 1), strict=True):
            if effect - cause <= MAX_LAG:
                seen = int("".join(map(str, tokens[max(cause - REACH, 0) : effect + 1])))
                rows.append((offset + cause, offset + effect, seen, 0, 0))
        offset += len(tokens)
    return ScoredPairs(*np.array(rows, int).reshape(-1, 5).T)


@pytest.mark.parametrize("seed", range(10))
def test_distinct_stretches_in_parts_give_the_pairs_of_the_whole_log(seed, monkeypatch):
    monkeypatch.setattr(stretches, "SHORTEST_STRETCH", 8)
    monkeypatch.setattr(stretches, "CONTEXTS_PER_STRETCH", 1)
    rng = np.random.default_rng(seed)
    sequences = [1 + (rng.random(length) < 0.2) for length in rng.integers(1, 30, size=20)]
    events, starts = np.concatenate(sequences), np.cumsum([0, *map(len, sequences)])
    cut = stretches.cut_stretches(starts, REACH, MAX_LAG)
    originals = cut.originals(events)
    assert (cut.stop - cut.start).max() == 8
    assert len(set(originals)) < len(originals)
    parts = [part.own_pairs(score(part.sequences(events))) for part in cut.select(np.unique(originals)).in_parts(25)]
    pairs = cut.with_copies(ScoredPairs(*np.concatenate(parts, axis=1)), originals)
    np.testing.assert_array_equal(pairs, score(sequences))
