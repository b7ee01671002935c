"""How fast trace-jax is on this machine. With no options it takes under a minute."""

import argparse
import dataclasses
import importlib
import importlib.util
import os
import time
from pathlib import Path

# JAX would otherwise reserve most of a GPU's memory, and leave PyTorch none.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax

from common.script import FORMAT_VERSION, RESULTS, claim_results_folder, default_folder, print_table, rounded
from speed.timing import Measure
from speed.workload import PRESETS, Workload
from trace_jax.storage.files import write_json
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.exits import plain_errors

TORCH = ("torch", "transformers")
# Each row's module, and the optional packages that it needs. The peak memory is read before any other row runs.
ROWS = {
    "scoring": ("scoring", ()),
    "sampling": ("scoring", ()),
    "scaling": ("scoring", ()),
    "adaptive": ("shortcuts", ()),
    "bfloat16": ("shortcuts", ()),
    "peer": ("peer", (*TORCH, "seq2cause")),
    "training": ("training", TORCH),
    "h100": ("peer", (*TORCH, "seq2cause")),
}


def benchmark(rows: list[str], preset: str, out: Path | None) -> None:
    if missing := sorted({name for row in rows for name in ROWS[row][1] if not importlib.util.find_spec(name)}):
        raise InputError(f"These rows need {', '.join(missing)}. docs/performance.md says how to install the peer.")
    command = f"python experiments/benchmark.py --preset {preset}" + f" --rows {' '.join(rows)}" * (rows != ["scoring"])
    out = out or default_folder(command)
    with claim_results_folder(out, command):
        _measure(rows, preset, command, out)


def _measure(rows: list[str], preset: str, command: str, out: Path) -> None:
    started, work = time.perf_counter(), Workload(PRESETS[preset])
    about = {
        "format_version": FORMAT_VERSION,
        "command": command,
        "preset": {"name": preset} | dataclasses.asdict(work.sizes),
        "device": jax.devices()[0].device_kind,
        "num_devices": jax.local_device_count(),
        "jax": jax.__version__,
    }
    print(f"{about['num_devices']} × {about['device']}, V = {work.sizes.vocab_size}, L = {work.sizes.length}")
    results = {}
    for row in rows:
        measures: list[Measure] = list(getattr(importlib.import_module(f"speed.{ROWS[row][0]}"), row)(work))
        lines = [(name, f"{_figure(value)} {unit}", target) for name, value, unit, target in measures]
        print_table(row, ("measure", "here", "target"), lines)
        results[row] = [measure._asdict() for measure in measures]
        # After every row, so that a later failure loses nothing.
        seconds = round(time.perf_counter() - started, 1)
        write_json(out / RESULTS, rounded(about | {"rows": results, "seconds": seconds}))
    print(f"Took {seconds:.0f} s. The results are in {out}.")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=PRESETS, default="cpu", help="the benchmark's size (default: cpu)")
    parser.add_argument("--out", type=Path, help="the results' folder (default: results/benchmark, and the options)")
    parser.add_argument("--peer", action="store_true", help="also run seq2cause, and check that the two agree")
    parser.add_argument(
        "--rows", nargs="+", choices=[*ROWS, "all"], default=["scoring"], help="what to measure; all leaves out h100"
    )
    args = parser.parse_args()
    chosen = {*args.rows, *["peer"] * args.peer, *(ROWS.keys() - {"h100"} if "all" in args.rows else ())}
    with plain_errors():
        benchmark([row for row in ROWS if row in chosen], args.preset, args.out)


if __name__ == "__main__":
    main()
