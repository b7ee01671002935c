"""Generated logs of the sizes and shapes that `discover` is timed on. Each function writes one file."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from jaxtyping import Int

NUM_RULES = 10
FIRING_SHARE = 0.7


def by_order(path: Path, num_sequences: int, length: int, num_types: int) -> None:
    """Types of falling frequency. Ten common ones each bring on another, 1 to 5 events later."""
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, num_types + 1) ** 0.6
    events = rng.choice(num_types, (num_sequences, length), p=weights / weights.sum())
    for cause in range(min(NUM_RULES, num_types // 2)):
        lag = 1 + cause % min(5, length - 1)
        fires = (events[:, :-lag] == cause) & (rng.random(events[:, lag:].shape) < FIRING_SHARE)
        events[:, lag:][fires] = (cause + NUM_RULES) % num_types
    sequences = np.repeat(np.arange(num_sequences), length)
    _write(path, "case,event", sequences, events.ravel())


def by_time(path: Path, num_events: int, num_types: int = 200) -> None:
    """5,000 events a device in a month. A quarter of the types each raise another, about 20 s later."""
    rng, count, num_causes = np.random.default_rng(0), round(num_events / (1 + FIRING_SHARE / 4)), num_types // 4
    devices, types, times = (rng.integers(size, size=count) for size in (1 + num_events // 5000, num_types, 2_592_000))
    fires = (types < num_causes) & (rng.random(count) < FIRING_SHARE)
    effects = devices[fires], types[fires] + num_causes, times[fires] + rng.geometric(1 / 20, fires.sum())
    _write(path, "device id,event,time", *map(np.append, (devices, types, times), effects))


def _write(path: Path, header: str, *columns: Int[np.ndarray, " E"]) -> None:
    np.savetxt(path, np.column_stack(columns), "%d", ",", header=header, comments="")


SAMPLE_LOGS: dict[str, Callable[[Path], None]] = {
    "pairs": lambda path: by_order(path, 50_000, 2, 40),
    "one-type": lambda path: by_order(path, 1000, 50, 1),
    "order-1M": lambda path: by_order(path, 1, 1_000_000, 40),
    "types-49k": lambda path: by_order(path, 12, 4096, 30_000),
    "types-262k": lambda path: by_order(path, 64, 4096, 30_000),
    "time-1M": lambda path: by_time(path, 1_000_000),
    "time-10M": lambda path: by_time(path, 10_000_000),
}
