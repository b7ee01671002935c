"""How well `floods`, `suppress` and `diff` answer, on planted floods and on the public logs."""

import csv
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trace_jax as tj
from common.event_logs import numbered_log
from common.script import Request, print_table, run_script
from common.store import kept_json
from trace_jax.logs import EventLog
from trace_jax.runs.suppression import Rule
from trace_jax.synthetic.floods import FloodLog, simulate_floods

# The default settings were chosen on the seeds below this one.
FIRST_TEST_SEED = 1000
SPAN_COLUMNS: dict[str, Any] = {"sequence_column": "trace", "event_column": ["service", "operation"]}


def incidents(request: Request) -> dict[str, Any]:
    seeds = [
        kept_json(request.work / f"{seed}.json", lambda seed=seed: flood_figures(seed)) for seed in request.seeds()
    ]  # type: ignore[misc]
    rows = [(name, *(f"{f([each[name] for each in seeds]):.3f}" for f in (np.mean, min, max))) for name in seeds[0]]
    print_table("40 planted floods", ("", "mean", "lowest", "highest"), rows)
    results: dict[str, Any] = {"floods": seeds}
    if request.data:
        results |= {"real": real_figures(request.data), "spans": fault_ranks(request.data / "spans")}
        print_table("Real logs", ("", "here"), results["real"].items())
        print_table("Injected faults", ("", "the service's first change"), results["spans"].items())
    return results


def flood_figures(seed: int) -> dict[str, float]:
    made = simulate_floods(np.random.default_rng(FIRST_TEST_SEED + seed))
    devices, starts = np.unique(made.devices, return_index=True)
    log = numbered_log(made.types, np.append(starts, len(made.types)), made.times)
    log = dataclasses.replace(log, sequence_names=list(map(str, devices)), time_unit="s")
    run = tj.discover(log, links=pd.DataFrame(made.links, columns=["device_a", "device_b"]), seed=seed)
    floods, suppression = tj.floods(run).floods, tj.suppress(run)

    (roots,) = np.nonzero((made.floods >= 0) & (made.depths == 0))
    middles = [np.median(made.times[made.floods == made.floods[root]]) for root in roots]
    found = [next((flood for flood in floods if float(flood.start) <= at <= float(flood.end)), None) for at in middles]
    true_roots = [(str(made.devices[root]), str(made.types[root]), made.times[root]) for root in roots]
    is_later = made.times > float(suppression.measured_after)
    is_hidden = hidden_by(suppression.rules, made)
    return {
        "found": float(np.mean([flood is not None for flood in found])),
        "extra": sum(flood not in found for flood in floods) / len(roots),
        "first root right": float(
            np.mean([bool(f and f.roots and f.roots[0][:3] == root) for f, root in zip(found, true_roots, strict=True)])
        ),
        "flood alarms hidden": float(is_hidden[is_later & (made.floods >= 0)].mean()),
        "uncaused alarms hidden": float(is_hidden[is_later & (made.depths == 0)].mean()),
    }


def hidden_by(rules: list[Rule], made: FloodLog) -> np.ndarray:
    """Applies each rule as it is worded, by brute force."""
    linked = np.zeros((made.devices.max() + 1,) * 2, bool)
    linked[*made.links.T] = linked[*made.links.T[::-1]] = True
    is_hidden = np.zeros(len(made.types), bool)
    for rule in rules:
        causes, effects = (np.flatnonzero(made.types == int(name)) for name in (rule.cause, rule.effect))
        delays, ends = (
            made.times[effects, None] - made.times[causes],
            (made.devices[effects, None], made.devices[causes]),
        )
        is_near = linked[ends] if rule.linked else np.equal(*ends)
        is_first = (delays > 0) | (rule.cause != rule.effect) | ((causes < effects[:, None]) & (not rule.linked))
        is_hidden[effects] |= (is_near & is_first & (delays >= 0) & (delays <= rule.within)).any(axis=1)
    return is_hidden


def real_figures(data: Path) -> dict[str, float]:
    figures = {}
    for name in ("alarms_18v", "alarms_24v"):
        links = data / name / "topology.csv"
        run = tj.discover(data / name / "events.csv", links=links if links.exists() else None)
        suppression = tj.suppress(run)
        figures[f"{name}: share hidden"] = round(suppression.share_hidden, 3)
        figures[f"{name}: of those, with another cause"] = round(
            suppression.num_independent / suppression.num_hidden, 3
        )
    steady = {name: tj.read_log(data / name / "events.csv") for name in ("sepsis", "alarms_simulated", "spikes")}
    steady["spans"] = tj.read_log(data / "spans" / "normal.csv.gz", **SPAN_COLUMNS)
    return figures | {
        f"{name}: changes between its halves": len(tj.diff(*halves(log)).changes) for name, log in steady.items()
    }


def halves(log: EventLog) -> tuple[EventLog, EventLog]:
    """By time. Short sequences stay whole, and go by their start."""
    assert log.times is not None
    times = (
        log.times[log.starts[log.sequence_of]]
        if len(log.sequence_names) > 100 or log.durations is not None
        else log.times
    )
    parts = []
    for chosen in (times <= np.median(times), times > np.median(times)):
        kept, starts = np.unique(log.sequence_of[chosen], return_index=True)
        parts.append(
            dataclasses.replace(
                log,
                events=log.events[chosen],
                starts=np.append(starts, chosen.sum()),
                sequence_names=[log.sequence_names[index] for index in kept],
                times=log.times[chosen],
                durations=None if log.durations is None else log.durations[chosen],
            )
        )
    return parts[0], parts[1]


def fault_ranks(folder: Path) -> dict[str, int | None]:
    ranks = {}
    for fault in csv.DictReader((folder / "faults.csv").read_text(encoding="utf-8").splitlines()):
        changes = tj.diff(folder / "normal.csv.gz", folder / fault["file"], **SPAN_COLUMNS).changes
        services = ([name.split(" + ")[0] for name in change[:2]] for change in changes)
        ranks[fault["file"]] = next((rank for rank, ends in enumerate(services, 1) if fault["service"] in ends), None)
    return ranks


if __name__ == "__main__":
    run_script(incidents, takes_data=True)
