"""Ragged logs with a few planted rules, whose every firing is known."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

MAX_RULE_LAG = 5


class Rule(NamedTuple):
    """With this probability, the event `lag` after the cause is the effect; or, if it `inhibits`, is not."""

    cause: int
    effect: int
    lag: int
    probability: float
    inhibits: bool = False


class PlantedLog(NamedTuple):
    """`firings` has the index of the cause and of the effect, among all events, each time that a rule made one."""

    events: Int[np.ndarray, " E"]
    starts: Int[np.ndarray, " S+1"]
    rules: list[Rule]
    firings: Int[np.ndarray, "F 2"]


def draw_rules(rng: np.random.Generator, num_types: int = 50) -> list[Rule]:
    """Ten promoting rules, among them a chain and a common cause, and one that inhibits a frequent type."""
    a, b, c, d, e, f, *others, inhibitor = rng.permutation(np.arange(2, num_types))[:19].tolist()
    pairs = [(a, b), (b, c), (d, e), (d, f), *zip(others[::2], others[1::2], strict=True)]
    lags = rng.permutation(np.arange(len(pairs)) % MAX_RULE_LAG + 1)
    if lags[2] == lags[3]:
        lags[3] = lags[3] % MAX_RULE_LAG + 1
    rules = [Rule(*pair, int(lag), rng.uniform(0.6, 0.9)) for pair, lag in zip(pairs, lags, strict=True)]
    return [*rules, Rule(inhibitor, 1, int(rng.integers(1, MAX_RULE_LAG + 1)), 0.9, inhibits=True)]


def plant_rules(
    rng: np.random.Generator, rules: list[Rule], num_types: int = 50, num_sequences: int = 4000, longest: int = 200
) -> PlantedLog:
    """Type `i` has a frequency in proportion to `1 / (i + 1)`. Where two rules fire at once, the later one wins."""
    weights = 1 / np.arange(1, num_types + 1)
    lengths = rng.integers(1, longest + 1, num_sequences)
    events = rng.choice(num_types, (num_sequences, longest), p=weights / weights.sum())
    fired_lag = np.zeros_like(events)
    for position in range(1, longest):
        for rule in (rule for rule in rules if rule.lag <= position):
            fires = (events[:, position - rule.lag] == rule.cause) & (rng.random(num_sequences) < rule.probability)
            if rule.inhibits:
                fires &= events[:, position] == rule.effect
                others = np.where(np.arange(num_types) == rule.effect, 0, weights)
                events[fires, position] = rng.choice(num_types, fires.sum(), p=others / others.sum())
            else:
                events[fires, position] = rule.effect
            fired_lag[fires, position] = 0 if rule.inhibits else rule.lag
    real = np.arange(longest) < lengths[:, None]
    (effects,) = np.nonzero(fired_lag[real])
    firings = np.stack([effects - fired_lag[real][effects], effects], axis=1)
    return PlantedLog(events[real].astype(np.int32), np.cumsum([0, *lengths]), rules, firings)
