"""Scoring a log with the rates model."""

import dataclasses

import numpy as np

from trace_jax.discovery.findings import Findings
from trace_jax.discovery.task import Task
from trace_jax.graphs.noise import threshold_above_noise
from trace_jax.logs import EventLog
from trace_jax.rates import Rates, Timeline, attribute, rate_evidence, score_occurrences, tie_evidence


def score_with_rates(task: Task, rates: Rates, *, is_fitted_here: bool) -> Findings:
    """Rates from another log bring their own bins of delay."""

    def timeline(log: EventLog) -> Timeline:
        return Timeline(log, task.options.links, max_lag=task.options.max_lag, bin_ends=rates.bin_ends)

    noise = score_occurrences(attribute(timeline(_at_random_times(task.log, task.options.seed)), rates))
    real = attribute(task.timeline if is_fitted_here else timeline(task.log), rates)
    pairs = score_occurrences(real)
    threshold = threshold_above_noise(pairs, noise, task.log.num_events)
    return Findings(threshold, pairs, rate_evidence(real), tie_evidence(real.timeline))


def _at_random_times(log: EventLog, seed: int) -> EventLog:
    """The same events, each at any time between its sequence's first and last."""
    assert log.times is not None
    first, last = log.times[log.starts[:-1]], log.times[log.starts[1:] - 1]
    times = np.random.default_rng(seed).uniform(first[log.sequence_of], last[log.sequence_of])
    order = np.lexsort((times, log.sequence_of))
    return dataclasses.replace(log, events=log.events[order], times=times[order])
