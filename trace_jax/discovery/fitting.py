"""`fit`: training the decoder on a log, and deciding whether its times call for the rates model."""

import contextlib
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from trace_jax.claims import claim_folder
from trace_jax.cmi.protocol import Params
from trace_jax.decoder import recipe
from trace_jax.decoder.checkpoints import FORMAT_VERSION
from trace_jax.decoder.rows import Rows
from trace_jax.decoder.steps import AnyDecoder, event_losses
from trace_jax.decoder.training import train_on_rows
from trace_jax.discovery.model_folder import Fit, save_fit
from trace_jax.discovery.options import LogSource, Options, as_log, checked_options, has_clock
from trace_jax.errors import InputError
from trace_jax.graphs.counts import is_clear_gain
from trace_jax.logs import EventLog
from trace_jax.logs.formats import Source
from trace_jax.rates import RatesFit, Timeline, fit_rates, is_watched_throughout, times_tell_types


def fit(
    log: LogSource,
    out: str | os.PathLike[str] | None = None,
    *,
    max_lag: int | None = None,
    max_delay: float | None = None,
    links: Source | None = None,
    seed: int = 0,
    progress: bool = True,
    **columns: Any,
) -> Fit:
    """Trains a model sized to the log, and stops early on a held-out part.

    With `out` the model is saved there, and an interrupted call goes on from its last checkpoint. The other
    arguments are those of `discover`.
    """
    log = as_log(log, columns)
    options = checked_options(log, max_lag, max_delay, links, seed, progress)
    identity = {"model_format": FORMAT_VERSION, "log_fingerprint": log.fingerprint(), "settings": options.settings()}
    # Of several hosts, only the first writes.
    writes = jax.process_index() == 0
    with claim_folder(Path(out), identity) if out is not None and writes else contextlib.nullcontext() as work:
        fitted = with_rates(fit_decoder(log, options, work), log, options)
        if work:
            save_fit(work.parent, fitted)
    return fitted


def fit_decoder(log: EventLog, options: Options, work: Path | None) -> Fit:
    rows, held_out = split_rows(log, options)
    size, window = len(log.event_names), recipe.choose_window(log.starts, options.num_lags)
    if not len(rows.tokens):
        raise InputError(
            "The log is too small to train on and to hold a part out: that takes two sequences of two or more "
            f"events, or one of more than {window + 1}."
        )
    decoder = recipe.size_decoder(size, log.num_events, window, options.num_lags)
    params = recipe.freeze_rare_types(recipe.initial_params(decoder, options.key(b"init"), rows), rows)
    # The other hosts could not follow the first from its checkpoint.
    checkpoint = work / "training.npz" if work and jax.process_count() == 1 else None
    plan = recipe.plan_training(rows, size)
    trained = train_on_rows(decoder, params, options.key(b"rows"), rows, held_out, plan, checkpoint, options.progress)
    trained.params.pop("trained_types", None)
    measures = measure(decoder, trained.params, rows, held_out)
    return Fit(decoder, trained.params, *measures, list(map(list, trained.history)), log.event_names, log.time_unit)


def split_rows(log: EventLog, options: Options) -> tuple[Rows, Rows]:
    """The rows to train on, and those held out."""
    return recipe.hold_out(recipe.cut_log(log.events, log.starts, options.num_lags), options.seed)


def measure(decoder: AnyDecoder, params: Params, rows: Rows, held_out: Rows) -> tuple[float, float, bool]:
    """The held-out loss of the decoder and of the frequencies in `rows`, and whether the first is clearly lower."""
    losses = np.asarray(event_losses(decoder, params, held_out), np.float64)[held_out.is_target]
    by_frequency = -np.log(recipe.event_frequencies(rows, decoder.vocab_size))[held_out.targets]
    return float(losses.mean()), float(by_frequency.mean()), is_clear_gain(by_frequency - losses)


def reason_for_rates(log: EventLog, options: Options) -> str | None:
    """Why the log needs the rates model, if that is plain before any training."""
    if options.links is not None:
        return "only times relate the events of linked sequences"
    if has_clock(log) and is_watched_throughout(log) and times_tell_types(log):
        return "the sequences run through most of the log's time, and their gaps depend on the types"
    return None


def with_rates(fitted: Fit, log: EventLog, options: Options) -> Fit:
    """Adds the rates model where it is the better one, and says why."""
    if why := reason_for_rates(log, options):
        return fitted._replace(rates=fit_log_rates(log, options), why=why)
    if not has_clock(log):
        return fitted._replace(why="the log gives only the order of its events")
    rates = fit_log_rates(log, options)
    if not (rates.learned and rates.tells_types):
        return fitted._replace(why="the times do not help to predict which event comes")
    gain, decoder_gain = (model.frequency_loss - model.validation_loss for model in (rates, fitted))
    why = f"times tell {gain:.2f} nats about which event comes, and order tells {decoder_gain:.2f}"
    return fitted._replace(rates=rates if gain > max(decoder_gain, 0) else None, why=why)


def fit_log_rates(log: EventLog, options: Options) -> RatesFit:
    return fit_rates(Timeline(log, options.links, options.max_delay, options.max_lag), options.seed)
