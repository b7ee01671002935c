"""How many cores this process may use."""

import os
import sys


def num_cores() -> int:
    """Those that its CPU affinity allows, which may be far fewer than the machine has."""
    if sys.version_info >= (3, 13):
        return os.process_cpu_count() or 1
    return len(os.sched_getaffinity(0))
