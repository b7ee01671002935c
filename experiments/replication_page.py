"""Rewrites the tables of docs/replication.md from the results files in docs/results."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

from common import paper
from trace_jax.storage.files import read_json

DOCS = Path(__file__).parents[1] / "docs"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_current_tables(page: str) -> str:
    return GENERATED.sub(lambda match: match[1] + section(match[2]) + match[3], page)


def section(result: str) -> str:
    results = read_json(DOCS / "results" / result / "results.json")
    if "claims" not in results:
        return f"`{results['command']}`\n\n{table(results['header'], results['rows'])}"
    rows = paper.comparison(result, results["claims"])
    verdicts = collections.Counter(row[-1] for row in rows).most_common()
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts)
    return f"`{results['command']}`: {tally}.\n\n{table(paper.COMPARISON_HEADER, rows)}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    text = "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
    return text.replace("*", r"\*").replace("| differs", "| **differs**") + "\n"


if __name__ == "__main__":
    path = DOCS / "replication.md"
    path.write_text(with_current_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
