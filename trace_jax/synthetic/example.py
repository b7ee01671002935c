"""A made-up alarm log of eight pumping stations, for trying the commands."""

import numpy as np

from trace_jax.synthetic.alarms import WEEK

# The cause, the effect, how often it follows, and after how many seconds on average.
RULES = (
    ("Power dip", "Pump trip", 0.7, 4),
    ("Power dip", "UPS on battery", 0.9, 2),
    ("Filter clogged", "Suction pressure low", 0.8, 60),
    ("Suction pressure low", "Vibration high", 0.6, 30),
    ("Oil level low", "Bearing hot", 0.7, 120),
    ("Vibration high", "Bearing hot", 0.4, 90),
    ("Bearing hot", "Pump trip", 0.6, 45),
    ("Pump trip", "Flow low", 0.9, 10),
    ("Pump trip", "Standby pump started", 0.8, 20),
    ("Valve stuck", "Flow low", 0.7, 15),
    ("Flow low", "Tank level low", 0.5, 150),
)
UNRELATED = ("Door open", "Link lost")
NUM_STATIONS = 8


def example_csv(seed: int) -> str:
    """Four weeks of alarms. Every type also comes on its own, and those that nothing causes most often."""
    rng = np.random.default_rng(seed)
    effects = {rule[1] for rule in RULES}
    names = sorted({rule[0] for rule in RULES} | effects | set(UNRELATED))
    alarms = [
        (rng.uniform(0, 4 * WEEK), int(rng.integers(NUM_STATIONS)) + 1, name)
        for name in names
        for _ in range(100 if name in effects else 500)
    ]
    for time, station, name in alarms:
        for cause, effect, chance, delay in RULES:
            if cause == name and rng.random() < chance:
                alarms.append((time + 1 + rng.exponential(delay), station, effect))
    start = np.datetime64("2024-03-01T00:00:00")
    rows = (
        f"{start + np.timedelta64(int(time), 's')},Station {station},{name}\n" for time, station, name in sorted(alarms)
    )
    return "timestamp,device_id,event\n" + "".join(rows)
