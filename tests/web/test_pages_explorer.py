"""The explorer, in the page that `goalgraph graph show` writes."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.graphml import read_graph
from goalgraph.agent.graph.names import START
from goalgraph.agent.graph.pictures.explorer import explorer_data, to_page
from support.browser import MARKUP, assert_stays_text, button, label, visiting
from support.lab import REPO

CLOSER = f"</script>{MARKUP}"
STEPS = (
    (START, "doubted", Ruling("Progress", "evidence", None, "seen")),
    (START, "doubted", Ruling("NoGo", "evidence", None, MARKUP)),
    (START, CLOSER, Ruling("Go", "judge", 7, "felt")),
    (CLOSER, "onward", Ruling("Progress", "evidence", None, "seen")),
)


def graph_of(steps):
    graph = AimGraph()
    for turn, step in enumerate(steps):
        graph.record(*step, turn)
    return graph


def branching(size):
    verdicts = [Ruling(verdict, "judge", 6, "") for verdict in ("Go", "NoGo", "NoGo")]
    parent = lambda n: f"try idea {n // 6 * 3} next" if n > 5 else START  # noqa: E731
    return graph_of((parent(n), f"try idea {n} next", verdicts[n % 3]) for n in range(size))


@pytest.fixture
def show(browser, tmp_path):
    with visiting(browser, tmp_path.as_uri()) as page:

        def show(graph, **options):
            (tmp_path / "graph.html").write_text(to_page(graph, MARKUP, **options), encoding="utf-8")
            page.goto((tmp_path / "graph.html").as_uri())
            page.locator(".labels span").first.wait_for()
            return page

        yield show


def settled(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def dot(page, text):
    """In an outline, a node lies just left of its label."""
    settled(page)
    box = label(page, text).bounding_box()
    return box["x"] - 13, box["y"] + box["height"] / 2


def test_finding_walking_and_hiding(show):
    page = show(graph_of(STEPS))
    expect(page.locator(".count")).to_have_text("5 nodes, 4 edges")
    expect(page.get_by_role("list", name="Legend")).to_contain_text("contested")
    page.get_by_role("combobox").fill("ONERROR")
    assert_stays_text(page, "[role=listbox]")
    page.keyboard.press("Enter")
    details = page.get_by_role("region", name="Details")
    expect(details.locator("h3")).to_have_text(CLOSER)
    details.get_by_role("button", name="onward").click()
    expect(details.locator("h3")).to_have_text("onward")
    expect(details.locator("h3")).to_be_focused()

    page.get_by_role("combobox").fill("doubt")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(details).to_contain_text("VerdictNoGo")
    assert_stays_text(page, ".details")
    page.get_by_label("Hide ruled-out aims").check()
    expect(page.locator(".count")).to_have_text("4 of 5 nodes, 3 edges")
    expect(details).to_be_hidden()
    page.get_by_label("Labels").uncheck()
    expect(page.locator(".labels span")).to_have_count(0)


def test_pointing_dragging_zooming_and_fitting(show):
    page = show(graph_of(STEPS[:1] * 4 + STEPS[1:2]), hide_ruled_out=True)
    (x1, y1), (x2, y2) = start, end = dot(page, "start"), dot(page, "doubted")
    page.mouse.move(x1 + 0.3 * (x2 - x1), y1 + 0.85 * (y2 - y1))
    expect(page.locator(".details")).to_contain_text("Confidence0.80Basischecked against evidenceVisits5Contradicted1")

    page.mouse.move(*end)
    page.mouse.down()
    page.mouse.move(x2 + 200, y2 + 100, steps=3)
    page.mouse.up()
    assert dot(page, "doubted") == pytest.approx((x2 + 200, y2 + 100), abs=2)
    assert dot(page, "start") == start

    page.locator("canvas").press("ArrowUp")
    assert dot(page, "start") == pytest.approx((x1, y1 + 60), abs=1)
    button(page, "Zoom in").click()
    assert dot(page, "doubted")[0] - dot(page, "start")[0] > 1.4 * (x2 + 200 - x1)
    button(page, "Fit").click()
    assert dot(page, "start") == start


def real_map():
    path = REPO.parent / "shared/data/graphs/detailed_adversarial_strategy_map.graphml"
    return read_graph(path) if path.exists() else pytest.skip("no shared data")


@pytest.mark.parametrize("make", [real_map, lambda: branching(128), lambda: branching(2000)])
def test_a_large_graph_has_labels_that_never_collide_and_any_node_can_be_read(show, make):
    graph = make()
    page = show(graph)
    aim = graph.aim_at(list(graph.network)[-2])
    for step in (lambda: None, lambda: page.get_by_role("combobox").fill(aim), lambda: page.keyboard.press("Enter")):
        step()
        settled(page)
        boxes = page.locator(".labels span").evaluate_all("all => all.map(each => each.getBoundingClientRect())")
        overlaps = (
            min(a["right"], b["right"]) - max(a["left"], b["left"]) > 1
            and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 1
            for a, b in combinations(boxes, 2)
        )
        assert boxes and not any(overlaps)
    expect(page.locator(".labels .focus")).to_have_text(aim)
    assert len(boxes) > 8


def test_a_replayed_graph_keeps_its_later_places_and_its_earlier_verdicts():
    early, late = graph_of(STEPS[:1]), graph_of(STEPS)
    then, now = (explorer_data(graph, late)["whole"] for graph in (early, late))
    places = {node["id"]: node["at"] for node in now["nodes"]}
    assert [node["at"] for node in then["nodes"]] == [places[START], places["doubted"]]
    assert (then["edges"][0]["facts"]["Confidence"], then["bounds"]) == ("1.00", now["bounds"])
    assert len(explorer_data(late, early)["whole"]["nodes"]) == 5  # a graph that was replaced is laid out alone
