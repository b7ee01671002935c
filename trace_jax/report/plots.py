"""Figures as PNG files. They use no pyplot, so they need no display and change no global state."""

from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trace_jax.storage.files import staged


@contextmanager
def panels(path: Path, count: int = 1) -> Generator[list[Axes]]:
    """Yields a row of axes to draw on, then adds legends and saves the figure."""
    figure = Figure(figsize=(1 + 4.6 * count, 4), layout="constrained")
    row = [figure.add_subplot(1, count, index + 1) for index in range(count)]
    yield row
    for axes in row:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False, fontsize="small")
    with staged(path) as draft:
        figure.savefig(draft, dpi=110)


def plot_by_lag(axes: Axes, values: np.ndarray, label: str | None = None) -> None:
    lags = range(1, len(values) + 1)
    axes.plot(lags, values, "o-", label=label)
    axes.set(xlabel="lag", xticks=lags)
