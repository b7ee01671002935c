"""Real kills at seeded moments, and a full disk at seeded sizes. `pytest --kills 20` tries more of both."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from trace_jax.decoder.stored_params import TIMINGS
from trace_jax.synthetic.example import example_csv
from trace_jax.synthetic.planted import Rule, plant_rules

# Checkpoints as often as a long run has them. No file can grow beyond the first argument.
PROGRAM = """
import resource, runpy, sys
from trace_jax.decoder import training
from trace_jax.discovery import by_order
from trace_jax.cli import app
training.SECONDS_PER_CHECKPOINT, by_order.EVENTS_PER_CHECKPOINT = 0, 500
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
if sys.argv[1].endswith(".py"):
    sys.path.insert(0, sys.argv[1].removesuffix("replicate.py"))
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    app()
"""
COMMANDS = {
    "discover": ["discover", "log.txt", "--max-lag", "1"],
    "by time": ["discover", "alarms.csv"],
    "fit": ["fit", "log.txt", "--max-lag", "1"],
    "replicate": [Path(__file__).parents[2] / "experiments" / "replicate.py", "--preset", "smoke"],
}


class Job:
    """One command, and what it gives when it is left alone."""

    def __init__(self, arguments, folder):
        self.arguments, self.folder = arguments, folder
        (folder / "compiled").mkdir()
        self.finish("compiling")
        started = time.monotonic()
        self.finish("alone")
        self.seconds, self.alone = time.monotonic() - started, self.result("alone")
        assert self.alone == self.result("compiling") is not None

    def start(self, out, largest_file=-1):
        """Each folder has a cache of its own, but for the compiled programs."""
        cache = self.folder / f"cache-{out}"
        with contextlib.suppress(FileExistsError):
            cache.mkdir()
            (cache / "compiled").symlink_to(self.folder / "compiled")
        command = [sys.executable, "-c", PROGRAM, str(largest_file), *self.arguments, "--out", out]
        environment = os.environ | {"TRACE_JAX_CACHE": str(cache)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes)

    def finish(self, out):
        process = self.start(out)
        errors = process.communicate()[1]
        assert process.returncode == 0, errors

    def result(self, out):
        """Every visible file of a finished folder, but for timings; or None if it is not finished."""
        folder = self.folder / out
        if not any((folder / name).exists() for name in ("model.json", "summary.json", "results.json")):
            return None
        paths = [path for top in folder.glob("[!.]*") for path in (top, *top.rglob("*")) if path.is_file()]
        return {path.relative_to(folder): without_timings(path) for path in paths if path.name != TIMINGS}

    def assert_goes_on(self, out):
        self.finish(out)
        assert self.result(out) == self.alone
        assert sorted(os.listdir(self.folder / out)) == sorted(os.listdir(self.folder / "alone"))  # noqa: PTH208


def without_timings(path):
    return json.loads(path.read_bytes()) | {"seconds": None} if path.suffix == ".json" else path.read_bytes()


@pytest.fixture(scope="module", params=COMMANDS)
def job(request, tmp_path_factory):
    if request.param != "discover" and request.config.getoption("--kills") < 4:
        pytest.skip("the other commands share the checkpoints of discover; --kills 4 or more runs them too")
    folder = tmp_path_factory.mktemp("job")
    made = plant_rules(np.random.default_rng(0), [Rule(1, 2, 1, 0.9)], num_types=4, num_sequences=200, longest=12)
    lines = (" ".join(map(str, events)) for events in np.split(made.events, made.starts[1:-1]))
    (folder / "log.txt").write_text("\n".join(lines))
    (folder / "alarms.csv").write_text(example_csv(0))
    return Job(COMMANDS[request.param], folder)


def test_a_killed_command_goes_on_to_the_same_result(job, request):
    for number, share in enumerate(np.random.default_rng(0).uniform(0.3, 1, request.config.getoption("--kills"))):
        out = f"killed-{number // 2}"
        process = job.start(out)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(share * job.seconds)
        process.send_signal(signal.SIGINT if number % 4 == 1 else signal.SIGKILL)
        errors = process.communicate()[1]
        assert process.returncode in (0, 130, -signal.SIGINT, -signal.SIGKILL), errors
        assert job.result(out) in (None, job.alone)
        if number % 2:
            job.assert_goes_on(out)


def test_a_full_disk_gets_a_message_and_the_command_goes_on(job, request):
    largest = max(path.stat().st_size for path in (job.folder / "alone").rglob("*"))
    for share in np.random.default_rng(0).uniform(0.1, 1, request.config.getoption("--kills") // 2):
        process = job.start("full", int(share * largest))
        errors = process.communicate()[1]
        assert (process.returncode, "Error: " in errors, "Traceback" in errors) == (1, True, False), errors
        assert job.result("full") is None
    job.assert_goes_on("full")
