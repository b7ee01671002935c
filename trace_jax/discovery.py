"""From a log to its causes: the one layer that joins reading, training, scoring and reporting."""

import dataclasses
import importlib.metadata
import math
import os
import time
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from trace_jax.cmi import score_sequences
from trace_jax.cmi.checks import check_count
from trace_jax.cmi.protocol import Params
from trace_jax.decoder import Decoder, TrainingPlan, train_decoder
from trace_jax.decoder.rows import cut_into_pieces
from trace_jax.errors import InputError
from trace_jax.graphs import MARGIN
from trace_jax.logs import EventLog, read_log
from trace_jax.report.edges import Edge, named_edges
from trace_jax.report.run_folder import claim_run_folder, write_run

LogSource: TypeAlias = EventLog | str | os.PathLike[str]

HELD_OUT_SHARE = 0.15
MAX_HELD_OUT_PIECES = 2048
NUM_PARTICLES = 32
WINDOW = 32


class Fit(NamedTuple):
    """A decoder trained on a log. Its loss, and that of the event frequencies alone, are on held-out events."""

    decoder: Decoder
    params: Params
    validation_loss: float
    frequency_loss: float

    @property
    def learned(self) -> bool:
        return self.validation_loss < self.frequency_loss - 0.01


class Discovery(NamedTuple):
    """The called pairs, and what summary.json says of the run."""

    edges: list[Edge]
    summary: dict[str, Any]


def fit(log: LogSource, *, seed: int = 0, progress: bool = True, **columns: str | None) -> Fit:
    """Trains a decoder on a log, and stops early on a held-out part. `columns` go to `read_log`."""
    log = _as_log(log, columns)
    check_count("seed", seed, 0)
    decoder = Decoder(len(log.event_names), width=64, num_heads=4, num_kv_heads=2, mlp_width=144, window=WINDOW)
    pieces = cut_into_pieces(log.sequences, decoder.window)
    if len(pieces) < 2:
        raise InputError(
            "The log is too small to train on and to hold a part out: that takes two sequences of two or more "
            f"events, or one of more than {decoder.window + 1}."
        )
    pieces = [pieces[index] for index in np.random.default_rng(seed).permutation(len(pieces))]
    num_held_out = min(math.ceil(HELD_OUT_SHARE * len(pieces)), MAX_HELD_OUT_PIECES)
    held_out, training = pieces[:num_held_out], pieces[num_held_out:]

    trained = train_decoder(decoder, jax.random.key(seed), training, held_out, _plan(len(training)), progress=progress)
    return Fit(
        decoder,
        trained.params,
        trained.validation_loss,
        _frequency_loss(training, held_out, decoder.vocab_size),
    )


def discover(
    log: LogSource,
    out: str | os.PathLike[str] | None = None,
    *,
    max_lag: int = 6,
    seed: int = 0,
    progress: bool = True,
    **columns: str | None,
) -> Discovery:
    """Fits a decoder, tests every pair up to `max_lag` with the atomic estimator, and calls those above δ.

    A model that predicts no better than the event frequencies calls nothing. With `out`, the result is
    also written there. `columns` go to `read_log`.
    """
    check_count("max_lag", max_lag, 1)
    if max_lag > WINDOW:
        raise InputError(f"max_lag can be at most {WINDOW}, as far as the model sees, but is {max_lag}.")
    log = _as_log(log, columns)
    estimator: dict[str, Any] = {
        "intervention": "atomic",
        "max_lag": max_lag,
        "num_particles": NUM_PARTICLES,
        "context": 0,
    }
    summary: dict[str, Any] = {"log_fingerprint": log.fingerprint(), "settings": {**estimator, "seed": seed}}
    if out is not None:
        claim_run_folder(Path(out), summary)

    started = time.perf_counter()
    fitted = fit(log, seed=seed, progress=progress) if log.num_events > len(log.sequences) else None
    trained = time.perf_counter()
    edges = []
    if fitted and fitted.learned:
        key = jax.random.fold_in(jax.random.key(seed), int.from_bytes(b"draw"))
        results = score_sequences(fitted.decoder, fitted.params, key, log.sequences, progress=progress, **estimator)
        edges = list(named_edges(log, results, MARGIN))

    summary |= _describe(log, fitted) | {"num_edges": len(edges)}
    summary["seconds"] = {
        "fit": round(trained - started, 2),
        "score": round(time.perf_counter() - trained, 2),
    }
    if out is not None:
        write_run(Path(out), summary, edges)
    return Discovery(edges, summary)


def _as_log(log: LogSource, columns: dict[str, str | None]) -> EventLog:
    if isinstance(log, EventLog) and columns:
        raise InputError(f"{', '.join(columns)} cannot apply to a log that has already been read.")
    return log if isinstance(log, EventLog) else read_log(log, **columns)


def _plan(num_pieces: int) -> TrainingPlan:
    """About twelve passes over a small log, and fewer over a large one."""
    batch_size = min(32, num_pieces)
    num_steps = int(np.clip(12 * num_pieces // batch_size, 200, 4000))
    return TrainingPlan(num_steps, batch_size, embedding_rate=0.03, head_rate=0.003, num_evaluations=20, patience=8)


def _frequency_loss(training: list[np.ndarray], held_out: list[np.ndarray], vocab_size: int) -> float:
    seen, unseen = (np.concatenate([piece[1:] for piece in pieces]) for pieces in (training, held_out))
    counts = np.bincount(seen, minlength=vocab_size) + 0.5
    return float(-np.log(counts[unseen] / counts.sum()).mean())


def _describe(log: EventLog, fitted: Fit | None) -> dict[str, Any]:
    return {
        "versions": {name: importlib.metadata.version(name) for name in ("trace-jax", "jax", "flax")},
        "log": {
            "columns": log.columns._asdict(),
            "num_events": log.num_events,
            "num_sequences": len(log.sequences),
            "num_event_types": len(log.event_names),
        },
        "fit": fitted
        and {
            "decoder": dataclasses.asdict(fitted.decoder),
            "validation_loss": fitted.validation_loss,
            "frequency_loss": fitted.frequency_loss,
            "learned": fitted.learned,
        },
        "threshold": {
            "value": MARGIN,
            "why": "δ, the smallest effect in nats that the paper counts as an edge",
        },
    }
