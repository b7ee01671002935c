"""Real kills at seeded moments. `pytest --kills 20` tries more of them."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from trace_jax.decoder.stored_params import TIMINGS
from trace_jax.synthetic.planted import Rule, plant_rules

# Checkpoints as often as a long run has them.
PROGRAM = """
import runpy, sys
from trace_jax.decoder import training
from trace_jax.discovery import by_order
from trace_jax.cli import app
training.SECONDS_PER_CHECKPOINT, by_order.EVENTS_PER_CHECKPOINT = 0, 500
if sys.argv[1].endswith(".py"):
    sys.path.insert(0, sys.argv[1].removesuffix("replicate.py"))
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    app()
"""
REPLICATE = Path(__file__).parents[2] / "experiments" / "replicate.py"


def result(folder):
    """Every visible file of a finished folder, but for timings; or None if it is not finished."""
    if not any((folder / name).exists() for name in ("model.json", "summary.json", "results.json")):
        return None
    paths = [path for top in folder.glob("[!.]*") for path in (top, *top.rglob("*")) if path.is_file()]
    return {path.relative_to(folder): without_timings(path) for path in paths if path.name != TIMINGS}


def without_timings(path):
    return json.loads(path.read_bytes()) | {"seconds": None} if path.suffix == ".json" else path.read_bytes()


@pytest.mark.parametrize("name", ["discover", "fit", "replicate"])
def test_a_killed_command_goes_on_to_the_same_result(name, tmp_path, request, monkeypatch):
    num_kills = request.config.getoption("--kills")
    if name != "discover" and num_kills < 4:
        pytest.skip("the other commands share the checkpoints of discover; --kills 4 or more runs them too")
    made = plant_rules(np.random.default_rng(0), [Rule(1, 2, 1, 0.9)], num_types=4, num_sequences=200, longest=12)
    log = tmp_path / "log.txt"
    log.write_text("\n".join(" ".join(map(str, events)) for events in np.split(made.events, made.starts[1:-1])))
    arguments = [REPLICATE, "--preset", "smoke"] if name == "replicate" else [name, log, "--max-lag", "1"]

    def start(out):
        if name == "replicate":
            cache = tmp_path / f"cache-{out}"
            cache.mkdir(exist_ok=True)
            (tmp_path / "compiled").mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (cache / "compiled").symlink_to(tmp_path / "compiled")
            monkeypatch.setenv("TRACE_JAX_CACHE", str(cache))
        return subprocess.Popen([sys.executable, "-c", PROGRAM, *arguments, "--out", tmp_path / out])

    assert start("compiling").wait() == 0
    started = time.monotonic()
    assert start("alone").wait() == 0
    seconds, alone = time.monotonic() - started, result(tmp_path / "alone")
    assert alone == result(tmp_path / "compiling") is not None

    for number, share in enumerate(np.random.default_rng(0).uniform(0.3, 1, num_kills)):
        out = f"killed-{number // 2}"
        process = start(out)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(share * seconds)
        process.send_signal(signal.SIGINT if number % 5 == 4 else signal.SIGKILL)
        process.wait()
        assert result(tmp_path / out) in (None, alone)
        if number % 2:
            assert start(out).wait() == 0
            assert result(tmp_path / out) == alone
            assert {path.name for path in (tmp_path / out).iterdir()} == {
                p.name for p in (tmp_path / "alone").iterdir()
            }
