"""`fit`: training the decoder on a log, and deciding whether its times call for the rates model."""

import os
from collections.abc import Callable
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
from trace_jax.discovery.options import LogSource, as_log, checked_options, has_clock
from trace_jax.discovery.task import Task, claimed_task
from trace_jax.errors import InputError
from trace_jax.files import kept_arrays
from trace_jax.graphs.counts import is_clear_gain
from trace_jax.logs.formats import Source
from trace_jax.rates import Rates, RatesFit, fit_rates, is_watched_throughout, times_tell_types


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
    with claimed_task(log, options, out, lambda folder: claim_folder(folder, identity)) as task:
        decoder = fit_decoder(task)
        model, why = choose_model(task, lambda: decoder)
        fitted = decoder._replace(rates=model if isinstance(model, RatesFit) else None, why=why)
        if task.out:
            save_fit(task.out, fitted)
    return fitted


def fit_decoder(task: Task) -> Fit:
    log, options, (rows, held_out) = task.log, task.options, task.split_rows()
    size, window = len(log.event_names), recipe.choose_window(log.starts, options.num_lags)
    if not len(rows.tokens):
        raise InputError(
            "The log is too small to train on and to hold a part out: that takes two sequences of two or more "
            f"events, or one of more than {window + 1}."
        )
    decoder = recipe.size_decoder(size, log.num_events, window, options.num_lags)
    params, trained_types = recipe.freeze_rare_types(recipe.initial_params(decoder, options.key(b"init"), rows), rows)
    plan, key, checkpoint = recipe.plan_training(rows, size), options.key(b"rows"), task.checkpoint("training")
    trained = train_on_rows(decoder, params, key, rows, held_out, plan, checkpoint, options.progress, trained_types)
    measures = measure(decoder, trained.params, rows, held_out)
    return Fit(decoder, trained.params, *measures, list(map(list, trained.history)), log.event_names, log.time_unit)


def measure(decoder: AnyDecoder, params: Params, rows: Rows, held_out: Rows) -> tuple[float, float, bool]:
    """The held-out loss of the decoder and of the frequencies in `rows`, and whether the first is clearly lower."""
    losses = np.asarray(event_losses(decoder, params, held_out), np.float64)[held_out.is_target]
    by_frequency = -np.log(recipe.event_frequencies(rows, decoder.vocab_size))[held_out.targets]
    return float(losses.mean()), float(by_frequency.mean()), is_clear_gain(by_frequency - losses)


def choose_model(task: Task, get_decoder: Callable[[], Fit]) -> tuple[Fit | RatesFit, str]:
    """The better model for the log, and why. The decoder is not asked for where the rates plainly are."""
    if not has_clock(task.log):
        return get_decoder(), "the log gives only the order of its events"
    rates = _fit_rates(task)
    if task.options.links is not None:
        return rates, "only times relate the events of linked sequences"
    if is_watched_throughout(task.log) and times_tell_types(task.log):
        return rates, "the sequences run through most of the log's time, and their gaps depend on the types"
    decoder = get_decoder()
    if not (rates.learned and rates.tells_types):
        return decoder, "the times do not help to predict which event comes"
    gain, decoder_gain = (model.frequency_loss - model.validation_loss for model in (rates, decoder))
    why = f"times tell {gain:.2f} nats about which event comes, and order tells {decoder_gain:.2f}"
    return rates if gain > max(decoder_gain, 0) else decoder, why


def _fit_rates(task: Task) -> RatesFit:
    leaves = kept_arrays(task.checkpoint("rates"), lambda: jax.tree.leaves(fit_rates(task.timeline, task.options.seed)))
    count = len(Rates._fields)
    return RatesFit(Rates(*leaves[:count]), *(np.asarray(measure).item() for measure in leaves[count:]))
