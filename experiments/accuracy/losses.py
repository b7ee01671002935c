"""The default decoder's held-out loss against that of the plain decoder, on the same rows."""

import dataclasses

import jax
import numpy as np

import trace_jax as tj
from common.event_logs import as_event_log
from trace_jax.decoder import Trained, recipe
from trace_jax.decoder.rows import Rows
from trace_jax.decoder.training import train_on_rows
from trace_jax.logs import EventLog
from trace_jax.models.options import DEFAULT_MAX_LAG


def train_plain(log: EventLog, seed: int) -> tuple[tj.Decoder, Trained, Rows]:
    """With `fit`'s rows, steps and averaging, and the learning rates that suit attention alone."""
    rows, held_out = recipe.hold_out(recipe.cut_log(log.events, log.starts, DEFAULT_MAX_LAG), seed)
    size, window = len(log.event_names), recipe.choose_window(log.starts, DEFAULT_MAX_LAG)
    decoder, key = tj.Decoder(size, width=64, mlp_width=144, window=window), jax.random.key(seed)
    rates = {"learning_rate": 0.01, "embedding_rate": 0.03, "head_rate": 0.003}
    plan = dataclasses.replace(recipe.plan_training(rows, size), **rates)  # type: ignore[arg-type]
    return decoder, train_on_rows(decoder, decoder.init(key), key, rows, held_out, plan), rows


def held_out_losses(log: EventLog, seed: int) -> dict[str, float]:
    fitted = tj.fit(dataclasses.replace(log, times=None), max_lag=DEFAULT_MAX_LAG, seed=seed)
    plain = train_plain(log, seed)[1].validation_loss
    return {"frequencies": fitted.frequency_loss, "plain decoder": plain, "default decoder": fitted.validation_loss}


def own_rules_per_lag(seed: int, num_sequences: int, size: int = 100, horizon: int = 4) -> EventLog:
    """A world with a table of its own for each lag, where sharing one table cannot help."""
    rng = np.random.default_rng(seed)
    tables = 2.5 * rng.normal(size=(horizon, size, size)) * (rng.random((horizon, size, size)) < 0.1)
    events = np.zeros((num_sequences, 64), int)
    for position in range(64):
        logits = sum(tables[lag, events[:, position - lag - 1]] for lag in range(min(horizon, position)))
        events[:, position] = (logits + rng.gumbel(size=(num_sequences, size))).argmax(axis=1)
    return as_event_log(events)
