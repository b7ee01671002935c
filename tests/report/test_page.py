import html
import json
import os
import re
import shutil
import subprocess

import pytest

from made_runs import AWKWARD_NAMES, awkward_run, make_log, make_run, random_run
from trace_jax.report import page_data
from trace_jax.report.page import write_page
from trace_jax.terminal.printable import printable

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900 --enable-logging=stderr --dump-dom"
)

# `look` notes what a reader would see; the steps of a test come after it.
PROBE = """
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const press = (selector, text) =>
  all(selector).find((each) => each.textContent === text).dispatchEvent(new MouseEvent("click", { bubbles: true }));
function enter(id, value) {
  byId(id).value = value;
  for (const kind of ["input", "change"]) byId(id).dispatchEvent(new Event(kind));
}
const seen = {};
function look(name) {
  const boxes = all(".node rect").map((node) => node.getBoundingClientRect());
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  seen[name] = {
    nodes: texts(".node text").sort(),
    roots: texts(".node.root text"),
    edges: texts("#graph .edge title").map((title) => title.split("\\n")[0]).sort(),
    rows: all("tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
    arcs: texts("#arcs .edge title").length,
    charts: all(".grid svg").map((chart) => chart.parentNode.id),
    overlaps: boxes.some((a) => boxes.some((b) => overlap(a, b))),
    scale: boxes[0]?.height / 28,
    scrolls: ["Width", "Height"].some((size) => byId("graph")?.["scroll" + size] > byId("graph")?.["client" + size]),
    foreign: all("img, a, iframe, [src], [href]").length + performance.getEntriesByType("resource").length,
    title: document.title,
    text: document.body.innerText,
  };
}
look("start");
"""


@pytest.fixture
def browse(tmp_path, request):
    stop = pytest.fail if request.config.getoption("--require-browser") else pytest.skip
    chromium = shutil.which("chromium") or stop("there is no chromium on PATH")

    def open_page(run, steps=""):
        page = tmp_path / "report.html"
        write_page(page, run)
        report = 'document.body.replaceChildren(html("pre", {}, JSON.stringify(seen)));'
        with page.open("a", encoding="utf-8") as file:
            file.write(f"<script>{PROBE}{steps};{report}</script>")
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [chromium, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=300)
        assert [line for line in done.stderr.splitlines() if "CONSOLE" in line] == []
        return json.loads(html.unescape(re.search("<pre>(.*)</pre>", done.stdout, re.DOTALL)[1]))

    return open_page


def embedded(path, run):
    write_page(path, run)
    return json.loads(re.search('type="application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def test_the_graph_filters_and_focuses_and_the_table_sorts(browse):
    graph = [
        ("a", "b", 18),
        ("b", "c", 16),
        ("c", "d", 4),
        ("d", "b", 5),
        ("e", "c", -10),
        ("e", "f", 8),
        ("a", "f", 1),
    ]
    seen = browse(
        make_run(make_log({"s": "abcdef"}), [(0, 1, 2), (1, 2, 1), (2, 3, 0.01)], graph),
        """press("th button", "Strength"); press("th button", "Strength"); look("sorted");
        enter("strength", 3); look("strong");
        press(".node text", "a"); look("chains");
        enter("steps", 1); look("neighbours");
        enter("focus", "f"); byId("uncalled").click(); look("typed");
        enter("focus", ""); look("cleared");""",
    )
    start = seen["start"]
    assert (start["nodes"], sorted(start["roots"]), len(start["edges"])) == (list("abcdef"), ["a", "e"], 6)
    assert (start["arcs"], start["charts"]) == (2, ["lags", "history", "cmi"])
    assert [row[3] for row in seen["sorted"]["rows"]] == ["-0.5", "0.2", "0.25", "0.4", "0.8", "0.9"]
    assert seen["strong"]["edges"] == ["a promotes b", "b promotes c", "e inhibits c"]
    assert (seen["chains"]["nodes"], seen["neighbours"]["nodes"]) == (list("abcd"), list("ab"))
    assert [row[:3] for row in seen["typed"]["rows"]] == [["a", "f", "promotes, uncalled"], ["e", "f", "promotes"]]
    assert seen["cleared"]["edges"] == start["edges"]


def test_names_stay_text(browse):
    run, markup = awkward_run(), AWKWARD_NAMES[3]
    run.summary["log"]["unknown_events"] = {markup: 3}
    run.summary["settings"][markup] = run.summary["threshold"]["why"] = run.summary["fit"]["why"] = markup
    seen = browse(run, 'press("td button", "007"); look("focused")')
    assert {row[0] for row in seen["start"]["rows"]} | {AWKWARD_NAMES[5]} == set(map(printable, AWKWARD_NAMES))
    assert f"{markup} (3)" in seen["start"]["text"]
    assert [(view["foreign"], view["title"]) for view in seen.values()] == [(0, "What leads to what · trace-jax")] * 2
    assert seen["focused"]["edges"] == ["=SUM(1) inhibits 007", 'b, "c"\\nd occurs together with 007']


def test_a_thousand_types_open_readable(browse):
    steps = 'enter("focus", texts(".node text")[0]); look("focused"); enter("focus", ""); enter("strength", 0);'
    seen = browse(random_run(1000, 3000), steps + 'look("full")')
    for view in (seen["start"], seen["focused"]):
        assert (view["overlaps"], view["scrolls"], view["scale"] > 0.75) == (False, False, True)
    assert len(seen["start"]["edges"]) >= 30
    assert (len(seen["full"]["edges"]), seen["full"]["overlaps"]) == (400, False)


def test_a_run_that_found_nothing_says_so(browse):
    view = browse(make_run(make_log({"s": "ab"}), [(0, 1, 1)], [("a", "b", 1)], learned=False))["start"]
    assert all(part in view["text"] for part in ("The model learned nothing", "No edge is called"))
    assert (view["nodes"], view["arcs"], view["rows"][0][2]) == ([], 0, "promotes, uncalled")


def test_the_profiles_count_the_called_pairs(tmp_path):
    data = embedded(tmp_path / "report.html", awkward_run())
    lags = {"promotes": [1, 1, 0], "inhibits": [0, 1, 0], "displaces": [0, 0, 0], "together": [1, 0, 0]}
    assert data["lags"]["counts"] == lags
    assert data["delays"]["limits"] == [0, 0.125, 0.25, 0.5, 1, 2, 4, 8]
    assert data["delays"]["counts"]["promotes"] == [0, 1, 1, 0, 1, 0, 0, 1]
    assert sum(data["cmi"]["counts"]) == 7
    assert data["examples"][0]["linked"] == ["NA", None, None, None, None]


def test_a_large_run_is_cut_to_its_best_edges_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(page_data, "MAX_CALLED_EDGES", 50)
    run = random_run(300, 500)
    run.log.event_names[:] = [name * 1000 for name in run.log.event_names]
    data = embedded(tmp_path / "report.html", run)
    assert list(map(abs, data["edges"]["score"])) == pytest.approx(sorted(abs(run.graph.score))[:-51:-1], rel=1e-4)
    assert "holds the 50 edges" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "report.html").stat().st_size < 150_000
