"""The options, the tables and the results file that every script has."""

import argparse
import dataclasses
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import jax
from rich import box
from rich.console import Console
from rich.table import Table

from common.presets import PRESETS, Preset
from common.study import Study, WorldSpec
from trace_jax.cli import plain_errors
from trace_jax.files import cache_compiled_programs, write_json

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Run:
    """What the user asked for. `flags` holds the script's own options that were given."""

    preset: Preset
    out: Path
    exact: bool
    seeds: range
    flags: frozenset[str]

    def study(self, **world: Any) -> Study:
        return Study(WorldSpec(**world), self.preset, exact=self.exact)


def run_script(experiment: Callable[[Run], dict[str, Any]], **flags: str) -> None:
    """Parses the command line, runs the experiment and writes its results.json. `flags` maps names to help."""
    parser = argparse.ArgumentParser(description=sys.modules[experiment.__module__].__doc__)
    default_out = Path("results") / Path(sys.argv[0]).stem
    parser.add_argument("--preset", choices=PRESETS, default="cpu", help="the experiment's size (default: cpu)")
    parser.add_argument("--out", type=Path, default=default_out, help=f"the results' folder (default: {default_out})")
    parser.add_argument("--model", choices=("decoder", "exact"), default="decoder", help="exact: the generator itself")
    parser.add_argument("--seeds", type=int, help="how many seeds a sweep runs (default: the preset's)")
    for flag, meaning in flags.items():
        parser.add_argument(f"--{flag}", action="store_true", help=meaning)
    args = parser.parse_args()
    if args.seeds is not None and args.seeds < 1:
        parser.error("--seeds must be at least 1")
    preset = PRESETS[args.preset]
    given = frozenset(flag for flag in flags if getattr(args, flag))
    run = Run(preset, args.out, args.model == "exact", range(args.seeds or preset.num_seeds), given)

    started = time.perf_counter()
    with plain_errors():
        run.out.mkdir(parents=True, exist_ok=True)
        cache_compiled_programs()
        results = experiment(run)
        seconds = round(time.perf_counter() - started, 1)
        about = {"preset": dataclasses.asdict(preset), "model": args.model, "device": jax.devices()[0].device_kind}
        write_json(run.out / "results.json", {"format_version": FORMAT_VERSION, **about, **results, "seconds": seconds})
    print(f"Took {seconds:.0f} s. The results and figures are in {run.out}.")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False)
    # Never wrap or cut a figure to fit a narrow terminal.
    console.width = 200
    console.print(table)
