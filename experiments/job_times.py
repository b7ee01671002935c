"""Times whole jobs as a user starts them, each from an empty cache, and in turns with another checkout."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from common.script import print_table
from speed.sample_logs import SAMPLE_LOGS

CHECKOUT = Path(__file__).resolve().parents[1]
SCRIPTS = ("replicate", "vocab_sweep")
# The width, the layers and the sequences.
ADAPTIVE = {"adaptive-0.78M": ("128", "2", "1024"), "adaptive-4.7M": ("256", "4", "192")}
DISCOVER = ("-c", "from trace_jax.cli import app; app()", "discover")
# The other checkout is stopped once it has taken this many times as long.
PATIENCE = 5


def time_job(job: str, checkout: Path, scratch: Path, limit: float = threading.TIMEOUT_MAX) -> tuple[float, float]:
    """The wall time in seconds, which is infinite past the limit, and the peak memory in GB."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder, Path(folder, "output").open("w+") as output:
        arguments = _arguments(job, checkout, scratch)
        environment = os.environ | {"PYTHONPATH": str(checkout), "TRACE_JAX_CACHE": f"{folder}/cache"}
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments, "--out", "out"], cwd=folder, env=environment, stdout=output, stderr=output
        )
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        timer.cancel()
        if status and seconds < limit:
            output.seek(0)
            sys.exit(f"{job} failed in {checkout}:\n{output.read()}")
    return math.inf if status else seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def _arguments(job: str, checkout: Path, scratch: Path) -> list[str | Path]:
    if job in ADAPTIVE:
        return [CHECKOUT / "experiments" / "speed" / "adaptive_job.py", *ADAPTIVE[job]]
    return [checkout / "experiments" / f"{job}.py"] if job in SCRIPTS else [*DISCOVER, _log_file(job, scratch)]


def _log_file(job: str, scratch: Path) -> Path:
    if job not in SAMPLE_LOGS:
        return Path(job).resolve()
    if not (path := scratch / f"{job}.csv").exists():
        SAMPLE_LOGS[job](path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    named = [*SAMPLE_LOGS, *SCRIPTS, *ADAPTIVE]
    parser.add_argument("jobs", nargs="+", help=f"a log to discover, or one of {', '.join(named)}")
    parser.add_argument("--against", type=Path, help="another checkout of trace-jax, which runs after each job")
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for job in args.jobs:
            seconds, memory = time_job(job, CHECKOUT, Path(scratch))
            row = [job, f"{seconds:.1f} s", f"{memory:.1f} GB"]
            if args.against:
                other = time_job(job, args.against.resolve(), Path(scratch), PATIENCE * seconds)[0]
                row += [f"{other:.1f} s", f"{other / seconds:.1f}×"] if other < math.inf else ["", f"over {PATIENCE}×"]
            print(*row, file=sys.stderr)
            rows.append(row)
    print_table("Jobs", ["job", "time", "peak memory", "the other's time", "speed-up"][: len(rows[0])], rows)


if __name__ == "__main__":
    main()
