"""The claims of "Replicating TRACE" (Chadyuk, Zhang and Kucukates), and the verdict on each."""

import dataclasses
import functools
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

THRESHOLD_CONSTANT = 1.72e-2
"""C in the original TRACE paper's law τ = C / V."""

FIXED_THRESHOLD = 3e-5
"""The constant of the original paper's own table."""

# How far outside the paper's range a figure still counts as reproduced.
SLACK = {"score": 0.03, "share": 0.05, "slope": 0.1, "decades": 0.5, "count": 2.0, "none": 0.0}
FACTOR = 1.5

COMPARISON_HEADER = ("claim", "case", "paper", "ours", "verdict")
OWN_HEADER = ("figure", "case", "ours")


@dataclasses.dataclass(frozen=True)
class Claim:
    """One entry of claims.toml. `paper` is a number or a range, or a table of those by `per`."""

    text: str
    paper: Any
    within: str
    per: str = ""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {label: (np.min(value), np.max(value)) for label, value in _labelled(self.paper).items()}

    def paper_text(self, label: str = "") -> str:
        low, high = self.ranges[label]
        if np.isinf([low, high]).any():
            return f"≤ {high:g}" if np.isinf(low) else f"≥ {low:g}"
        return f"{low:g}" if low == high else f"{low:g} to {high:g}"

    def rows(self, ours: Any) -> list[tuple[str, str, str, str]]:
        """The case, the paper's figure, ours and the verdict. Every seed must agree with the paper."""
        rows = []
        for label, (low, high) in self.ranges.items():
            values = _values(_labelled(ours).get(label))
            if np.isnan(values).all():
                shown, verdict = "", "not run at this scale"
            else:
                shown = _text(values)
                verdict = "reproduced" if self._agrees(values, low, high) else "differs"
            rows.append((f"{self.per} {label}".strip(), self.paper_text(label), shown, verdict))
        return rows

    def _agrees(self, values: np.ndarray, low: float, high: float) -> bool:
        if self.within == "factor":
            return bool(((values >= low / FACTOR) & (values <= high * FACTOR)).all())
        return bool(((values >= low - SLACK[self.within]) & (values <= high + SLACK[self.within])).all())


@functools.cache
def claims(result: str) -> dict[str, Claim]:
    """The claims that one script's results answer, by name."""
    sections = tomllib.loads(Path(__file__).with_name("claims.toml").read_text(encoding="utf-8"))
    return {name: Claim(**entry) for name, entry in sections[result].items()}


def comparison(result: str, ours: dict[str, Any]) -> list[tuple[str, ...]]:
    """The rows under `COMPARISON_HEADER`."""
    return [
        (claim.text if number == 0 else "", *row)
        for name, claim in claims(result).items()
        for number, row in enumerate(claim.rows(ours.get(name)))
    ]


def ours_alone(result: str, ours: dict[str, Any]) -> list[tuple[str, ...]]:
    """The rows under `OWN_HEADER`: every figure that could be measured."""
    return [
        (claim.text, f"{claim.per} {label}".strip(), _text(_values(value)))
        for name, claim in claims(result).items()
        for label, value in _labelled(ours.get(name)).items()
        if not np.isnan(_values(value)).all()
    ]


def _values(figure: Any) -> np.ndarray:
    return np.ravel(np.array(figure, float))


def _text(values: np.ndarray) -> str:
    return " / ".join(f"{value:.3g}" for value in values)


def _labelled(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {"": value}
