"""The planted rules, and the logs of independent events."""

import numpy as np

import trace_jax as tj
from common.event_logs import numbered_log
from trace_jax.synthetic.planted import draw_rules, plant_rules


def rule_figures(seed: int, num_sequences: int, *, planted: bool, timed: bool) -> dict[str, float]:
    """With `timed`, the gaps are random whole seconds, some of them 0."""
    rng = np.random.default_rng(seed)
    made = plant_rules(rng, draw_rules(rng) if planted else [], num_sequences=num_sequences)
    times = rng.exponential(30, len(made.events)).round().cumsum() if timed else None
    run = tj.discover(numbered_log(made.events, made.starts, times), seed=seed)

    graph = run.graph.select(run.graph.called)
    found = set(zip(graph.cause.tolist(), graph.effect.tolist(), graph.direction.tolist(), strict=True))
    rules = {(rule.cause, rule.effect, "inhibits" if rule.inhibits else "promotes") for rule in made.rules}
    if not planted:
        return {"false edges": len(found), "pairs called per 1,000 events": 1000 * run.num_edges / len(made.events)}
    promoting = {(edge.sequence, edge.cause_position, edge.lag) for edge in run.edges if edge.direction == "promotes"}
    sequence = run.log.sequence_of[made.firings[:, 0]]
    positions, lags = made.firings[:, 0] - made.starts[sequence], np.diff(made.firings)[:, 0]
    right = promoting & set(zip(map(str, sequence), positions.tolist(), lags.tolist(), strict=True))
    return {
        "rules found, of 11": len(found & rules),
        "false edges": len(found - rules),
        "recall of firings": len(right) / len(made.firings),
        "precision": len(right) / max(len(promoting), 1),
    }
