"""How a run shows itself in a notebook."""

import html
from collections.abc import Iterable

from trace_jax.runs.named_graph import NamedGraph

MOST_ROWS = 20
HEADER = ("cause", "effect", "direction", "strength", "support")


def run_html(graph: NamedGraph, num_events: int) -> str:
    """The strongest called edges. A `together` pair is shown and counted once."""
    called = graph.select(graph.called & ((graph.direction != "together") | (graph.cause <= graph.effect)))
    shown, names = called.select(slice(MOST_ROWS)), graph.event_names  # type: ignore[arg-type]
    columns = shown.cause, shown.effect, shown.direction, shown.strength, shown.support
    rows = (
        _row("td", (names[cause], names[effect], direction, f"{strength:.2f}", f"{support:,}"))
        for cause, effect, direction, strength, support in zip(*columns, strict=True)
    )
    title = f"{len(called.cause):,} edges between {len(names):,} types, from {num_events:,} events."
    title += f" The first {MOST_ROWS}; run.graph.to_frame() has them all." * (len(called.cause) > MOST_ROWS)
    # The classes stop a notebook from reading names with $ as formulas.
    table = _row("th", HEADER) + "".join(rows)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{title}</p><table>{table}</table></div>'


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
