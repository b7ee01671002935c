"""Alarm logs from a known acyclic graph, on a network of devices, with the habits that real ones have."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

WEEK = 7 * 86_400


class AlarmLog(NamedTuple):
    """Alarms sorted by device and time, in whole seconds and in random order within a second."""

    types: Int[np.ndarray, " E"]
    devices: Int[np.ndarray, " E"]
    times: Float[np.ndarray, " E"]
    links: Int[np.ndarray, "n 2"]
    edges: Int[np.ndarray, "m 2"]


def simulate_alarms(
    rng: np.random.Generator,
    num_types: int = 20,
    num_devices: int = 60,
    *,
    num_faults: int = 8000,
    edge_share: float = 0.25,
    delay: float = 10.0,
    spread: float = 0.3,
    flapping: float = 0.1,
    storms: float = 0.3,
) -> AlarmLog:
    """Each fault raises one alarm, and each alarm may raise its effects after a delay that is typical of the edge.

    Args:
        edge_share: the share of unordered pairs of types that have an edge.
        delay: the median over the edges of their mean delay, in seconds.
        spread: the share of effects that are raised on a linked device.
        flapping: the share of faults that return many times at a steady interval, with all their effects.
        storms: the share of faults that fall in a few bad hours, which raise every type's rate.
    """
    order = rng.permutation(num_types)
    edges = order[np.argwhere(np.triu(rng.random((num_types, num_types)) < edge_share, 1))]
    fan_out = np.bincount(edges[:, 0], minlength=num_types)[edges[:, 0]]
    chances = rng.uniform(0.1, 0.9, len(edges)) * np.minimum(1.5 / fan_out, 1)
    delays = delay * rng.lognormal(0, 1, len(edges))
    links = np.array([(rng.integers(device), device) for device in range(1, num_devices)]).reshape(-1, 2)
    neighbours = [np.append(links[links[:, 0] == d, 1], links[links[:, 1] == d, 0]) for d in range(num_devices)]

    def cascade(kind: int, device: int) -> list[tuple[int, int, float]]:
        """A fault's alarms, each with its time since the fault."""
        alarms = [(kind, device, 0.0)]
        for cause, home, time in alarms:
            for edge in np.flatnonzero((edges[:, 0] == cause) & (rng.random(len(edges)) < chances)):
                target = rng.choice(neighbours[home]) if len(links) and rng.random() < spread else home
                alarms.append((int(edges[edge, 1]), target, time + rng.exponential(delays[edge])))
        return alarms

    rows = []
    for kind, device, start in zip(*_faults(rng, num_types, num_devices, num_faults, storms), strict=True):
        alarms = cascade(kind, device)
        returns = rng.geometric(1 / 15) if rng.random() < flapping else 0
        intervals = rng.choice([3, 6, 30]) * delay * rng.uniform(0.9, 1.1, returns)
        rows += [(*alarm, when + time) for when in start + np.cumsum([0, *intervals]) for *alarm, time in alarms]
    types, devices, times = np.floor(rng.permutation(np.array(rows))).T
    order = np.lexsort((times, devices))
    return AlarmLog(types[order].astype(np.int32), devices[order].astype(np.int32), times[order], links, edges)


def _faults(
    rng: np.random.Generator, num_types: int, num_devices: int, count: int, storms: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each fault's type, device and time. A few types and devices have most of them."""
    weights = rng.lognormal(0, 1, (num_types, 1)) * rng.lognormal(0, 1, num_devices)
    weights *= rng.lognormal(0, 0.7, weights.shape)
    types, devices = np.divmod(rng.choice(weights.size, count, p=weights.ravel() / weights.sum()), num_devices)
    in_storm = rng.choice(rng.uniform(0, WEEK, 6), count) + rng.normal(0, 3600, count)
    return types, devices, np.where(rng.random(count) < storms, in_storm, rng.uniform(0, WEEK, count))
