"""Logs with a few known rules, each with one habit of real logs that misleads a search for causes."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

HOUR, DAY = 3600, 86_400
NUM_TYPES, NUM_DEVICES, SPAN = 24, 20, 30 * DAY
NUM_SPONTANEOUS = 27_000

type Events = Float[np.ndarray, "E 3"]
"""Each event's type, sequence and time."""


class KnownLog(NamedTuple):
    """Events in no order, with the true edges between distinct types. `is_timed` is false if times only order them."""

    events: Events
    promotes: set[tuple[int, int]]
    inhibits: set[tuple[int, int]]
    is_timed: bool = True


class _Rule(NamedTuple):
    cause: int
    effect: int
    shortest: float
    longest: float
    chance: float = 0.6


def _rules(rng: np.random.Generator) -> list[_Rule]:
    """Eight, with a chain, a common cause and a common effect. The types from 14 up take no part."""
    pairs = [(0, 1), (1, 2), (3, 4), (3, 5), (6, 8), (7, 8), (9, 10), (11, 12)]
    typical = np.exp(rng.uniform(np.log(10), np.log(80), len(pairs)))
    return [_Rule(*pair, delay / 2, 1.5 * delay) for pair, delay in zip(pairs, typical, strict=True)]


def _spontaneous(rng: np.random.Generator, count: int = NUM_SPONTANEOUS, num_devices: int = NUM_DEVICES) -> Events:
    weights = rng.lognormal(0, 0.5, (NUM_TYPES, 1)) * rng.lognormal(0, 0.5, num_devices)
    types, devices = np.divmod(rng.choice(weights.size, count, p=weights.ravel() / weights.sum()), num_devices)
    return np.stack([types, devices, rng.uniform(0, SPAN, count)], axis=1)


def _fired(rng: np.random.Generator, events: Events, rules: list[_Rule]) -> Events:
    """The events with all that they bring about."""
    generations = [events]
    while rules and len(last := generations[-1]):
        made = []
        for rule in rules:
            effects = last[(last[:, 0] == rule.cause) & (rng.random(len(last)) < rule.chance)]
            effects[:, 0] = rule.effect
            effects[:, 2] += rng.uniform(rule.shortest, rule.longest, len(effects))
            made.append(effects)
        generations.append(np.concatenate(made))
    return np.concatenate(generations)


def _known(events: Events, rules: list[_Rule], tick: int = 1) -> KnownLog:
    events = events[events[:, 2] < SPAN]
    events[:, 2] = events[:, 2] // tick * tick
    return KnownLog(events, {rule[:2] for rule in rules}, set())


def _thinned(rng: np.random.Generator, chance: Callable[..., np.ndarray]) -> Events:
    """Spontaneous events whose rate is in proportion to `chance(type, device, time)`, which is at most 1."""
    events = _spontaneous(rng, 10 * NUM_SPONTANEOUS)
    types, devices = events[:, :2].astype(int).T
    return events[rng.random(len(events)) < chance(types, devices, events[:, 2])][:NUM_SPONTANEOUS]


def _repeated(events: Events, counts: Int[np.ndarray, " E"], gaps: Callable[[int], np.ndarray]) -> Events:
    """Each event comes back `counts` times."""
    repeats, elapsed = np.repeat(events, counts, axis=0), np.append(0, np.cumsum(gaps(counts.sum())))
    repeats[:, 2] += elapsed[1:] - np.repeat(elapsed[np.cumsum(counts) - counts], counts)
    return np.concatenate([events, repeats])


def plain(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    return _known(_fired(rng, _spontaneous(rng), rules), rules)


def chatter(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    events = _fired(rng, _spontaneous(rng, NUM_SPONTANEOUS // 2), rules)
    chatters = np.isin(events[:, 0], rng.permutation(NUM_TYPES)[:8]) & (rng.random(len(events)) < 0.4)
    counts = chatters * rng.geometric(1 / 10, len(events))
    return _known(_repeated(events, counts, lambda size: rng.uniform(2, 10, size)), rules)


def minutes(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    return _known(_fired(rng, _spontaneous(rng), rules), rules, tick=60)


def working_hours(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    follows = rng.permutation(NUM_TYPES) % 2 == 0

    def chance(types: np.ndarray, _: np.ndarray, times: np.ndarray) -> np.ndarray:
        is_open = (times % DAY >= 8 * HOUR) & (times % DAY < 17 * HOUR) & (times // DAY % 7 < 5)
        return np.where(follows[types] & is_open, 1, 0.1)

    return _known(_fired(rng, _thinned(rng, chance), rules), rules)


def storms(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    calm, stormy = _spontaneous(rng, 2 * NUM_SPONTANEOUS).reshape(2, -1, 3)
    stormy = stormy[: len(calm) * 2 * 100 * HOUR // SPAN]
    starts = rng.uniform(0, SPAN, (NUM_DEVICES, 2))[stormy[:, 1].astype(int), rng.integers(2, size=len(stormy))]
    stormy[:, 2] = starts + rng.uniform(0, HOUR, len(stormy))
    return _known(_fired(rng, np.concatenate([calm, stormy]), rules), rules)


def upgrade(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    dates, follows = rng.uniform(0.2, 0.8, NUM_DEVICES) * SPAN, rng.permutation(NUM_TYPES) < 8
    events = _thinned(rng, lambda types, devices, times: np.where(follows[types] & (times > dates[devices]), 1, 0.1))
    return _known(_fired(rng, events, rules), rules)


def timers(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    events = _spontaneous(rng)
    jobs, period = [events[events[:, 0] < 20]], rng.choice([3, 4, 5, 24]) * HOUR
    for job, device in itertools.product(range(4), range(NUM_DEVICES)):
        times = np.arange(0.0, SPAN, period) + 180 * job
        times = (times + rng.uniform(0, 5, len(times)))[rng.random(len(times)) < 0.9]
        jobs.append(np.stack(np.broadcast_arrays(20 + job, device, times), axis=1))
    return _known(_fired(rng, np.concatenate(jobs), rules), rules)


def slow_causes(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    """One device has a tenth of the events, and two more rules act after hours."""
    rules = rules and [*rules, _Rule(14, 15, 2 * HOUR, 4 * HOUR), _Rule(16, 17, HOUR, 2 * HOUR)]
    events = _spontaneous(rng)
    events[rng.random(len(events)) < 0.1, 1] = 0
    return _known(_fired(rng, events, rules), rules)


def silencing(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    events = _fired(rng, _spontaneous(rng), rules)
    since = np.subtract.outer(*((events[:, 1] * 2 * SPAN + events[:, 2])[events[:, 0] == kind] for kind in (15, 14)))
    is_silenced = ((since > 0) & (since < 3 * HOUR)).any(axis=1) & bool(rules)
    log = _known(np.delete(events, np.flatnonzero(events[:, 0] == 15)[is_silenced], axis=0), rules)
    return log._replace(inhibits={(14, 15)} if rules else set())


def feedback(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    return plain(rng, rules and [*rules, _Rule(10, 9, HOUR / 6, HOUR, 0.3), _Rule(2, 0, HOUR / 2, 2 * HOUR, 0.3)])


def flapping(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    """A tenth of the faults return many times at a steady interval, each time with their effects."""
    events = _spontaneous(rng, NUM_SPONTANEOUS // 2)
    counts = (rng.random(len(events)) < 0.1) * rng.geometric(1 / 15, len(events))
    intervals = np.repeat(rng.choice([90, 200, 600], len(events)), counts)
    return _known(_fired(rng, _repeated(events, counts, lambda n: intervals * rng.uniform(0.9, 1.1, n)), rules), rules)


def pause(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    log = plain(rng, rules)
    log.events[log.events[:, 2] > SPAN / 2, 2] += 300 * DAY
    return log


def wild_timestamp(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    log = plain(rng, rules)
    log.events[1:, 2] += 54 * 365 * DAY
    return log


def parallel_branches(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    """Each case takes the steps 0 and 1, then 2, 3, 4 beside 5, 6, 7, and then 8 and 9. Without rules, at random."""
    before = {1: [0], 2: [1], 3: [2], 4: [3], 5: [1], 6: [5], 7: [6], 8: [4, 7], 9: [8]}
    times = np.tile(rng.uniform(0, SPAN / 2, 2000), (10, 1))
    shape = rng.choice([1, 2, 8])
    for step, earlier in before.items():
        times[step] = times[earlier].max(axis=0) + rng.gamma(shape, rng.uniform(400, 800) / shape, times.shape[1])
    steps, cases = np.indices(times.shape)
    steps = steps if rules else rng.permuted(steps, axis=0)
    events = np.stack([steps, cases, times.round()], axis=-1).reshape(-1, 3)
    return KnownLog(events, {(cause, step) for step in before for cause in before[step] if rules}, set())


def _untimed(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    """A rule takes the place of a later event, unless another rule has."""
    types, is_taken = rng.integers(NUM_TYPES, size=(160, 240)), np.zeros((160, 240), bool)
    for position, rule in itertools.product(range(200), rules):
        (fired,) = np.nonzero((types[:, position] == rule.cause) & (rng.random(len(types)) < rule.chance))
        later = position + rng.integers(int(rule.shortest), int(rule.longest) + 1, len(fired))
        fired, later = fired[~is_taken[fired, later]], later[~is_taken[fired, later]]
        types[fired, later], is_taken[fired, later] = rule.effect, True
    events = np.stack([types, *np.indices(types.shape)], axis=-1)[:, :200].reshape(-1, 3)
    return KnownLog(events.astype(float), {rule[:2] for rule in rules}, set(), is_timed=False)


def long_lags(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    return _untimed(rng, [rule._replace(shortest=8, longest=24) for rule in rules])


def never_failing(rng: np.random.Generator, rules: list[_Rule]) -> KnownLog:
    lags = (rng.permutation(3) + 1)[np.arange(len(rules)) % 3].tolist()
    return _untimed(rng, [_Rule(*rule[:2], lag, lag, 1.0) for rule, lag in zip(rules, lags, strict=True)])


HABITS = {
    habit.__name__.replace("_", " "): habit
    for habit in (
        *(plain, chatter, minutes, working_hours, storms, upgrade, timers, slow_causes, silencing, feedback),
        *(flapping, pause, wild_timestamp, parallel_branches, long_lags, never_failing),
    )
}


def simulate_habit(name: str, seed: int, *, with_rules: bool = True) -> KnownLog:
    """About 33,000 events of 24 types, on 20 devices over 30 days. Without rules, nothing causes anything."""
    rng = np.random.default_rng(seed)
    log = HABITS[name](rng, _rules(rng) if with_rules else [])
    return log._replace(events=rng.permutation(log.events))
