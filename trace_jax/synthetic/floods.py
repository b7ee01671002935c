"""Alarm logs with planted floods that spread over a network, in which every alarm's cause is known."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from trace_jax.synthetic.alarms import WEEK

FEWEST_DISTINCT_ALARMS = 12


class FloodLog(NamedTuple):
    """Alarms sorted by device and time, in whole seconds and in random order within a second.

    Attributes:
        floods: each alarm's flood, or -1.
        depths: how many causes lie between each alarm and the fault behind it: 0 where it had no cause.
    """

    types: Int[np.ndarray, " E"]
    devices: Int[np.ndarray, " E"]
    times: Float[np.ndarray, " E"]
    floods: Int[np.ndarray, " E"]
    depths: Int[np.ndarray, " E"]
    links: Int[np.ndarray, "n 2"]


def simulate_floods(
    rng: np.random.Generator,
    num_types: int = 20,
    num_devices: int = 40,
    *,
    num_floods: int = 40,
    num_root_types: int = 4,
    span: float = WEEK,
    normal_rate: float = 3.0,
    delay: float = 15.0,
    chatter: float = 0.4,
    period: float = 20.0,
    contagion: float = 0.0,
    normal_chatter: float = 0.0,
    normal_cascades: float = 0.0,
    daily_swing: float = 0.0,
) -> FloodLog:
    """A flood starts with one alarm. Each alarm may raise later types on its device and on the linked ones.

    Args:
        num_root_types: floods start with this many of the types.
        normal_rate: how many alarms with no cause come in ten minutes, of all types and on all devices.
        delay: the median over the edges of their mean delay, in seconds.
        chatter: the share of a flood's alarms that repeat, about 6 times and about `period` seconds apart.
        contagion: the chance that an alarm raises its own type on each linked device.
        normal_chatter: the share of the alarms outside floods that repeat too.
        normal_cascades: the share of those that raise their effects, on their own device alone.
        daily_swing: how far the normal rate rises and falls in a day, as a share of its mean.
    """
    links = np.array([(rng.integers(device), device) for device in range(1, num_devices)]).reshape(-1, 2)
    neighbours = [np.append(links[links[:, 0] == d, 1], links[links[:, 1] == d, 0]) for d in range(num_devices)]
    effects = [_effects_of(rng, kind, num_types, num_root_types, delay) for kind in range(num_types)]
    periods = period * rng.lognormal(0, 0.5, num_types)

    def cascade(kind: int, device: int, start: float, spreads: bool) -> list[tuple[int, int, float, int]]:
        """Each alarm's type, device, time and depth. A device raises a type once."""
        waiting, raised = [(start, kind, device, 0)], {}
        while waiting:
            waiting.sort(reverse=True)
            time, cause, home, depth = waiting.pop()
            if (cause, home) not in raised:
                raised[cause, home] = time, depth
                for effect, chance, mean, crosses in [*effects[cause], (cause, contagion, delay, True)]:
                    for target in neighbours[home][: num_devices * spreads] if crosses else [home]:
                        if rng.random() < chance:
                            waiting.append((time + rng.gamma(2, mean / 2), effect, target, depth + 1))
        return [(*stream, *when) for stream, when in raised.items()]

    def with_repeats(alarms: list[tuple[int, int, float, int]], share: float, flood: int) -> list[tuple]:
        rows = []
        for kind, device, time, depth in alarms:
            gaps = rng.gamma(4, periods[kind] / 4, rng.geometric(1 / 6) * (rng.random() < share))
            rows += [(kind, device, time + wait, flood, depth + n) for n, wait in enumerate(np.cumsum([0, *gaps]))]
        return rows

    rows = []
    starts = (np.arange(num_floods) + rng.uniform(0.1, 0.7, num_floods)) * span / num_floods
    for flood, start in enumerate(starts.tolist()):
        faults = ((int(rng.integers(num_root_types)), int(rng.integers(num_devices))) for _ in range(1000))
        tries = (cascade(*fault, start, True) for fault in faults)
        if not (alarms := next((each for each in tries if len(each) >= FEWEST_DISTINCT_ALARMS), None)):
            raise ValueError("No flood spreads in this network. Give it more types or devices.")
        rows += with_repeats(alarms, chatter, flood)
    for kind, device, start in _lone_alarms(rng, num_types, num_devices, span, normal_rate, daily_swing):
        alarms = cascade(kind, device, start, False) if rng.random() < normal_cascades else [(kind, device, start, 0)]
        rows += with_repeats(alarms, normal_chatter, -1)

    types, devices, times, floods, depths = np.floor(rng.permutation(np.array(rows))).astype(np.int64).T
    order = np.lexsort((times, devices))
    types = rng.permutation(num_types)[types]
    return FloodLog(types[order], devices[order], times[order].astype(float), floods[order], depths[order], links)


def _effects_of(
    rng: np.random.Generator, kind: int, num_types: int, num_root_types: int, delay: float
) -> list[tuple[int, float, float, bool]]:
    """Two later types, each with its chance, its mean delay, and whether it comes on the linked devices."""
    # Where few types start floods, nothing causes them. Where most do, they cause each other.
    later = np.arange(max(kind + 1, min(num_root_types, num_types // 4)), num_types)[: num_types // 2]
    chosen = rng.permutation(later)[:2].tolist()
    return [(effect, rng.uniform(0.6, 0.95), delay * rng.lognormal(0, 0.6), rng.random() < 0.5) for effect in chosen]


def _lone_alarms(
    rng: np.random.Generator, num_types: int, num_devices: int, span: float, rate: float, swing: float
) -> list[tuple[int, int, float]]:
    """Some types and devices have more of them than others."""
    times = rng.uniform(0, span, rng.poisson(rate * (1 + swing) * span / 600))
    times = times[rng.random(len(times)) * (1 + swing) < 1 + swing * np.sin(2 * np.pi * times / 86_400)]
    weights = rng.lognormal(0, 0.7, (num_types, 1)) * rng.lognormal(0, 0.7, num_devices)
    types, devices = np.divmod(rng.choice(weights.size, len(times), p=weights.ravel() / weights.sum()), num_devices)
    return list(zip(types.tolist(), devices.tolist(), times.tolist(), strict=True))
