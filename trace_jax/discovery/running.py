"""`discover`: from a log to a run."""

import functools
import importlib.metadata
import os
import time
from typing import Any, TypeAlias, get_args

import numpy as np

from trace_jax import __version__
from trace_jax.cmi.checks import check_choice
from trace_jax.cmi.interventions import Intervention
from trace_jax.digests import digest
from trace_jax.discovery import fitting
from trace_jax.discovery.by_order import score_with_decoder
from trace_jax.discovery.by_time import score_with_rates
from trace_jax.discovery.findings import NOTHING, Findings
from trace_jax.discovery.model_folder import Fit, describe_fit, load_fit
from trace_jax.discovery.options import DEFAULT_MAX_LAG, LogSource, Options, as_log, checked_options, has_clock
from trace_jax.discovery.task import Task, claimed_task
from trace_jax.discovery.vocabulary import Translation, names_of_ids, translate
from trace_jax.errors import InputError
from trace_jax.graphs.pair_codes import pair_codes
from trace_jax.graphs.type_graph import FALSE_DISCOVERY_RATE, NO_PAIRS, Evidence, call_edges
from trace_jax.logs import EventLog, Prior, read_prior
from trace_jax.logs.formats import Source
from trace_jax.rates import RatesFit
from trace_jax.report.run import Run
from trace_jax.report.run_folder import claim_run_folder, write_run

ModelSource: TypeAlias = Fit | str | os.PathLike[str]

# The scores of each part, and the same joined.
BYTES_PER_PAIR = 50


def discover(
    log: LogSource,
    out: str | os.PathLike[str] | None = None,
    *,
    model: ModelSource | None = None,
    max_lag: int | None = None,
    max_delay: float | None = None,
    links: Source | None = None,
    prior: Source | None = None,
    intervention: Intervention = "atomic",
    seed: int = 0,
    progress: bool = True,
    **columns: Any,
) -> Run:
    """Finds which earlier events made each event more or less likely, and which types cause which.

    Args:
        log: a path, a data frame, or what `read_log` returned. `columns` go to `read_log`.
        out: a folder for the run's files. An interrupted call goes on from its last checkpoint there.
        model: what `fit` returned, or its folder. Without one, a model is fitted first.
        max_lag: how many events back a cause may lie: by default 6, and unbounded for the rates model.
        max_delay: how long before its effect a cause may lie, in the log's time unit.
        links: a table of linked sequences, whose events may cause each other's.
        prior: a table of forbidden and required edges.
        intervention: "staircase" is the paper's. It uses the order of the events alone.
    """
    check_choice("intervention", intervention, get_args(Intervention))
    if intervention == "staircase" and links is not None:
        raise InputError("The staircase redraws the events of one sequence, so it cannot follow links. Leave one out.")
    log = as_log(log, columns)
    options = checked_options(log, max_lag, max_delay, links, seed, progress)
    _check_memory(log, options)
    rules = Prior(NO_PAIRS, NO_PAIRS) if prior is None else read_prior(prior, log.event_names)
    given = None if model is None else _open_model(model, log, options)
    translation = translate(log, given.event_names if given else log.event_names)
    settings = options.settings() | {
        "intervention": intervention,
        "model": given and digest((given.params, given.rates, given.event_names)),
        "prior": None if prior is None else digest(rules),
        "false_discovery_rate": FALSE_DISCOVERY_RATE,
    }
    summary: dict[str, Any] = {"log_fingerprint": log.fingerprint(), "settings": settings}

    claim = functools.partial(claim_run_folder, summary=summary)
    with claimed_task(translation.to_model(log), options, out, claim) as task:
        found, facts = _find(task, given, intervention)
        found = _without_forbidden(_in_log_types(found, log, translation), log, rules)
        summary |= _describe(log, translation) | facts | {"threshold": found.threshold._asdict()}
        run = Run(log, found.pairs, call_edges(found.evidence, found.ties, len(log.event_names), *rules), summary)
        summary["num_edges"] = run.num_edges
        if task.out:
            write_run(task.out, run)
    return run


def _check_memory(log: EventLog, options: Options) -> None:
    """Asks for the least that the scores will need, untouched, so that a log fails now and not after hours."""
    # The rates model needs as much as the decoder does at its default, however far back it may look.
    num_lags = min(options.num_lags, DEFAULT_MAX_LAG) if has_clock(log) else options.num_lags
    lengths = np.diff(log.starts)
    size = BYTES_PER_PAIR * sum(int(np.maximum(lengths - lag, 0).sum()) for lag in range(1, num_lags + 1))
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        raise InputError(
            f"The scores of {log.num_events:,} events need at least {size / 1e9:.1f} GB of memory, and there is less. "
            "Use a part of the log, or a smaller --max-lag."
        ) from None


def _open_model(model: ModelSource, log: EventLog, options: Options) -> Fit:
    opened = model if isinstance(model, Fit) else load_fit(model)
    if isinstance(opened, Fit):
        return opened
    decoder, params = opened
    names = names_of_ids(log, decoder.vocab_size)
    rows, held_out = Task(translate(log, names).to_model(log), options).split_rows()
    losses = fitting.measure(decoder, params, rows, held_out)[:2] if len(held_out.tokens) else (0.0, 0.0)
    return Fit(decoder, params, *losses, True, [], names, why="it was given, and its loss is measured on this log")


def _find(task: Task, given: Fit | None, intervention: Intervention) -> tuple[Findings, dict[str, Any]]:
    """The findings, and what summary.json says of the model and the time taken."""
    started, has_pairs = time.perf_counter(), task.log.num_events > len(task.log.sequence_names)
    if not (has_pairs or task.options.links is not None):
        return NOTHING, {"fit": None, "seconds": {"fit": 0.0, "score": 0.0}}
    model, why = _choose_model(task, given, intervention)
    fitted = time.perf_counter()
    if not model.learned:
        found = NOTHING
    elif isinstance(model, Fit):
        found = score_with_decoder(task, model, intervention)
    else:
        found = score_with_rates(task, model.rates, is_fitted_here=not given or model is not given.rates)
    seconds = {"fit": round(fitted - started, 2), "score": round(time.perf_counter() - fitted, 2)}
    return found, {"fit": describe_fit(model, why), "seconds": seconds}


def _choose_model(task: Task, given: Fit | None, intervention: Intervention) -> tuple[Fit | RatesFit, str]:
    """The decoder or the rates, fitted now unless the given model has what the options ask for; and why."""

    def decoder() -> Fit:
        return given or fitting.fit_decoder(task)

    if intervention == "staircase":
        return decoder(), "the staircase uses the order alone"
    if given and given.rates and _rates_apply(given.rates, given.time_unit, task.log, task.options):
        return given.rates, given.why
    if given and not given.rates and task.options.links is None:
        return given, given.why
    return fitting.choose_model(task, decoder)


def _rates_apply(fitted: RatesFit, time_unit: str | None, log: EventLog, options: Options) -> bool:
    """Whether saved rates are for this unit of time, this longest delay and, if there are any, for links."""
    same_clock = has_clock(log) and time_unit == log.time_unit
    crosses_links = bool(fitted.rates.groups[:, 0].any())
    same_delay = options.max_delay in (None, fitted.rates.bin_ends[-1])
    return same_clock and same_delay and crosses_links == (options.links is not None)


def _in_log_types(found: Findings, log: EventLog, translation: Translation) -> Findings:
    """Drops all that concerns events the model never saw."""

    def renamed(evidence: Evidence) -> Evidence:
        cause, effect = translation.to_log(evidence.cause), translation.to_log(evidence.effect)
        return evidence._replace(cause=cause, effect=effect).select(np.minimum(cause, effect) >= 0)

    pairs = found.pairs
    if translation.has_unknown:
        known = translation.model_ids[log.events] < translation.num_known
        pairs = pairs.select(known[pairs.cause] & known[pairs.effect])
    return Findings(found.threshold, pairs, renamed(found.evidence), renamed(found.ties))


def _without_forbidden(found: Findings, log: EventLog, prior: Prior) -> Findings:
    """A forbidden edge is not called for single events either."""
    if not len(prior.forbidden):
        return found
    codes = pair_codes(log.events[found.pairs.cause], log.events[found.pairs.effect])
    return found._replace(pairs=found.pairs.select(~np.isin(codes, pair_codes(*prior.forbidden.T))))


def _describe(log: EventLog, translation: Translation) -> dict[str, Any]:
    return {
        "versions": {"trace-jax": __version__} | {name: importlib.metadata.version(name) for name in ("jax", "flax")},
        "log": {
            "columns": log.columns._asdict(),
            "num_events": log.num_events,
            "num_sequences": len(log.sequence_names),
            "num_event_types": len(log.event_names),
            "time_unit": log.time_unit,
            "unknown_events": translation.unknown_counts(log),
        },
    }
