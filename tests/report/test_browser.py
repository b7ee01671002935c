"""The page as a reader meets it, in Chromium. Its drawing is synchronous, so only history and files are waited for."""

import dataclasses
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest

from made_runs import AWKWARD_NAMES, alarm_run, awkward_run, make_log, make_run, random_run
from trace_jax.edges.calling import EXPLAINED, UNORDERED
from trace_jax.runs.folder import load_run
from trace_jax.terminal.printable import printable

DIP, TRIP, FLOW, LEVEL, VALVE, HORN = TYPES = "Power dip", "Pump trip", "Flow low", "Level low", "Valve stuck", "Horn"
SVG = "{http://www.w3.org/2000/svg}"

CUT_OFF = """[...document.querySelectorAll("#graph rect, #graph .shaft, td, th, button, .stretch li, .thirds > *")]
  .filter((each) => {
    const [box, room] = [each, each.closest("section")].map((element) => element.getBoundingClientRect());
    return box.width && (box.left < room.left - 1 || box.right > Math.min(room.right, innerWidth) + 1);
  }).length + Math.max(document.documentElement.scrollWidth - innerWidth, 0)"""
OVERLAPS = """(nodes) => {
  const boxes = nodes.map((node) => node.getBoundingClientRect());
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return boxes.some((a) => boxes.some((b) => overlap(a, b)));
}"""


def plant_run():
    """Three stations, a day apart, in each of which the same six alarms come within a minute."""
    times = np.arange(3)[:, None] * 86_400 + [0, 2, 4, 30, 50, 50]
    log = make_log({f"Station {number}": TYPES for number in (1, 2, 3)}, times.ravel())
    log = dataclasses.replace(log, time_origin="2024-03-01T08:00:00")
    pairs = [(start + cause, start + cause + 1, 1) for start in (0, 6, 12) for cause in range(3)]
    chain = [(DIP, TRIP, 18), (TRIP, FLOW, 16), (FLOW, LEVEL, 12), (VALVE, FLOW, 4), (DIP, HORN, -10)]
    ties = [(VALVE, HORN, 5, "together"), (HORN, VALVE, 5, "together")]
    run = make_run(log, pairs, [*chain, *ties, (DIP, FLOW, 2.9), (LEVEL, HORN, 1)])
    run.summary["fit"]["model"] = "rates"
    reason = np.select([run.graph.called, run.graph.score > 2], ["", UNORDERED], EXPLAINED)
    return dataclasses.replace(run, graph=run.graph._replace(reason=reason, delay=run.graph.score.clip(0) / 4))


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def drawn(page):
    return sorted(texts(page, "#graph .edge > title"))


def listed(page):
    cells = [texts(page, f"#table tbody td:nth-child({column})") for column in (1, 2, 3)]
    return sorted(
        f"{a} {way.replace('together', 'occurs together with')} {b}" for a, b, way in zip(*cells, strict=True)
    )


def control(page, name):
    return page.get_by_role("button", name=name, exact=True)


def seen(page):
    """All that a view shows, with the state of its controls."""
    values = page.eval_on_selector_all("input, select", "(all) => all.map((each) => [each.value, each.checked])")
    return page.inner_text("main"), values


def travel(page, way):
    page.evaluate(f"new Promise((done) => {{ addEventListener('popstate', done); history.{way}(); }}).then(() => 0)")


def test_an_edge_chosen_in_the_graph_or_the_table_shows_its_evidence(open_report):
    page = open_report(plant_run())
    assert not page.is_visible("#evidence")
    control(page, f"{DIP} promotes {TRIP}").locator(".head").click()
    evidence = page.inner_text("#evidence")
    assert f"12 times, {TRIP} followed {DIP}. Without that cause, 2.5 were expected." in evidence
    assert "Strength 0.9, with a 95% interval of 0.8 to 1." in evidence
    assert f"Within 10 s of {DIP}, {TRIP} came 3 times after, 0 before." in evidence
    assert [title for title in texts(page, "#before-after title") if not title.endswith(": 0")] == [
        "up to 2 s after: 3"
    ]
    assert texts(page, "#occurrences li")[1] == f"Sequence Station 2, at 2024-03-02 08:00:00{TRIP} came 2 s later."

    control(page, "Close").click()
    page.locator("#table tbody td", has_text=DIP).first.click()
    assert page.inner_text("#evidence") == evidence
    control(page, "Sequence Station 3").click()
    assert texts(page, "#example .end") == [f"{DIP}2024-03-03 08:00:00", f"{TRIP}2024-03-03 08:00:02"]


def test_the_evidence_of_each_kind_of_edge_reads_true(open_report):
    page = open_report(plant_run(), "uncalled=true")
    assert "not called: it does not clearly beat a control" in page.inner_text("tr.uncalled")
    for name, expected in {
        f"{DIP} inhibits {HORN}": f"The next {HORN} came only 50 s later.",
        f"{VALVE} occurs together with {HORN}": "0 before, and 3 at the same time",
        f"{VALVE} promotes {FLOW}": "This plain count does not bear the edge out",
        f"{LEVEL} promotes {HORN}": f"Not called: {EXPLAINED}. Of edges this clear, up to 36.8% would be false",
    }.items():
        control(page, f"Why: {name}").press("Enter")
        assert expected in page.inner_text("#evidence")


def test_the_page_gives_its_dates_and_counts_a_together_pair_once(open_report):
    page = open_report(plant_run())
    assert "from 2024-03-01 08:00:00 to 2024-03-03 08:00:50" in page.inner_text("#about")
    assert all("6 edges" in page.inner_text(part) for part in ("#summary", "#in-view", "#top-count", "#rows"))
    assert len(drawn(page)) == 6
    assert sorted(texts(page, ".node:has(.tag) text:not(.tag)")) == [DIP, VALVE]
    assert sum(int(title.split()[-2]) for title in texts(page, "#activity .bar title")) == 18


def test_every_part_follows_one_focus_and_one_filter(open_report):
    page = open_report(plant_run())
    page.locator("#top").fill("2")
    assert (
        drawn(page) == listed(page) == [f"{FLOW} promotes {LEVEL}", f"{DIP} promotes {TRIP}", f"{TRIP} promotes {FLOW}"]
    )
    page.locator("#top").fill("1")
    page.fill("#search", "level")
    page.press("#search", "Enter")
    chain = [f"{FLOW} promotes {LEVEL}", f"{TRIP} promotes {FLOW}"]
    assert (page.input_value("#top"), drawn(page), listed(page)) == ("1", chain, chain)
    assert sorted(texts(page, "#graph .step")) == ["3 s", "4 s"]
    assert sorted(texts(page, "#example .edge title")) == [
        each.split(": ")[1] for each in texts(page, "#examples option")
    ]
    assert texts(page, "#lags title") == ["1: 6 promotes"]
    page.select_option("#steps", "1")
    assert (drawn(page), listed(page), texts(page, "#lags title")) == (chain[:1], chain[:1], ["1: 3 promotes"])
    control(page, "Show the whole graph").click()
    assert drawn(page) == [f"{DIP} promotes {TRIP}", f"{TRIP} promotes {FLOW}"]


def test_a_link_a_reload_and_back_keep_the_view(open_report):
    page = open_report(plant_run())
    views = [seen(page)]
    for act in (
        control(page, FLOW).click,
        lambda: page.select_option("#examples", index=1),
        page.locator("#uncalled").check,
        control(page, "Cause").click,
        control(page, f"Why: {TRIP} promotes {FLOW}").click,
        control(page, "Sequence Station 2").click,
    ):
        act()
        assert seen(page) not in views
        views.append(seen(page))
    link = page.url
    page.reload()
    for view in views[:0:-1]:
        assert seen(page) == view
        travel(page, "back")
    assert seen(page) == views[0]
    assert seen(open_report(plant_run(), link.partition("#")[2])) == views[-1]


def test_an_address_that_makes_no_sense_opens_the_first_view(open_report):
    page = open_report(plant_run(), "focus=gone&top=-3&steps=x&page=99&example=99&sort=%&constructor=1")
    assert (len(drawn(page)), drawn(page)) == (6, listed(page))
    assert page.is_visible("#stale")


def test_search_ignores_case_and_matches_parts_of_names(open_report):
    page = open_report(plant_run())
    for query, matches in {"LOW": [FLOW, LEVEL], "rip pu": [TRIP], "l": [LEVEL, FLOW, VALVE], ".*": []}.items():
        page.fill("#search", query)
        assert texts(page, "#matches button") == matches
    assert page.inner_text("#matches") == "No type matches."


def test_the_table_sorts_and_turns_its_pages(open_report):
    run = random_run(100, 45)
    page, strengths = open_report(run, "top=50"), []
    control(page, "Strength").click()
    for _ in range(2):
        strengths += map(float, texts(page, "td[data-heading=Strength]"))
        control(page, "Next").press("Enter")
    assert strengths == pytest.approx(sorted(run.graph.strength)[::-1], abs=1e-3)


def test_the_keyboard_keeps_its_place(open_report):
    page = open_report(plant_run())
    for name in (TRIP, "Strength", f"{DIP} promotes {TRIP}", f"Why: {TRIP} promotes {FLOW}"):
        control(page, name).press("Enter")
        assert control(page, name).evaluate("(each) => each === document.activeElement")
    control(page, "Close").press("Enter")
    assert page.locator(":focus").get_attribute("aria-label") == f"Why: {TRIP} promotes {FLOW}"
    page.keyboard.press("Enter")
    assert page.is_visible("#evidence")
    page.keyboard.press("Escape")
    assert not page.is_visible("#evidence")


def test_dragging_the_slider_moves_nothing_and_is_one_step_back(open_report):
    page = open_report(random_run(20, 50), "focus=alarm+3")
    page.evaluate("scrollTo(0, 100)")
    first, box, counts = drawn(page), page.locator("#top").bounding_box(), set()
    for share in (0.8, 0.5, 0.2, 0):
        page.mouse.move(box["x"] + 1 + share * box["width"], box["y"] + box["height"] / 2)
        if share == 0.8:
            page.mouse.down()
        counts.add(len(drawn(page)))
        assert page.locator("#top").bounding_box() == box
    page.mouse.up()
    assert len(counts) == 4
    travel(page, "back")
    assert drawn(page) == first


@pytest.mark.parametrize("num_types", [24, 1000])
def test_a_large_graph_opens_on_thirty_edges_and_fits_a_screen_a_phone_and_paper(open_report, num_types):
    run = random_run(num_types, 3 * num_types)
    for width in (1280, 390):
        page = open_report(run, width=width)
        page.locator("#table tbody button").first.click()
        assert (len(drawn(page)), drawn(page), page.evaluate(CUT_OFF)) == (30, listed(page), 0)
        assert not page.eval_on_selector_all(".node rect", OVERLAPS)
        assert page.locator(".node rect").first.bounding_box()["height"] > (22 if width > 390 else 14)
    # An A4 page within its margins is about 700 by 1030 pixels.
    page.set_viewport_size({"width": 700, "height": 1030})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert (page.evaluate(CUT_OFF), page.is_visible("#search"), page.is_visible("#verdict")) == (0, False, True)
    assert page.locator("section:has(#graph)").bounding_box()["height"] < 1030


def test_the_page_is_dark_where_the_system_is_but_prints_light(open_report):
    def lightness(selector, style):
        colour = page.eval_on_selector(selector, f"(each) => getComputedStyle(each).{style}")
        return np.mean([int(part) for part in colour.strip("rgb()").split(",")]) / 255

    page = open_report(plant_run(), colours="dark")
    assert lightness("section", "backgroundColor") < 0.2 < 0.8 < lightness(".node text:not(.tag)", "fill")
    page.emulate_media(media="print")
    assert lightness("section", "backgroundColor") > 0.8 > 0.2 > lightness(".node text:not(.tag)", "fill")


def saved(page, kind):
    with page.expect_download() as download:
        control(page, f"Save as {kind}").click()
    return Path(download.value.path())


def test_the_whole_graph_is_saved_with_its_colours_from_a_phone_too(open_report):
    page = open_report(plant_run(), width=390)
    drawing = ElementTree.parse(saved(page, "SVG")).getroot()
    assert {text.text for text in drawing.iter(f"{SVG}text")} >= {DIP, HORN, "root", "All 6 edges"}
    pixels = np.round(255 * matplotlib.image.imread(saved(page, "PNG"), format="png")[..., :3])
    assert pixels.shape[:2] == (2 * int(drawing.get("height")), 2 * int(drawing.get("width")))
    assert {tuple(pixel) for pixel in pixels.reshape(-1, 3)} >= {(0x2B, 0x66, 0xD9), (0xCC, 0x4C, 0x16)}


def test_names_stay_text_in_the_page_its_address_and_its_pictures(open_report):
    run, markup = awkward_run(), AWKWARD_NAMES[3]
    run.log.sequence_names[0] = markup
    run.summary["log"]["unknown_events"] = {markup: 3}
    run.summary["settings"][markup] = run.summary["threshold"]["why"] = run.summary["fit"]["why"] = markup
    page = open_report(run)
    assert set(texts(page, "#table td bdi")) == set(map(printable, AWKWARD_NAMES))
    assert f"{markup} (3)" in page.inner_text("main")
    control(page, markup).click()
    control(page, f"Why: {markup} promotes {AWKWARD_NAMES[5]}").click()
    page.reload()
    assert texts(page, "#in-view bdi") + texts(page, "#claim bdi") == [markup, markup, AWKWARD_NAMES[5]]
    assert (page.locator("img, a, [src], [href]").count(), page.title()) == (0, "What leads to what · trace-jax")
    drawing = ElementTree.parse(saved(page, "SVG"))
    assert {each.tag.removeprefix(SVG) for each in drawing.iter()} == {"svg", "g", "rect", "path", "text", "title"}
    assert any(markup in text.text for text in drawing.iter(f"{SVG}text"))


def test_a_run_that_found_nothing_says_so_and_shows_what_came_closest(open_report):
    page = open_report(make_run(make_log({"s": "ab"}), [(0, 1, 1)], [("a", "b", 1)], learned=False))
    assert all(part in page.inner_text("main") for part in ("The model learned nothing", "There is no graph to draw"))
    control(page, "Why: a promotes b").click()
    assert "Not called" in page.inner_text("#verdict")
    assert "0 edges were called" in open_report(make_run(make_log({"s": "a"}))).inner_text("header")


def test_a_run_of_format_2_shows_its_evidence_without_claiming_the_present_test(open_report):
    page = open_report(load_run(Path(__file__).parents[1] / "runs/stored/format_2"))
    page.locator("#table tbody button").first.click()
    assert texts(page, "#occurrences li")
    assert "mirrored" not in page.inner_text("#evidence")
    assert "mirrored" in open_report(plant_run()).text_content("#evidence")


def test_the_page_names_its_log_and_shows_its_floods_and_rules(open_report):
    names = [f"<b>{number}" for number in range(12)]
    run = alarm_run(
        [("pump", name, 86_400 * day + at) for day in range(12) for at, name in enumerate(names)],
        time_origin="2024-03-01T00:00:00",
        file_names=("<i>plant.csv",),
    )
    page = open_report(run, width=390)
    assert page.inner_text("h1") == "What leads to what in <i>plant.csv"
    assert page.locator("#activity .flood").count() == 12
    assert "<b>0 on pump at 2024-03-01 00:00:00 explains 11" in page.inner_text("#floods")
    assert "<b>1" in texts(page, "#rules td:first-child") and "<b>0" not in texts(page, "#rules td:first-child")
    assert page.evaluate(CUT_OFF) == 0
