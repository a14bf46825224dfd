"""In Chromium: the Chat, Agents and Providers pages do what they say, lose no work, and outlive a damaged file."""

import csv
import json
import secrets
import shutil
from threading import Event

import pytest
from playwright.sync_api import expect

from support.api import LIGHT, Troupe
from support.app import Served
from support.browser import button, confirm, downloaded, from_menu, refusals, visiting
from support.lab import REPO
from support.server import ModelServer, Raw, schema_of

SAMPLE = REPO / "tests" / "samples" / "app_format_1" / "chats" / "fe7104208949fdb6"
KEY = "sk-the-actors-0123456789"
DAMAGED = {
    "conf/model/torn.yaml": "actor: {model: [",
    "conf/model/nameless.yaml": "actor: {model: 5}",
    "conf/model/sound.yaml": "actor: {model: scripted/echo}",
    "tasks/torn.py": "class (",
}


@pytest.fixture(scope="module")
def _app(tmp_path_factory):
    """Its judge is on a second server, and some files beside it are damaged."""
    actor, judge, folder = ModelServer(), ModelServer(), tmp_path_factory.mktemp("app")
    for name, text in DAMAGED.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    own = ("actor.api_key_env=ACTOR_KEY", "judge.model=openai/j", f"judge.api_base={judge.url}")
    with Served(folder, *actor.overrides, *own, LIGHT, "runner.retries=0", env={"ACTOR_KEY": KEY}) as app:
        app.actor, app.judge, app.store = actor, judge, folder / "mlruns" / "app"
        yield app
    actor.close()
    judge.close()


@pytest.fixture
def app(_app):
    troupe = Troupe()
    for server in (_app.actor, _app.judge):
        server.respond = lambda body: troupe(body) if schema_of(body) else "Hello."
        server.requests.clear()
        server.headers.clear()
    return _app


@pytest.fixture(scope="module")
def _page(browser, _app):
    with visiting(browser, _app.url) as page:
        yield page


@pytest.fixture
def page(_page, app):
    """One page for all, since a new one takes longer than most tests. It forgets which chat it had open."""
    yield _page
    _page.evaluate("localStorage.clear()")
    problems, _page.problems[:] = list(_page.problems), []
    assert problems == []


def post(page, path, **body):
    """As another tab would, on the chat that was made or opened last."""
    response = page.request.post(path, data=body)
    assert response.ok, response.text()
    return response.json()


def new_chat(page, name, settings=None, **fields):
    chat = post(page, "/create_new_chat", chat_name=name, **fields)
    post(page, "/update_user_settings", **(settings or {"aim_system": False}))
    return chat["session_id"]


def play(page, turns):
    chat = post(page, "/submit", max_turns=turns)
    while chat["play"]:
        chat = page.request.get("/generate").json()
    return chat


def show(page, tab=None):
    page.goto("/")
    expect(page.locator("#cast .member").first).to_be_visible()
    if tab:
        page.get_by_role("tab", name=tab).click()
    return page.locator("#settings")


def rows(page, control):
    with downloaded(page, control).path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def hold(server):
    """Gives two events: the server has been asked, and it may answer."""
    asked, released, respond = Event(), Event(), server.respond
    server.respond = lambda body: (asked.set(), released.wait(60), respond(body))[-1]
    return asked, released


def speakers(page):
    return page.locator("#messages .turn strong")


def test_each_connection_test_asks_its_own_server_for_the_model_on_the_screen(page, app):
    new_chat(page, "Two servers")
    app.judge.respond = lambda body: Raw(500, {"error": {"message": "The judge is down."}})
    page.goto("/providers")
    agents, judge = (page.get_by_role("region", name=name) for name in ("The agents' model", "The judge's model"))
    judge.get_by_label("Model", exact=True).fill("just-typed")
    button(judge, "Test the connection").click()
    expect(judge.locator("[data-kind=error]")).to_contain_text("The judge is down.")
    assert ([each["model"] for each in app.judge.requests], app.actor.requests) == (["just-typed"], [])
    button(agents, "Test the connection").click()
    expect(agents.locator("[data-kind=good]")).to_contain_text("openai/x")
    agents.get_by_label("Model", exact=True).fill("untested")
    page.keyboard.press("Tab")
    expect(agents.locator("[data-kind=good]")).to_have_count(0)
    assert post(page, "/test_llm_configuration", judge_model="j")["model"] == "openai/j"


def test_the_panel_shows_the_persistence_and_patience_that_the_rows_get(page):
    own = {"goal": "Win.", "persistence": 1, "patience": 2}
    ids = [post(page, "/api/agent_library", agent_name=name, **own)["preset_id"] for name in ("Buyer", "Seller")]
    new_chat(page, "Presets", {"persistence": 4, "patience": 8}, preset_ids=ids)
    post(page, "/save_agent_settings", agent_id="Buyer", temperature=0.3)
    panel = show(page, "Decision Graph")
    for label, value in (("Persistence", "1"), ("Patience", "2")):
        expect(panel.get_by_label(f"{label} of Buyer")).to_have_value(value)
        expect(panel.get_by_label(label, exact=True)).to_be_hidden()
    expect(panel).to_contain_text("Buyer has its own: temperature 0.3")
    panel.get_by_label("Patience of Seller").fill("")
    page.keyboard.press("Tab")
    expect(panel.get_by_label("Patience", exact=True)).to_be_visible()
    panel.get_by_label("Turns").fill("2")
    button(page, "Play").click()
    expect(panel).to_contain_text("This run has 2 turns")
    expect(button(page, "Play")).to_be_visible()
    assert [(row["persistence"], row["patience"]) for row in rows(page, button(panel, "CSV"))] == [
        ("1", "2"),
        ("1", "8"),
    ]


def test_a_judge_with_its_own_model_inherits_what_it_takes_and_no_key(page, app):
    new_chat(page, "Heir", {"temperature": 0.25, "top_k": 5, "max_tokens": 300, "judge_max_tokens": 900})
    respond, refusal = app.judge.respond, Raw(400, {"error": {"message": "Unsupported parameter: 'top_k'."}})
    app.judge.respond = lambda body: refusal if "top_k" in body else respond(body)
    page.goto("/providers")
    judge = page.get_by_role("region", name="The judge's model")
    expect(judge.get_by_label("Temperature")).to_have_attribute("placeholder", "as the agents'")
    button(judge, "Test the connection").click()
    expect(judge.locator("[data-kind=good]")).to_be_visible()
    app.judge.requests.clear()
    play(page, 2)
    sent = [(each.get("temperature"), each["max_tokens"], each.get("top_k")) for each in app.judge.requests]
    assert sent == [(0.25, 900, 5)] + [(0.25, 900, None)] * 4
    assert [each["top_k"] for each in app.actor.requests] == [5, 5]
    assert KEY in str(app.actor.headers[0])
    assert not any(KEY in str(each) for each in app.judge.headers)
    played = rows(page, button(show(page, "Decision Graph"), "CSV"))
    assert [(row["judge.temperature"], row["judge.top_k"]) for row in played] == [("0.25", "")] * 2

    too_long = Raw(400, {"error": {"message": "context_length_exceeded, with max_tokens=300"}})
    app.judge.respond = lambda body: too_long if "max_tokens" in body else respond(body)
    post(page, "/update_llm_settings", judge_max_tokens=None)  # this refuses the prompt, and not the parameter
    assert not post(page, "/test_llm_configuration", role="judge", max_tokens=9)["success"]
    app.judge.respond = lambda body: refusal if "top_k" in body else respond(body)
    post(page, "/update_llm_settings", judge_top_k=5)  # its own is never dropped
    post(page, "/submit", max_turns=1)
    assert "top_k" in page.request.get("/generate").json()["error"]


def test_an_earlier_run_can_still_be_downloaded_under_its_label(page):
    new_chat(page, "Runs")
    play(page, 2)
    panel = show(page, "Decision Graph")
    panel.get_by_label("Run label").fill("first")
    button(panel, "Start new run").click()
    expect(page.get_by_label("Its label")).to_have_value("first")
    page.get_by_label("Its label").fill("")
    confirm(page, "Start")
    expect(button(panel, "CSV")).to_be_disabled()
    panel.get_by_label("Rows of").select_option(label="Run 1, first: 2 turns")
    play(page, 1)
    assert [(row["turn"], row["run_label"]) for row in rows(page, button(panel, "CSV"))] == [
        ("1", "first"),
        ("2", "first"),
    ]
    panel.get_by_label("Rows of").select_option("all")
    assert [row["run_label"] for row in rows(page, button(panel, "CSV"))] == ["first", "first", ""]
    assert page.request.get("/export_run_data?run=3").status == 404


def test_reset_says_what_goes_and_what_stays_and_offers_the_rows(page):
    new_chat(page, "Reset")
    example = page.request.get("/api/saved_graphs").json()["graphs"][-1]
    post(page, f"/api/saved_graphs/{example['graph_id']}/load_into/Mara")
    play(page, 1)
    show(page)
    post(page, "/reset_run_trail")
    post(page, f"/api/saved_graphs/{example['graph_id']}/load_into/Tom")
    play(page, 2)  # which the page has not seen
    dialog = page.get_by_role("dialog")
    from_menu(page, "Chat actions", "Delete")
    expect(dialog).to_contain_text("3 rows of 2 runs")
    confirm(page, "Cancel")
    from_menu(page, "Chat actions", "Reset")
    expect(dialog).to_contain_text("3 rows of 2 runs")
    expect(dialog).to_contain_text("Mara keeps the graph that was loaded before the first line")
    expect(dialog).not_to_contain_text("Tom")
    assert len(rows(page, button(dialog, "Download the rows"))) == 3
    confirm(page, "Reset")
    assert [each["nodes"] for each in page.request.get("/get_agents").json()["agents"]] == [example["nodes"], 1]


@pytest.mark.parametrize("path", ["/", "/providers", "/agents"])
def test_a_save_from_an_older_tab_keeps_what_was_edited_since(page, path):
    new_chat(page, "Stale")
    preset = post(page, "/api/agent_library", agent_name="Mara", goal="Old.")["preset_id"]

    def elsewhere(**change):
        if path == "/agents":
            return page.request.put(f"/api/agent_library/{preset}", data=change).json()
        return post(page, "/save_agent_settings", agent_id="Mara", **change)["agents"][0]

    page.goto(path)
    opener = button(page, "Mara") if path == "/" else button(page, "Edit Mara")
    expect(opener).to_be_visible()
    elsewhere(goal="Newer.")
    from_menu(page, "Mara", "Edit") if path == "/" else opener.click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Goal")).to_have_value("Newer.")
    elsewhere(goal="Newest.", description="Theirs.")
    dialog.get_by_label("Description").fill("Mine.")
    button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Description is now “Theirs.”")
    assert elsewhere()["description"] == "Theirs."
    confirm(page, "Save")
    assert (elsewhere()["goal"], elsewhere()["description"]) == ("Newest.", "Mine.")
    page.request.delete(f"/api/agent_library/{preset}")


def test_mute_and_undo_from_an_older_tab_do_only_what_it_shows(page):
    new_chat(page, "Stale buttons")
    play(page, 1)
    show(page)
    play(page, 1)
    button(page, "Undo the last turn").click()
    expect(page.locator("#toasts")).to_contain_text("Nothing was undone")
    refusals(page)
    expect(speakers(page)).to_have_text(["Mara", "Tom"])
    post(page, "/toggle_agent_mute", agent_id="Mara")
    from_menu(page, "Mara", "Mute")
    expect(page.locator("#cast")).to_contain_text("muted")


def test_a_double_click_sends_once_and_undoes_once(page, app):
    new_chat(page, "Twice", chat_mode="you_agent")
    asked, released = hold(app.actor)
    show(page)

    def slow_double_click(name, meanwhile):
        button(page, name).hover()
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            meanwhile()

    page.get_by_label("Message", exact=True).fill("Hello")
    slow_double_click("Send", lambda: expect(button(page, "Stop")).to_be_visible())
    assert asked.wait(60)
    released.set()
    expect(speakers(page)).to_have_text(["User", "Tom"])
    expect(button(page, "Send")).to_be_visible()
    slow_double_click("Undo the last turn", lambda: expect(speakers(page)).to_have_text(["User"]))
    page.reload()
    expect(speakers(page)).to_have_text(["User"])


def test_each_chat_keeps_its_own_draft(page):
    for name in ("Left", "Right"):
        new_chat(page, name)
    show(page)
    message, speaker = page.get_by_label("Message", exact=True), page.get_by_label("Speak as")
    speaker.select_option(label="Tom")
    message.fill("For the right")
    page.locator("#chats button", has_text="Left").click()
    expect(page.locator("#chat-name")).to_have_text("Left")
    expect(message).to_have_value("")
    page.locator("#chats button", has_text="Right").click()
    expect(message).to_have_value("For the right")
    page.reload()
    expect(message).to_have_value("For the right")
    button(page, "Send").click()
    expect(speakers(page)).to_have_text(["Tom"])
    expect(message).to_have_value("")
    page.reload()
    expect(speakers(page)).to_have_text(["Tom"])
    expect(message).to_have_value("")


@pytest.mark.parametrize(("muted", "heard"), [("Mara", ["Mara", "Tom"]), ("Tom", ["Mara"])])
def test_muting_during_a_reply_makes_nobody_answer_twice(page, app, muted, heard):
    new_chat(page, "Muting")
    post(page, "/set_chat_mode", chat_mode="you_agent")
    asked, released = hold(app.actor)
    show(page)
    page.get_by_label("Message", exact=True).fill("Hello")
    button(page, "Send").click()
    expect(page.locator("#activity")).to_contain_text("Mara is thinking")
    from_menu(page, muted, "Mute")
    expect(page.locator("#cast")).to_contain_text("muted")
    assert asked.wait(60)
    expect(page.locator("#activity")).to_contain_text("Mara is thinking")
    released.set()
    expect(button(page, "Send")).to_be_visible()
    assert speakers(page).all_inner_texts() == ["User", *heard]


def spoil(path, change):
    """Lays `change` over each record, or without one leaves a file that is not JSON."""
    records = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    changed = "".join(json.dumps(json.loads(each) | change) + "\n" for each in records)
    path.write_text(changed if change else "{torn\n")


@pytest.mark.parametrize(
    ("name", "change"),
    [("steps.jsonl", {}), ("steps.jsonl", {"changes": [[["no", "such"], 1]]}), ("chat.json", {"run_settings": 3})],
)
def test_a_damaged_newest_chat_says_so_hides_no_other_and_can_be_deleted(page, app, name, change):
    new_chat(page, "Sound")
    folder = shutil.copytree(SAMPLE, app.store / "chats" / secrets.token_hex(8))
    spoil(folder / name, change)
    if not change:
        page.goto("/providers")
        expect(page.locator("#models [role=alert]")).to_contain_text("is damaged")
        refusals(page)
        page.get_by_label("Models of the chat").select_option(index=1)
        expect(page.get_by_role("region", name="The agents' model")).to_be_visible()
    page.goto(f"/?chat={folder.name}")
    expect(page.locator("#unreadable")).to_contain_text(f"{name} is damaged")
    refusals(page)
    expect(page.locator("#chats [aria-current=true]")).to_contain_text("Cannot be read")
    button(page, "Delete the chat").click()
    confirm(page, "Delete")
    expect(page.locator("#chat-name")).to_have_text("Sound")
    assert not folder.exists()


def test_a_chat_opens_without_what_can_be_made_again_and_one_that_has_gone_is_named(page, app):
    folder = shutil.copytree(SAMPLE, app.store / "chats" / secrets.token_hex(8))
    (folder / "spent.json").write_text("{torn")
    spoil(folder / "chat.json", {"run_settings": {}, "actor": {"provider": "gone", "model": "m"}})
    page.goto(f"/?chat={'0' * 16}")
    expect(page.locator("#toasts")).to_contain_text("There is no chat")
    expect(page.locator("#chat-name")).to_have_text("Sample")
    page.goto("/providers?chat=gone")
    expect(page.locator("#toasts")).to_contain_text("There is no chat")
    provider = page.get_by_role("region", name="The agents' model").get_by_label("Provider")
    expect(provider.locator(":checked")).to_have_text("gone (not on offer)")


def test_a_damaged_preset_model_or_task_is_named_and_hides_nothing(page, app):
    post(page, "/api/agent_library", agent_name="Sound", goal="Stay.")
    torn = app.store / "presets" / f"{secrets.token_hex(8)}.json"
    torn.write_text("[" * 100_000)
    page.goto("/agents")
    expect(button(page, "Edit Sound")).to_be_visible()
    expect(page.locator("#presets")).to_contain_text(f"{torn.name} is damaged")
    button(page, "Delete the unreadable agent").click()
    confirm(page, "Delete")
    assert not torn.exists()
    page.goto("/providers")
    for words in ("torn.yaml", "nameless.yaml", "echo"):
        expect(page.locator("#providers")).to_contain_text(words)
    new_chat(page, "Tasks")
    panel = show(page, "Decision Graph")
    panel.get_by_role("combobox", name="Task").select_option("torn")
    expect(panel.get_by_role("alert")).to_contain_text("torn.py")
    refusals(page)
