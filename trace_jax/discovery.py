"""`fit` and `discover`: from a log to a model, and to a run."""

import dataclasses
import importlib.metadata
import os
import time
from typing import Any, cast

import numpy as np

from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.cmi.interventions import Intervention
from trace_jax.edges.calling import call_edges
from trace_jax.edges.edge_test import FALSE_DISCOVERY_RATE
from trace_jax.edges.evidence import NO_PAIRS, Evidence
from trace_jax.edges.scored_pairs import NO_SCORES, ScoredPairs
from trace_jax.edges.threshold import AT_MARGIN
from trace_jax.logs import EventLog, Prior, read_prior
from trace_jax.logs.formats.files import Source
from trace_jax.logs.raw.templates import with_templates
from trace_jax.models.choice import choose_model
from trace_jax.models.model_folder import Fit, as_fit, describe_model, open_fit
from trace_jax.models.options import (
    LogSource,
    ModelKind,
    as_log,
    check_memory,
    checked_options,
)
from trace_jax.models.task import Task, arithmetic, claimed_task
from trace_jax.models.vocabulary import Translation, translate
from trace_jax.report.run_files import write_run
from trace_jax.runs.folder import claim_run_folder, model_folder
from trace_jax.runs.run import Run
from trace_jax.runs.summary import Summary
from trace_jax.storage.digests import digest
from trace_jax.storage.folder_locks import claim_folder
from trace_jax.storage.model_description import NEWEST_FORMAT
from trace_jax.storage.release import __version__


def fit(
    log: LogSource,
    out: str | os.PathLike[str] | None = None,
    *,
    model_kind: ModelKind | None = None,
    max_lag: int | None = None,
    max_delay: float | None = None,
    links: Source | None = None,
    seed: int = 0,
    progress: bool = True,
    **columns: Any,
) -> Fit:
    """Fits the model that suits the log, and measures it on a held-out part.

    With `out` the model is saved there, and an interrupted call goes on from its last checkpoint. The other
    arguments are those of `discover`.
    """
    log = as_log(log, columns)
    options = checked_options(log, max_lag, max_delay, links, seed, progress, model_kind)
    identity = {"model_format": NEWEST_FORMAT, "log_fingerprint": log.fingerprint(), "settings": options.settings()}
    with claimed_task(log, options, out, lambda folder: claim_folder(folder, identity | arithmetic())) as task:
        fitted = as_fit(*choose_model(task), task, log.event_names)
        if task.out:
            fitted.save(task.out)
    return fitted


def discover(
    log: LogSource,
    out: str | os.PathLike[str] | None = None,
    *,
    model: Fit | str | os.PathLike[str] | None = None,
    model_kind: ModelKind | None = None,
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
        model: what `fit` returned, or the folder of `fit` or of `discover`. Without one, a model is fitted first.
        model_kind: "order" or "rates", in place of the one that suits the log best.
        max_lag: how many events back a cause may lie: by default as far as the log shows, up to 32; unbounded by time.
        max_delay: how long before its effect a cause may lie, in the log's time unit.
        links: a table of linked sequences, whose events may cause each other's.
        prior: a table of forbidden and required edges.
        intervention: "staircase" is the paper's. It uses the order of the events alone.
    """
    log = as_log(log, columns)
    options = checked_options(log, max_lag, max_delay, links, seed, progress, model_kind, intervention)
    check_memory(log, options)
    given = None if model is None else open_fit(model if isinstance(model, Fit) else model_folder(model), log)
    log = with_templates(log, given.event_names) if given else log
    rules = Prior(NO_PAIRS, NO_PAIRS) if prior is None else read_prior(prior, log.event_names)
    names = given.event_names if given else log.event_names
    translation = translate(log, names)
    settings = options.settings() | {
        "intervention": intervention,
        "model": given and given.fingerprint(),
        "prior": None if prior is None else digest(rules),
        "false_discovery_rate": FALSE_DISCOVERY_RATE,
    }
    identity = {"log_fingerprint": log.fingerprint(), "settings": settings}
    identity |= arithmetic(given and given.decoder)
    model_rules = Prior(*(translation.model_ids[pairs] for pairs in rules))
    options = dataclasses.replace(options, prior=model_rules, is_scored=True)

    with claimed_task(translation.to_model(log), options, out, lambda path: claim_run_folder(path, identity)) as task:
        fitted, pairs, evidence, facts = _find(task, given, names)
        pairs = _allowed(translation.known_pairs(pairs, log), log, rules)
        graph = call_edges(translation.known_evidence(evidence), len(log.event_names), *rules)
        run = Run(log, pairs, graph, cast(Summary, identity | _describe(log, translation) | facts), options.links)
        run.summary["num_edges"] = run.num_edges
        if task.out:
            write_run(task.out, run, fitted.write if fitted else None)
    return run


def _find(task: Task, given: Fit | None, names: list[str]) -> tuple[Fit | None, ScoredPairs, Evidence, dict[str, Any]]:
    """The model, the scores, the evidence, and what summary.json says of the fit, the time taken and the threshold."""
    kept, fit, threshold, pairs = None, None, AT_MARGIN, NO_SCORES
    evidence = Evidence.blank(NO_PAIRS[:, 0], NO_PAIRS[:, 1], "promotes")
    started = fitted = time.perf_counter()
    if task.log.num_events > len(task.log.sequence_names) or task.options.links is not None:
        model, why = choose_model(task, given.models if given else ())
        kept, fit, fitted = as_fit(model, why, task, names, given), describe_model(model, why), time.perf_counter()
        # A model that predicts worse than the frequencies calls nothing.
        if fit["validation_loss"] <= fit["frequency_loss"]:
            evidence = model.evidence(task)
            fit["learned"] |= bool(call_edges(evidence, len(task.log.event_names)).called.any())
        if fit["learned"] or given:
            threshold, pairs = model.score_pairs(task)
    seconds = {"fit": round(fitted - started, 2), "score": round(time.perf_counter() - fitted, 2)}
    about = {"value": threshold.value, "noise_floor": threshold.shuffled_floor, "why": threshold.why}
    return kept, pairs, evidence, {"fit": fit, "seconds": seconds, "threshold": about}


def _allowed(pairs: ScoredPairs, log: EventLog, prior: Prior) -> ScoredPairs:
    """A forbidden edge is not called for single events either."""
    if not len(prior.forbidden):
        return pairs
    codes = pair_codes(log.events[pairs.cause], log.events[pairs.effect])
    return pairs.select(~np.isin(codes, pair_codes(*prior.forbidden.T)))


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
