"""`seq2cause` on a plain decoder that we train for it."""

import numpy as np
from seq2cause.adapters import HFModelAdapter
from seq2cause.diagnostics import compute_cmi_matrix

import trace_jax as tj
from accuracy.baselines import TypeScores
from accuracy.losses import train_plain
from common.study import CONTEXT
from speed.torch_llama import on_each, twin
from speed.workload import Llama
from trace_jax.cmi.protocol import Params
from trace_jax.logs import EventLog

NUM_PARTICLES = 8
MAX_ROWS = 400


def peer_results(decoder: tj.Decoder, params: Params, sequences: np.ndarray, max_lag: int) -> list[tj.CMIResult]:
    """Its staircase, in our layout."""
    model, length = HFModelAdapter(twin(Llama(decoder, params).at("float32"))), sequences.shape[1]
    matrices = on_each(lambda tokens: compute_cmi_matrix(model, tokens, CONTEXT, NUM_PARTICLES, "full"), sequences)
    causes, effects = np.ogrid[:length, :max_lag]
    effects = causes + effects + 1
    tested = (causes >= CONTEXT) & (effects < length)
    cmi = np.nan_to_num(matrices)[:, (causes - CONTEXT).clip(0), (effects - CONTEXT).clip(0, length - CONTEXT - 1)]
    return [tj.CMIResult(one * tested, tested, np.zeros_like(one), np.zeros_like(one)) for one in cmi]  # type: ignore[arg-type]


def peer_type_scores(log: EventLog, seed: int) -> TypeScores:
    """It has no graph of a whole log, so a pair of types scores the sum of its CMI over a sample of full rows."""
    decoder, trained, rows = train_plain(log, seed)
    tokens, size = rows.tokens[rows.is_target[:, -1]][:MAX_ROWS, :-1], len(log.event_names)
    scores = np.zeros((size, size))
    for row, result in zip(tokens, peer_results(decoder, trained.params, tokens, 6), strict=True):
        causes, steps = np.nonzero(result.tested)
        np.add.at(scores, (row[causes], row[causes + steps + 1]), result.cmi[causes, steps])
    return TypeScores(scores, None)
