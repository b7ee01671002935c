"""A picture of an estimator's result: a heat map of every pair, and arcs over the events."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path as CurvePath

from trace_jax.cmi.checks import as_sequences, check_count, check_threshold
from trace_jax.cmi.results import CMIResult, Names, named
from trace_jax.graphs.calls import MARGIN, call_pairs
from trace_jax.terminal.errors import InputError
from trace_jax.terminal.printable import printable

PROMOTES: dict[str, Any] = {"color": "#b2182b", "linestyle": "-"}
INHIBITS: dict[str, Any] = {"color": "#2166ac", "linestyle": "--"}
CURVE = [CurvePath.MOVETO, *[CurvePath.CURVE4] * 3]
MOST_LABELS = 64
LONGEST_LABEL = 24


class NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only after pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def plot(
    result: CMIResult | Sequence[CMIResult],
    tokens: Any,
    names: Names | None = None,
    *,
    threshold: float = MARGIN,
    max_sequences: int = 4,
) -> Figure:
    """Draws each pair's CMI as a heat map, and those above `threshold` as arcs from cause to effect.

    A stacked result, or the list that `score_sequences` gives, gets a row for each of its first `max_sequences`.
    It uses no pyplot, so it needs no display: save it with `figure.savefig("cmi.png")`.
    """
    check_threshold(threshold)
    check_count("max_sequences", max_sequences, 1)
    rows = _by_sequence(result, tokens)
    shown = rows[:max_sequences]
    side = float(np.clip(2 + 0.13 * max(len(events) for _, events in shown), 4, 10))
    figure = NotebookFigure(figsize=(2.4 * side, side * len(shown)), layout="constrained")
    if len(shown) < len(rows):
        figure.suptitle(f"The first {len(shown)} of {len(rows):,} sequences")
    for (one, events), (left, right) in zip(shown, figure.subplots(len(shown), 2, squeeze=False), strict=True):
        # Padding comes after the last tested effect, and may hold anything.
        causes, steps = np.nonzero(one.tested)
        length = int((causes + steps + 2).max(initial=0))
        one, labels = CMIResult(*(field[:length] for field in one)), _labels(events[:length], names)
        _heat_map(left, one, labels, threshold)
        _arcs(right, one, labels, threshold)
    return figure


def _by_sequence(result: CMIResult | Sequence[CMIResult], tokens: Any) -> list[tuple[CMIResult, np.ndarray]]:
    if isinstance(result, CMIResult):
        *stack, length, num_lags = result.cmi.shape
        if np.shape(tokens) != (*stack, length):
            raise InputError(f"This result is of tokens of shape {(*stack, length)}, not {np.shape(tokens)}.")
        count = int(np.prod(stack))
        fields = (np.reshape(np.asarray(field), (count, length, num_lags)) for field in result)
        result, tokens = list(map(CMIResult, *fields)), np.reshape(np.asarray(tokens), (count, length))
    sequences = as_sequences(tokens)
    if not sequences or [len(one.cmi) for one in result] != list(map(len, sequences)):
        raise InputError("plot needs at least one result, and for each the sequence that it was made from.")
    return [(CMIResult(*map(np.asarray, one)), events) for one, events in zip(result, sequences, strict=True)]  # type: ignore[arg-type]


def _labels(events: Int[np.ndarray, " L"], names: Names | None) -> dict[str, Any]:
    """The arguments of `set_ticks`. A long sequence names every few events."""
    ticks = np.arange(0, len(events), max(-(-len(events) // MOST_LABELS), 1))
    texts = [printable(str(name)) for name in named(events[ticks], names)]
    texts = [text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…" for text in texts]
    return {"ticks": ticks, "labels": texts, "parse_math": False, "fontsize": "small"}


def _heat_map(axes: Axes, result: CMIResult, labels: dict[str, Any], threshold: float) -> None:
    cmi = np.ma.masked_array(result.dense(), ~result.dense("tested"))
    highest = max(float(np.nan_to_num(result.cmi).max(initial=0)), threshold)
    image = axes.imshow(cmi if cmi.size else [[np.nan]], cmap="viridis", vmin=0, vmax=highest, interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, label="CMI (nats)", shrink=0.8)
    axes.set(xlabel="effect", ylabel="cause")
    axes.set_xticks(**labels, rotation=90)
    axes.set_yticks(**labels)


def _arcs(axes: Axes, result: CMIResult, labels: dict[str, Any], threshold: float) -> None:
    causes, steps = np.nonzero(called := call_pairs(result, threshold))
    strengths = np.sqrt(result.cmi[called] / np.max(result.cmi, initial=1e-30))
    for cause, lag, sign, strength in zip(causes, steps + 1, result.sign[called], strengths, strict=True):
        curve = CurvePath([(cause, 0), (cause, lag**0.5), (cause + lag, lag**0.5), (cause + lag, 0)], CURVE)
        style = INHIBITS if sign < 0 else PROMOTES
        axes.add_patch(FancyArrowPatch(path=curve, arrowstyle="->", mutation_scale=10, lw=0.5 + 2 * strength, **style))
    axes.set(xlim=(-0.5, len(result.cmi) + 0.5), ylim=(0, (steps.max(initial=0) + 2) ** 0.5), yticks=[])
    axes.set_xticks(**labels, rotation=90)
    axes.spines[["left", "top", "right"]].set_visible(False)
    keys = [Line2D([], [], label="promotes", **PROMOTES), Line2D([], [], label="inhibits", **INHIBITS)]
    axes.legend(handles=keys, title=f"CMI above {threshold:g}", frameon=False, ncols=2, loc="upper right")
