"""Per-sequence F1 on the paper's worlds, with no labels."""

import numpy as np

import trace_jax as tj
from common.event_logs import as_event_log
from common.study import CONTEXT, LENGTH, Study
from trace_jax import graphs

MAX_LAG = 6
PEER_SEQUENCES = 64


def default_figures(study: Study, num_training: int) -> dict[str, float]:
    """`fit` on training sequences, then `discover --model --max-lag 6` on the test split."""
    folder, seconds = study.default_fit(num_training)
    sequences = study.sequences("test")
    run = tj.discover(as_event_log(sequences), model=folder, max_lag=MAX_LAG, seed=study.spec.seed)
    called = np.zeros((sequences.size, MAX_LAG), bool)
    called[run.called.cause, run.called.effect - run.called.cause - 1] = True
    figures = _figures(study, called.reshape(len(sequences), LENGTH, MAX_LAG))
    return figures | {"threshold": run.threshold, "fit seconds": seconds}


def next_event_figures(study: Study) -> dict[str, float]:
    """Every adjacent pair is called."""
    called = np.zeros((len(study.sequences("test")), LENGTH, MAX_LAG), bool)
    called[:, :-1, 0] = True
    return _figures(study, called)


def peer_figures(study: Study) -> dict[str, float]:
    """On the replication's decoder, with the threshold that the validation labels select."""
    from accuracy.peer import peer_results

    validation, test = (study.sequences(split)[:PEER_SEQUENCES] for split in ("validation", "test"))
    chosen = graphs.select_threshold(
        validation, peer_results(*study.model, validation, MAX_LAG), study.truth("validation")[: len(validation)]
    )
    called = [graphs.call_pairs(result, chosen.threshold) for result in peer_results(*study.model, test, MAX_LAG)]
    return _figures(study, np.array(called)) | {"threshold": chosen.threshold}


def _figures(study: Study, called: np.ndarray) -> dict[str, float]:
    pairs, truth = list(called & (np.arange(LENGTH) >= CONTEXT)[:, None]), study.truth("test")[: len(called)]
    f1 = graphs.sequence_scores(study.sequences("test")[: len(called)], pairs, truth).f1.mean()
    return {"F1": float(f1), "recall at lag 2": float(graphs.lag_scores(pairs, truth).recall[1])}
