"""How fast trace-jax is on this machine. With no options it takes under a minute."""

import argparse
import dataclasses
import importlib
import importlib.metadata
import os
import time
from pathlib import Path
from typing import Any

# JAX would otherwise reserve most of a GPU's memory, and leave PyTorch none.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax

import trace_jax as tj
from common.options import as_flag, as_words, given_options, number
from common.script import FORMAT_VERSION, RESULTS, claim_results_folder, default_folder, print_table, rounded
from speed.timing import Measure
from speed.workload import CONTEXT, PEER_PACKAGES, PRESETS, TORCH_PACKAGES, Llama, Sizes, Workload, missing_packages
from trace_jax.storage.files import write_json
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.exits import plain_errors

# Each row's module, and the optional packages that it needs. The peak memory is read before any other row runs.
ROWS = {
    "scoring": ("scoring", ()),
    "h100": ("scoring", ()),
    "checks": ("device_checks", ()),
    "sampling": ("scoring", ()),
    "scaling": ("scoring", ()),
    "adaptive": ("shortcuts", ()),
    "bfloat16": ("shortcuts", ()),
    "peer": ("peer", PEER_PACKAGES),
    "training": ("training", TORCH_PACKAGES),
}
SHAPES: dict[str, dict[str, Any]] = {
    "vocab_size": {"type": number(int, 2), "help": "the number of event types"},
    "length": {"type": number(int, CONTEXT + 3), "help": "the events in a sequence"},
    "particles": {"type": number(int, 1), "help": "the draws for each pair"},
    "width": {"type": number(int, 8, multiple=8), "help": "the width of the one Llama to time"},
    "layers": {"type": number(int, 1), "help": "its number of layers"},
    "model": {"help": "a saved model's folder, or a name on the Hugging Face hub, in place of the Llamas"},
}


def benchmark(rows: list[str], preset: str, given: dict[str, Any], out: Path | None) -> None:
    if missing := missing_packages(name for row in rows for name in ROWS[row][1]):
        raise InputError(f"These rows need {', '.join(missing)}. docs/performance.md says how to install the peer.")
    if "model" in given and given.keys() & {"vocab_size", "width", "layers"}:
        raise InputError("A saved model has its own vocabulary, width and layers. Leave those options out.")
    saved = Llama(*tj.load_pretrained(given["model"])) if "model" in given else None
    words = as_words(given | ({"model": Path(given["model"]).resolve().name} if saved else {}))
    words += [f"--rows {' '.join(rows)}"] * (rows != ["scoring"])
    command = " ".join([f"python experiments/benchmark.py --preset {preset}", *words])
    out = out or default_folder(command)
    with claim_results_folder(out, command):
        _measure(rows, preset, Workload(_changed(PRESETS[preset], given), saved), command, out)


def _changed(sizes: Sizes, given: dict[str, Any]) -> Sizes:
    changes: dict[str, Any] = {name: given[name] for name in ("vocab_size", "length") if name in given}
    if given.keys() & {"width", "layers"}:
        width, layers = sizes.llamas[-1]
        changes["llamas"] = ((given.get("width", width), given.get("layers", layers)),)
    return dataclasses.replace(sizes, num_particles=given.get("particles", sizes.num_particles), **changes)


def _measure(rows: list[str], preset: str, work: Workload, command: str, out: Path) -> None:
    started, packages = time.perf_counter(), {"jax", *PEER_PACKAGES} - {*missing_packages(PEER_PACKAGES)}
    about = {
        "format_version": FORMAT_VERSION,
        "command": command,
        "preset": {"name": preset} | dataclasses.asdict(work.sizes),
        "device": jax.devices()[0].device_kind,
        "num_devices": jax.local_device_count(),
    } | {name: importlib.metadata.version(name) for name in sorted(packages)}
    print(f"{about['num_devices']} × {about['device']}, V = {work.sizes.vocab_size}, L = {work.sizes.length}")
    results = {}
    for row in rows:
        measures: list[Measure] = list(getattr(importlib.import_module(f"speed.{ROWS[row][0]}"), row)(work))
        lines = [
            (name, f"{_figure(value)} {unit}", " to ".join(map(_figure, spread or ())), target)
            for name, value, unit, target, spread in measures
        ]
        print_table(row, ("measure", "here", "spread", "target"), lines)
        results[row] = [measure._asdict() for measure in measures]
        # After every row, so that a later failure loses nothing.
        seconds = round(time.perf_counter() - started, 1)
        write_json(out / RESULTS, rounded(about | {"rows": results, "seconds": seconds}))
    print(f"Took {seconds:.0f} s. The results are in {out}.")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _chosen_rows(names: list[str]) -> list[str]:
    groups = {
        "all": ROWS.keys() - {"h100"},
        "gpu": {row for row, (_, packages) in ROWS.items() if not missing_packages(packages)},
    }
    chosen = {row for name in names for row in groups.get(name, [name])}
    return [row for row in ROWS if row in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=PRESETS, default="cpu", help="the benchmark's size (default: cpu)")
    parser.add_argument("--out", type=Path, help="the results' folder (default: results/benchmark, and the options)")
    parser.add_argument("--peer", action="store_true", help="also run seq2cause, and check that the two agree")
    parser.add_argument(
        "--rows",
        nargs="+",
        choices=[*ROWS, "all", "gpu"],
        default=["scoring"],
        help="what to measure; all leaves out h100, and gpu is every row whose packages are installed",
    )
    for name, option in SHAPES.items():
        parser.add_argument(as_flag(name), **option)
    args = parser.parse_args()
    with plain_errors():
        benchmark(_chosen_rows(args.rows + ["peer"] * args.peer), args.preset, given_options(args, SHAPES), args.out)


if __name__ == "__main__":
    main()
