"""The options with which a user changes a preset's world, model or estimator."""

import argparse
import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any

from common.presets import Preset
from common.study import CONTEXT, LENGTH

# The generator's table takes 4 V² bytes.
LARGEST_VOCABULARY = 40_000
MODEL_OPTIONS = ("width", "layers", "training_sequences", "particles")
WORLD_OPTIONS = ("horizon", "decay")


def number(kind: type, least: float, most: float = math.inf, multiple: int | None = None) -> Callable[[str], Any]:
    """An argparse type, so that a bad value is refused before any work."""
    wanted = f"a multiple of {multiple}" if multiple else "a whole number" if kind is int else "a number"
    wanted += f" from {least:,} to {most:,}" if most < math.inf else f" of at least {least:,}"

    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (least <= value <= most and math.isfinite(value)) or (multiple and value % multiple):
            raise argparse.ArgumentTypeError(f"must be {wanted}, but is {text}")
        return value

    return parse


VOCAB_SIZE = number(int, 8, LARGEST_VOCABULARY)
OPTIONS: dict[str, dict[str, Any]] = {
    "vocab_sizes": {"type": VOCAB_SIZE, "nargs": "+", "help": "the numbers of event types to sweep"},
    "vocab_size": {"type": VOCAB_SIZE, "help": "the number of event types"},
    "horizon": {"type": number(int, 1, LENGTH - CONTEXT - 1), "help": "how many events back a cause can lie"},
    "decay": {"type": number(float, 0), "help": "how fast a cause fades with its lag; 0 is not at all"},
    "width": {"type": number(int, 8, multiple=8), "help": "the decoder's width"},
    "layers": {"type": number(int, 1), "help": "its number of layers"},
    "training_sequences": {"type": number(int, 16), "help": "how many sequences to train on; the steps grow with them"},
    "particles": {"type": number(int, 1), "help": "the draws for each pair"},
}


def add_options(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    group = parser.add_argument_group("in place of the preset's")
    for name in names:
        group.add_argument(as_flag(name), **OPTIONS[name])


def given_options(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    return {name: tuple(sorted(set(value))) if isinstance(value, list) else value for name, value in given.items()}


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_words(given: dict[str, Any]) -> list[str]:
    """The options as they would be typed."""
    values = (value if isinstance(value, tuple) else (value,) for value in given.values())
    return [" ".join([as_flag(name), *map(str, each)]) for name, each in zip(given, values, strict=True)]


def changed_preset(preset: Preset, given: dict[str, Any]) -> Preset:
    changes = {name: given[name] for name in ("vocab_sizes", *WORLD_OPTIONS) if name in given}
    sizes = given.get("vocab_sizes", (given["vocab_size"],) if "vocab_size" in given else ())
    if sizes:
        # The size that stands for the sweep is the one nearest the preset's. Every size that was asked for is trained.
        changes["headline_size"] = min(sizes, key=lambda size: abs(math.log(size / preset.headline_size)))
        changes["largest_trained"] = max(preset.largest_trained, *sizes)
    recipe = preset.recipe.resized(given.get("width"), given.get("training_sequences"))
    recipe = dataclasses.replace(recipe, num_layers=given.get("layers", recipe.num_layers))
    return dataclasses.replace(
        preset, recipe=recipe, num_particles=given.get("particles", preset.num_particles), **changes
    )
