"""Real kills at seeded moments, and a full disk at seeded sizes. `pytest --kills 20` tries more of both."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from trace_jax.storage.model_description import TIMINGS
from trace_jax.synthetic.example import example_csv
from trace_jax.synthetic.planted import Rule, plant_rules

# Checkpoints as often as a long run has them, each with a line of output. The first arguments are the largest size of a
# file, and which signal the process gets how long after which checkpoint.
PROGRAM = """
import itertools, os, pathlib, resource, runpy, sys, threading
from trace_jax.decoder import training
from trace_jax.models.order import scoring
from trace_jax.cli import app
training.SECONDS_PER_CHECKPOINT, scoring.EVENTS_PER_CHECKPOINT = 0, 500
kill, delay, last = map(eval, sys.argv.pop(2).split())
numbers, replace = itertools.count(1), pathlib.Path.replace

def replace_and_tell(draft, path):
    replace(draft, path)
    if path.suffix == ".npz" and path.name not in ("scores.npz", "rates.npz") or "-work-" in path.parent.name:
        print("checkpoint saved", flush=True)
        if next(numbers) == last:
            threading.Timer(delay, os.kill, (os.getpid(), kill)).start()

pathlib.Path.replace = replace_and_tell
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
        self.num_checkpoints, self.alone = self.finish("alone"), self.result("alone")
        assert self.num_checkpoints and self.alone

    def start(self, out, largest_file=-1, kill="0 0 0"):
        """Each folder has a cache of its own, but for the compiled programs."""
        cache = self.folder / f"cache-{out}"
        with contextlib.suppress(FileExistsError):
            cache.mkdir()
            (cache / "compiled").symlink_to(self.folder / "compiled")
        command = [sys.executable, "-c", PROGRAM, str(largest_file), kill, *self.arguments, "--out", out]
        environment = os.environ | {"TRACE_JAX_CACHE": str(cache)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **pipes)

    def finish(self, out):
        """Returns how many checkpoints it saved, which measures the work that it did."""
        process = self.start(out)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output.count("checkpoint saved")

    def result(self, out):
        """Every visible file of a finished folder, but for timings; or None if it is not finished."""
        folder = self.folder / out
        if not any((folder / name).exists() for name in ("model.json", "summary.json", "results.json")):
            return None
        paths = [path for top in folder.glob("[!.]*") for path in (top, *top.rglob("*")) if path.is_file()]
        return {path.relative_to(folder): without_timings(path) for path in paths if path.name != TIMINGS}

    def assert_goes_on(self, out, num_saved):
        assert self.finish(out) <= self.num_checkpoints - num_saved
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
    rng = np.random.default_rng(0)
    for number in range(request.config.getoption("--kills")):
        out, kill = f"killed-{number}", (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)[number % 3]
        last = rng.integers(1, max(job.num_checkpoints - 1, 2))
        process = job.start(out, kill=f"{kill.value} {rng.uniform(0, 0.02)} {last}")
        output, errors = process.communicate()
        assert process.returncode == (-kill if kill == signal.SIGKILL else 128 + kill), errors
        assert job.result(out) is None
        job.assert_goes_on(out, num_saved=max(output.count("checkpoint saved"), last))


def test_a_full_disk_gets_a_message_and_the_command_goes_on(job, request):
    largest = max(path.stat().st_size for path in (job.folder / "alone").rglob("*"))
    num_saved = 0
    for share in np.random.default_rng(0).uniform(0.1, 1, request.config.getoption("--kills") // 2):
        process = job.start("full", int(share * largest))
        output, errors = process.communicate()
        num_saved += output.count("checkpoint saved")
        assert (process.returncode, "Error: " in errors, "Traceback" in errors) == (1, True, False), errors
        assert job.result("full") is None
    job.assert_goes_on("full", num_saved)
