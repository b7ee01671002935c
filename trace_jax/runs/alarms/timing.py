"""Causes by timing, for the alarms of a flood that no called pair explains.

A type that starts two or three floods has too few of them for an edge to be called. But within a flood, an alarm that
came just before another, on the same or a linked device, is seldom there by chance. Its odds against no cause are

    share(cause's type and place | effect's type) · density(delay) / (share(no cause | effect's type) · its normal rate)

The shares and the density are fitted by expectation-maximisation. No alarm counts toward its own shares.
"""

import numpy as np
from jaxtyping import Float, Int

from trace_jax.arrays.groups import group_quantiles, rank_in_group
from trace_jax.arrays.pair_codes import pair_codes
from trace_jax.runs.alarms.timed_alarms import TimedAlarms

NUM_CANDIDATES = 4
NUM_ROUNDS = 5


def with_causes_by_timing(
    alarms: TimedAlarms, floods: list[Int[np.ndarray, " _"]], parents: Int[np.ndarray, " E"]
) -> Int[np.ndarray, " E"]:
    """Gives each root in these floods its likeliest cause, if it more likely has one than not."""
    types, sequences, (onsets,) = alarms.types, alarms.sequences, np.nonzero(alarms.is_onset)
    flooding = np.sort(np.concatenate(floods))
    effects, lateness = flooding[parents[flooding] == flooding], _lateness(alarms, floods)
    found = [alarms.network.latest(onsets, effects, linked, NUM_CANDIDATES, ties=True) for linked in (False, True)]
    row, cause = map(np.concatenate, zip(*found, strict=True))
    delay = alarms.times[effects[row]] - alarms.times[cause]
    # Alarms that share a timestamp go in the order that their types have in most floods.
    is_first = (lateness[types[cause]] < lateness[types[effects[row]]]) & (parents[cause] != effects[row])
    is_near = (delay <= alarms.ten_minutes) & ((delay > 0) | is_first)
    forbidden = alarms.run.graph.select(alarms.run.graph.prior == "forbidden")
    is_near &= ~np.isin(pair_codes(types[cause], types[effects[row]]), pair_codes(forbidden.cause, forbidden.effect))
    row, cause, delay, effect = row[is_near], cause[is_near], delay[is_near], effects[row[is_near]]
    if not delay.any():
        return parents

    is_linked = sequences[cause] != sequences[effect]
    rate = np.bincount(alarms.streams[onsets])[alarms.streams[cause]] / alarms.span
    rate *= np.where(is_linked, alarms.network.degrees[sequences[effect]], 1)
    kind = np.unique(pair_codes(types[cause], 2 * types[effect] + is_linked), return_inverse=True)[1]
    own = np.unique(pair_codes(row, kind), return_inverse=True)[1]
    # One alarm's worth of prior: half for no cause, and half for any type on either kind of place.
    prior = (np.bincount(types[onsets]) / len(onsets))[types[cause]] / 4

    credit = 1 / (1 + np.bincount(row))[row]
    for _ in range(NUM_ROUNDS):
        uncaused, totals = 1 - np.bincount(row, credit, len(effects)), np.bincount(kind, credit)
        share = (totals[kind] - np.bincount(own, credit)[own]).clip(0) + prior
        share_of_none = (np.bincount(types[effects], uncaused)[types[effects]] - uncaused + 0.5)[row]
        median = group_quantiles(np.zeros_like(row), delay, 1, credit * (delay > 0))[0]
        odds = share * median / (median + delay) ** 2 / (share_of_none * rate)
        credit = odds / (1 + np.bincount(row, odds))[row]

    is_chosen = (rank_in_group(row, odds) == 0) & (np.bincount(row, odds)[row] > 1)
    parents = parents.copy()
    parents[effect[is_chosen]] = cause[is_chosen]
    return parents


def _lateness(alarms: TimedAlarms, floods: list[Int[np.ndarray, " _"]]) -> Float[np.ndarray, " V"]:
    """For each type, how many other types have usually come before it in a flood."""
    firsts = [np.unique(alarms.types[members], return_index=True) for members in floods]
    types = np.concatenate([present for present, _ in firsts])
    places = np.concatenate([np.argsort(np.argsort(first)) for _, first in firsts])
    size = len(alarms.log.event_names)
    return np.bincount(types, places, size) / np.bincount(types, minlength=size).clip(1)
