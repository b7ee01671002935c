"""The options, the tables and the results file that every script has."""

import argparse
import dataclasses
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from common import paper
from common.options import add_options, as_words, changed_preset, given_options
from common.presets import PRESETS, Preset
from common.study import CONTEXT, Study, WorldSpec
from trace_jax.storage.cache import cache_compiled_programs
from trace_jax.storage.files import read_json, write_json
from trace_jax.storage.folder_locks import claim_folder
from trace_jax.terminal.exits import plain_errors

FORMAT_VERSION = 1
RESULTS = "results.json"


@dataclasses.dataclass(frozen=True)
class Request:
    """What the user asked for. `flags` holds the script's own options that were given."""

    preset: Preset
    out: Path
    exact: bool
    num_seeds: int | None
    flags: frozenset[str]
    data: Path | None = None
    # For checkpoints, which go once the script has finished.
    work: Path = Path()
    # The options that changed the preset.
    given: dict[str, Any] = dataclasses.field(default_factory=dict)

    def is_in_paper(self, vocab_size: int | None = None) -> bool:
        """Whether the paper studied these worlds, or with `vocab_size` that one of them."""
        theirs, ours = PRESETS["paper"], self.preset
        sizes = {"vocab_size": theirs.headline_size, "vocab_sizes": theirs.vocab_sizes}
        same_sizes = all(self.given.get(name, value) == value for name, value in sizes.items())
        has_size = same_sizes if vocab_size is None else vocab_size in theirs.vocab_sizes
        return has_size and (ours.horizon, ours.decay) == (theirs.horizon, theirs.decay)

    def seeds(self, at_least: int = 1) -> range:
        return range(self.num_seeds or max(self.preset.num_seeds, at_least))

    def study(self, preset: Preset | None = None, context: int = CONTEXT, **world: Any) -> Study:
        spec = WorldSpec(self.preset.headline_size, horizon=self.preset.horizon, decay=self.preset.decay)
        spec = dataclasses.replace(spec, **world)
        exact = self.exact or spec.vocab_size > self.preset.largest_trained
        return Study(spec, preset or self.preset, exact=exact, context=context)

    def swept_studies(self) -> list[Study]:
        """The worlds of Table 2."""
        return [self.study(vocab_size=size, seed=seed) for seed in self.seeds() for size in self.preset.vocab_sizes]

    def large_studies(self) -> Iterator[Study]:
        """One seed each, and one at a time: the largest table takes 1.6 GB. A user's own sizes get none added."""
        sizes = () if "vocab_sizes" in self.given else self.preset.large_vocab_sizes
        return (self.study(self.preset.for_side_study(), vocab_size=size) for size in sizes)


def run_script(
    experiment: Callable[[Request], dict[str, Any]],
    *options: str,
    takes_data: bool = False,
    light: bool = False,
    **flags: str,
) -> None:
    """Parses the command line, runs the experiment and writes its results.json.

    `options` are the changes to the preset that apply to this script. `flags` maps its own switches to their help.
    With `light`, a run with no switch takes the preset's light recipe.
    """
    parser = argparse.ArgumentParser(description=sys.modules[experiment.__module__].__doc__)
    default_out = Path("results") / experiment.__name__
    parser.add_argument("--preset", choices=PRESETS, default="cpu", help="the experiment's size (default: cpu)")
    parser.add_argument("--out", type=Path, help=f"the results' folder (default: {default_out}, and the options)")
    if takes_data:
        parser.add_argument("--data", type=Path, help="a folder of real logs, each in a folder of its own")
    parser.add_argument("--model", choices=("decoder", "exact"), default="decoder", help="exact: the generator itself")
    parser.add_argument("--seeds", type=int, help="how many seeds a table or sweep runs (default: the preset's)")
    for flag, meaning in flags.items():
        parser.add_argument(f"--{flag}", action="store_true", help=meaning)
    add_options(parser, options)
    args = parser.parse_args()
    if args.seeds is not None and args.seeds < 1:
        parser.error("--seeds must be at least 1")
    switches, given = frozenset(flag for flag in flags if getattr(args, flag)), given_options(args, options)
    preset = PRESETS[args.preset]
    if light and not switches:
        preset = dataclasses.replace(preset, recipe=preset.light_recipe or preset.recipe)
    preset, data = changed_preset(preset, given), getattr(args, "data", None)
    request = Request(preset, default_out, args.model == "exact", args.seeds, switches, data, given=given)
    command = _command(experiment.__name__, request)
    request = dataclasses.replace(request, out=args.out or default_folder(command))

    started = time.perf_counter()
    with plain_errors(), claim_results_folder(request.out, command) as work:
        cache_compiled_programs()
        about = {
            "format_version": FORMAT_VERSION,
            "command": command,
            "preset": dataclasses.asdict(request.preset),
            "device": jax.devices()[0].device_kind,
        }
        results = about | experiment(dataclasses.replace(request, work=work))
        seconds = round(time.perf_counter() - started, 1)
        write_json(request.out / RESULTS, rounded(results | {"seconds": seconds}))
    print(f"Took {seconds:.0f} s. The results and figures are in {request.out}.")


def default_folder(command: str) -> Path:
    """Each set of options gets a folder of its own, so that one never meets another's results."""
    _, script, *options = command.replace(" --preset cpu", "").split()
    words = (word.strip("-") for word in options if word not in ("--preset", "--model", "--rows"))
    return Path("results") / "-".join([Path(script).stem, *words])


def claim_results_folder(folder: Path, command: str) -> AbstractContextManager[Path]:
    """Locks the folder. One that holds another command's results, or files that are not ours, is refused."""
    return claim_folder(folder, {"command": command}, lambda _: {"command": read_json(folder / RESULTS)["command"]})


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    # A fixed width, so that no figure is cut to fit a narrow terminal.
    Console(markup=False, highlight=False, width=200).print(table)


def print_claims(request: Request, result: str, ours: dict[str, Any]) -> None:
    if request.is_in_paper():
        print_table("Beside the paper", paper.COMPARISON_HEADER, paper.comparison(result, ours))
    else:
        print_table("The paper has no figures for these worlds", paper.OWN_HEADER, paper.ours_alone(result, ours))


def _command(name: str, request: Request) -> str:
    options = [f"--{flag}" for flag in sorted(request.flags)] + [f"--preset {request.preset.name}"]
    options += [f"--seeds {request.num_seeds}"] * bool(request.num_seeds) + ["--model exact"] * request.exact
    options += [f"--data {request.data.name}"] if request.data else []
    return " ".join([f"python experiments/{name}.py", *options, *as_words(request.given)])


def rounded(value: Any) -> Any:
    """Plain values to 6 digits, with null for what could not be measured."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: rounded(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
