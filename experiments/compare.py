"""The default `fit` and `discover`, with no labels, beside simple baselines. With no part named, all run."""

import collections
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import trace_jax as tj
from accuracy import alarms, draws, habits, losses, rules, worlds
from common.script import Request, print_table, rounded, run_script
from common.store import kept_json
from trace_jax.synthetic.habits import HABITS
from trace_jax.terminal.errors import InputError

type Measured = Iterator[tuple[str, str, dict[str, float]]]
"""The data, the method and its figures."""

REAL_LOGS = ("alarms_18v", "alarms_24v", "sepsis")
DECAYS = {"the paper's world": 1.0, "the flat world": 0.0}
PARTS = {
    "worlds": "the paper's world and the flat one",
    "draws": "draws from the model and the weighted CMI, on those worlds",
    "alarms": "alarm logs with a known graph",
    "habits": "simulated logs with the habits of real ones, and real logs shuffled",
    "rules": "planted rules, and independent events",
    "losses": "held-out loss against the plain decoder",
}


def compare(request: Request) -> dict[str, Any]:
    if request.data and not any(request.data.glob("*/events.csv")):
        raise InputError(f"--data should hold a folder with events.csv for each log, but {request.data} has none.")
    measures = dict(zip(PARTS, (_worlds, _draws, _alarms, _habits, _rules, _losses), strict=True))
    results = {}
    for part in [part for part in PARTS if part in request.flags] or PARTS:
        by_row: dict[tuple[str, str], list[dict[str, float]]] = collections.defaultdict(list)
        for seed in request.seeds():
            for data, method, figures in _kept(measures[part], request, seed):
                by_row[data, method].append(figures)
        names = list(dict.fromkeys(name for seeds in by_row.values() for name in seeds[0] if name[0] != "_"))
        lines = [(*row, *(_spread(seeds, name) for name in names)) for row, seeds in by_row.items()]
        print_table(PARTS[part], ("data", "method", *names), lines)
        results[part] = [{"data": data, "method": method, "seeds": seeds} for (data, method), seeds in by_row.items()]
        if part == "habits":
            kinds = ((method, seeds) for (_, method), seeds in by_row.items() if f"_{habits.LEVELS[0]}" in seeds[0])
            habits.plot_calibration(kinds, request.out / "calibration.png")
    return results


def _kept(measure: Callable[[Request, int], Measured], request: Request, seed: int) -> Measured:
    """An interrupted comparison goes on from the seed that it had reached."""
    return kept_json(request.work / f"{measure.__name__}-{seed}.json", lambda: rounded(list(measure(request, seed))))


def _worlds(request: Request, seed: int) -> Measured:
    for name, decay in DECAYS.items():
        study = request.study(seed=seed, decay=decay)
        yield name, "trace-jax", worlds.default_figures(study, _sized(request, 300_000, 300))
        yield name, "every adjacent pair", worlds.next_event_figures(study)
        if "peer" in request.flags and (seed, decay) == (0, 1):
            yield name, "seq2cause, with labels", worlds.peer_figures(study)


def _draws(request: Request, seed: int) -> Measured:
    for name, decay in DECAYS.items():
        for method, figures in draws.draw_figures(request.study(seed=seed, decay=decay), _sized(request, 300_000, 300)):
            yield name, method, figures


def _alarms(request: Request, seed: int) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        logs = dict(alarms.public_logs(request.data) if request.data else ())
        for number, name in enumerate(alarms.SIMULATIONS):
            logs[name] = alarms.simulated_log(name, seed, _sized(request, 8000, 1000), Path(folder, f"{number}.csv"))
        for name, data in logs.items():
            for method, figures in alarms.alarm_figures(data, seed, "peer" in request.flags and seed == 0).items():
                yield name, method, figures


def _habits(request: Request, seed: int) -> Measured:
    names = list(HABITS)[: _sized(request, len(HABITS), 1)]
    for name in names:
        yield name, "simulated, with rules", habits.habit_figures(name, seed, with_rules=True)
        yield name, "simulated, no causes", habits.habit_figures(name, seed, with_rules=False)
    for path in (request.data / name / "events.csv" for name in REAL_LOGS if request.data):
        if path.exists():
            links = path.with_name("topology.csv")
            figures = habits.shuffled_figures(tj.read_log(path), links if links.exists() else None, seed)
            yield path.parent.name, "real, shuffled", figures
    if seed == 0 and request.data and (path := request.data / "sepsis" / "events.csv").exists():
        run = tj.discover(path)
        cause, effect = map(run.log.event_names.index, ("Release A", "Return ER"))
        strength = run.graph.strength[(run.graph.cause == cause) & (run.graph.effect == effect)].sum()
        yield "sepsis", "Release A → Return ER", {"strength": strength}


def _rules(request: Request, seed: int) -> Measured:
    many = _sized(request, 4000, 40)
    for planted, count in ((True, many), (False, many), (False, _sized(request, 150, 10))):
        name = f"{'planted rules' if planted else 'independent events'}, {count:,} sequences"
        for timed in (False, True)[: 2 if seed == 0 else 1]:
            figures = rules.rule_figures(seed, count, planted=planted, timed=timed)
            yield name + ", with times" * timed, "trace-jax", figures


def _losses(request: Request, seed: int) -> Measured:
    files = sorted([*request.data.glob("*/events.csv"), *request.data.glob("*/sequences.txt")]) if request.data else []
    logs = {path.parent.name: tj.read_log(path) for path in files}
    for name, log in (logs | {"own rules per lag": losses.own_rules_per_lag(seed, _sized(request, 4000, 50))}).items():
        yield name, "held-out loss", losses.held_out_losses(log, seed)


def _sized(request: Request, full: int, smoke: int) -> int:
    return smoke if request.preset.name == "smoke" else full


def _spread(seeds: list[dict[str, float]], name: str) -> str:
    """The mean, and the standard deviation over the seeds."""
    values = [figures[name] for figures in seeds if name in figures]
    return "" if not values else f"{np.mean(values):.3f}" + (f" ± {np.std(values, ddof=1):.3f}" if values[1:] else "")


if __name__ == "__main__":
    run_script(compare, takes_data=True, **PARTS, peer="add seq2cause, on the first seed")
