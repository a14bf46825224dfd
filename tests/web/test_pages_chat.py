"""The chat and its libraries in Chromium, against the real server. The model answers in markup."""

import csv
import json
import re
from itertools import count
from threading import Event

import pytest
from playwright.sync_api import expect

from goalgraph.study import load_study
from support.app import Served
from support.browser import (
    MARKUP,
    assert_stays_text,
    button,
    confirm,
    downloaded,
    follow,
    from_menu,
    overflow,
    refusals,
    upload,
    visiting,
)
from support.cast import review, role_of
from support.server import ModelServer, Raw, schema_of

TACTICS = ("Ask for a discount", "Praise the weather", "Mention a rival", "Offer to pay cash", "Tell a joke")


def acting():
    """Aims are reached and abandoned by turns."""
    plans, ratings = count(), count()

    def respond(body):
        role = role_of(body) if schema_of(body) else None
        if role == "planner":
            return json.dumps({"aim": f"{TACTICS[next(plans) % 5]} {MARKUP}", "first_step": MARKUP})
        if role == "judge":
            verdict = review(7, "achieved", "") if next(ratings) % 3 == 0 else review(1, "abandon", "")
            return json.dumps(verdict | {"justification": MARKUP})
        return json.dumps(dict.fromkeys(schema_of(body)["properties"], MARKUP)) if role else "Hello."

    return respond


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    models = ModelServer()
    # Without recall, and without links in a merge, the embedding model is never loaded.
    with Served(tmp_path_factory.mktemp("app"), *models.overrides, "graph_memory_mode=none") as app:
        yield app, models
    models.close()


@pytest.fixture
def models(served):
    served[1].respond = acting()
    served[1].requests.clear()
    return served[1]


@pytest.fixture
def page(browser, served, models):
    with visiting(browser, served[0].url) as page:
        yield page


def open_chat(page, name, **settings):
    chat = page.request.post("/create_new_chat", data={"chat_name": name, "chat_mode": "agent_agent"}).json()
    quick = {"persistence": 1, "patience": 2}
    assert page.request.post("/update_user_settings", data=quick | settings).ok
    page.goto(f"/?chat={chat['session_id']}")
    expect(page.locator("h1:visible")).to_have_text(name)
    return [agent["agent_name"] for agent in chat["agents"]]


def play(page, turns, until):
    page.locator("#composer").get_by_label("Turns").fill(str(turns))
    page.get_by_label("Rapid").check()
    button(page, "Play").click()
    expect(button(page, f"Prompts of turn {until}")).to_be_visible()
    expect(button(page, "Play")).to_be_visible()


def test_a_page_keeps_rapid_and_catches_up_with_turns_played_elsewhere(page):
    open_chat(page, "Two tabs")
    play(page, 1, until=1)
    page.reload()
    expect(page.get_by_label("Rapid")).to_be_checked()
    page.request.post("/submit", data={"max_turns": 1})
    page.request.get("/generate")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(button(page, "Prompts of turn 2")).to_be_visible()


def test_the_first_run(page):
    page.goto("/agents")
    for name, goal in (("Buyer", "Pay little."), (MARKUP, f"Charge much. {MARKUP}")):
        button(page, "New agent").click()
        for label, value in {"Name": name, "Goal": goal, "Persistence": "1", "Patience": "2"}.items():
            page.get_by_label(label, exact=True).fill(value)
        confirm(page, "Create")
    assert_stays_text(page, "#presets")

    follow(page, "Chat")
    button(page, "New chat").click()
    page.get_by_role("radio", name="Agent vs Agent").check()
    page.get_by_role("checkbox", name="Buyer").check()
    page.get_by_role("checkbox", name="Charge much").check()
    assert_stays_text(page, "dialog")
    confirm(page, "Create")
    play(page, 8, until=8)
    expect(page.locator(".review").first).to_contain_text(re.compile("Ask for a discount.*7/7Go: reached"))
    for part in ("#cast", "#messages", "#chats", "#graph header", ".labels"):
        assert_stays_text(page, part)

    nodes = page.locator(".count")
    expect(nodes).to_have_text("5 nodes, 4 edges")
    page.get_by_label("Hide ruled-out aims").check()
    expect(nodes).to_have_text("3 of 5 nodes, 2 edges")
    page.get_by_label("Hide ruled-out aims").uncheck()
    page.get_by_role("slider").fill("1")
    expect(nodes).to_have_text("2 nodes, 1 edge")
    button(page, "Replay the graph").click()
    expect(nodes).to_have_text("3 nodes, 2 edges")
    button(page, "Pause the replay").click()

    button(page, "Prompts of turn 8").click()
    assert_stays_text(page, "dialog")
    confirm(page, "Close")

    for index, name in enumerate(("Buying", MARKUP)):
        page.get_by_label("Whose graph").select_option(index=index)
        button(page, "Save graph").click()
        page.get_by_role("dialog").get_by_label("Name").fill(name)
        confirm(page, "Save")
    assert_stays_text(page, "#toasts")
    follow(page, "Graphs")
    page.get_by_label("Select Buying").check()
    page.get_by_label(f"Select {MARKUP}").check()
    button(page, "Merge 2 graphs").click()
    page.get_by_label("Link aims").uncheck()
    confirm(page, "Merge")
    expect(page.locator("#about")).to_contain_text("Merged graphMerged from")
    for part in ("#about", "#shelf", ".labels"):
        assert_stays_text(page, part)
    for path in ("/providers", "/developer"):
        page.goto(path)
        assert_stays_text(page, "main")


def test_the_instrument(page, tmp_path):
    open_chat(page, "Instrument")
    page.get_by_role("tab", name="Decision Graph").click()
    panel = page.get_by_role("tabpanel", name="Decision Graph")
    expect(panel.get_by_label("Hidden rule")).to_be_hidden()
    panel.get_by_role("combobox", name="Task").select_option("constraints")
    panel.get_by_label("Hidden rule").select_option("two_constraints")
    panel.get_by_label("Ruled-out aims").select_option(label="Full list")
    for label, value in (("Context window", "4"), ("Run label", "arm A"), ("Persistence", "9")):
        with page.expect_response("**/update_user_settings"):
            panel.get_by_label(label, exact=True).fill(value)
            page.keyboard.press("Tab")
    expect(panel.get_by_role("alert")).to_contain_text("Not saved. patience (2) is below persistence (9)")
    expect(panel.get_by_label("Persistence")).to_have_value("1")
    refusals(page)

    play(page, 3, until=3)
    expect(page.locator("#messages")).to_contain_text("rejected")
    button(page, "Prompts of turn 3").click()
    assert_stays_text(page, "dialog .call[open] mark")
    confirm(page, "Close")
    with downloaded(page, button(panel, "CSV")).path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    chosen = ("run_type", "keeper_rule", "graph_memory_mode", "context_window", "run_label")
    assert [[row[name] for name in chosen] for row in rows] == [
        ["constraints", "two_constraints", "description", "4", "arm A"]
    ] * 3

    button(panel, "Start new run").click()
    page.get_by_label("Its label").fill("arm B")
    confirm(page, "Start")
    play(page, 1, until=4)
    [row] = json.loads(downloaded(page, button(panel, "JSON")).path().read_bytes())
    assert row["run_label"] == "arm B"
    downloaded(page, button(panel, "Make a study file")).save_as(tmp_path / "mine.py")
    assert load_study(str(tmp_path / "mine.py")).study.base["keeper_rule"] == "two_constraints"


def test_talking_muting_answering_and_undoing(page):
    first, second = open_chat(page, "Talk")
    page.get_by_label("Mode", exact=True).select_option("You + Agent")
    expect(button(page, "Send")).to_be_visible()
    from_menu(page, second, "Mute")
    expect(page.locator("#cast")).to_contain_text("muted")
    page.get_by_label("Message", exact=True).fill(f"Hello {MARKUP}")
    page.keyboard.press("Enter")
    speakers = page.locator("#messages .turn strong")
    expect(speakers).to_have_text(["User", first])
    expect(page.locator(".count")).to_have_text("2 nodes, 1 edge")
    button(page, "Undo the last turn").click()
    expect(speakers).to_have_text(["User"])
    expect(page.locator(".count")).to_have_text("1 node, 0 edges")

    from_menu(page, first, "Answer for this agent")
    page.keyboard.type("My own words")
    page.keyboard.press("Enter")
    expect(page.locator("#messages .turn").last).to_contain_text(f"{first}written by youMy own words")
    page.reload()
    expect(speakers).to_have_text(["User", first])
    assert_stays_text(page, "#messages")


def test_stopping_and_a_failing_model(page, models):
    open_chat(page, "Trouble")
    asked, released = Event(), Event()
    models.respond = lambda body: (asked.set(), released.wait(60), "late")[-1]
    button(page, "Play").click()
    expect(page.locator("#activity")).to_contain_text("is thinking… (1 of 40)")
    assert asked.wait(60)
    page.reload()
    button(page, "Stop").click()
    expect(button(page, "Play")).to_be_visible()
    released.set()

    models.respond = lambda body: Raw(400, {"error": {"message": MARKUP}})
    button(page, "Play").click()
    assert_stays_text(page, "#activity [role=alert]")
    refusals(page)
    expect(page.locator("#messages .turn")).to_have_count(0)
    models.respond = acting()
    play(page, 1, until=1)
    expect(page.locator("#activity")).to_be_empty()


def test_a_chat_stops_at_its_spending_cap_and_goes_on_when_that_is_raised(browser, lab, models):
    prices = ["actor.input_price=1000000", "actor.output_price=0"]  # so a call costs $11
    with (
        Served(lab.path, *models.overrides, *prices, "graph_memory_mode=none") as app,
        visiting(browser, app.url) as page,
    ):
        open_chat(page, "Dear", aim_system=False)
        button(page, "Play").click()
        expect(page.locator("#activity [role=alert]")).to_contain_text("spent $11.00, which reaches its cap of $10.00")
        refusals(page)
        page.get_by_role("tab", name="Decision Graph").click()
        with page.expect_response("**/update_user_settings"):
            page.get_by_label("Spending cap").fill("20")
            page.keyboard.press("Tab")
        play(page, 1, until=2)
    assert len(models.requests) == 2


def test_keeping_chats(page):
    open_chat(page, "Draft")
    play(page, 1, until=1)
    from_menu(page, "Chat actions", "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("Kept café")
    confirm(page, "Rename")
    from_menu(page, "Chat actions", "Duplicate")
    listed = page.locator("#chats button", has_text="Kept")
    expect(listed).to_have_count(2)
    from_menu(page, "Chat actions", "Reset")
    confirm(page, "Reset")
    expect(page.locator("#messages .turn")).to_have_count(0)
    from_menu(page, "Chat actions", "Delete")
    confirm(page, "Delete")
    listed.click()
    expect(page.locator("#messages .turn")).to_have_count(1)
    button(page, "Chat actions").click()
    file = downloaded(page, page.get_by_role("menuitem", name="Export"))
    exported = json.loads(file.path().read_bytes())
    assert (file.suggested_filename, exported["chat_name"], exported["turns"]) == ("Kept_café.json", "Kept café", 1)


def test_a_graph_goes_out_comes_back_and_starts_an_agent(page):
    open_chat(page, "Heir")
    page.goto("/graphs")
    size = page.locator(".count").filter(has_text="nodes").inner_text()
    graphml = downloaded(page, button(page, "Download")).path().read_bytes()
    upload(page, "Upload GraphML", "broken.graphml", graphml[:300])
    expect(page.get_by_role("alert")).to_contain_text("Cannot read the graph")
    refusals(page)
    upload(page, "Upload GraphML", "returned.graphml", graphml)
    expect(page.locator("#about h2")).to_have_text("returned")
    button(page, "Load into an agent").click()
    confirm(page, "Load")
    button(page, "Delete").click()
    confirm(page, "Delete")
    expect(page.locator("#shelf")).not_to_contain_text("returned")
    page.goto("/")
    expect(page.locator("#messages")).to_contain_text("unverified")
    expect(page.locator(".count")).to_have_text(size)


def test_models_for_a_chat_and_for_one_agent(page, models):
    first, _ = open_chat(page, "Models", aim_system=False)
    page.goto("/providers")
    own = page.get_by_role("region", name="The agents' model")
    with page.expect_response("**/update_llm_settings"):
        own.get_by_label("Temperature").fill("0.25")
        page.keyboard.press("Tab")
    button(own, "Test the connection").click()
    expect(own.locator("[data-kind=good]")).to_be_visible()
    for effort, stored in (("low", "low"), ("default", None)):
        with page.expect_response("**/update_llm_settings") as saved:
            own.get_by_label("Reasoning effort").select_option(label=effort)
        assert saved.value.json()["settings"]["reasoning_effort"] == stored
    button(page, f"Edit {first}").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Its own model").click()
    dialog.get_by_label("Provider").select_option("openai")
    dialog.get_by_label("Model", exact=True).fill("other")
    confirm(page, "Save")
    page.goto("/")
    play(page, 2, until=2)
    assert [(each["model"], each["temperature"]) for each in models.requests[-2:]] == [("other", 0.25), ("x", 0.25)]


def test_an_empty_store_says_how_to_fill_it(page):
    page.goto("/studies")
    expect(page.locator("#studies")).to_contain_text("goalgraph run pushback")


def test_the_reference_lists_every_route(page):
    page.goto("/docs")
    paths = page.request.get("/openapi.json").json()["paths"]
    expect(page.locator(".operation")).to_have_count(sum(map(len, paths.values())))
    page.get_by_label("Filter the routes").fill("/submit")
    page.locator(".operation summary").click()
    expect(page.get_by_role("row", name="max_turns")).to_contain_text("integer from 1 to 10000")


def test_a_phone_reaches_everything_and_keeps_its_theme(browser, served, models):
    with visiting(browser, served[0].url, width=390, color_scheme="light") as page:
        open_chat(page, "W" * 120)
        play(page, 1, until=1)
        page.get_by_role("tab", name="Conversation").press("ArrowRight")
        expect(page.locator(".count")).to_have_text("2 nodes, 1 edge")
        expect(page.locator("#messages")).to_be_hidden()
        page.get_by_role("button", name="Switch to dark").click()
        for name in ("Agents", "Graphs", "Studies", "Workflows", "Providers", "Developer", "API", "Chat"):
            button(page, "Menu").click()
            follow(page, name)
            expect(page.locator("nav [aria-current=page]")).to_have_text(name)
            page.wait_for_load_state("networkidle")
            assert overflow(page) == 0, name
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
