"""The Studies and Workflows views in Chromium, on a store of real runs."""

import json
import math
import re
import shutil
from contextlib import chdir

import networkx as nx
import pytest
from PIL import Image
from playwright.sync_api import expect

from goalgraph.agent.graph.graphml import from_graphml
from goalgraph.agent.graph.pictures.explorer import explorer_data
from goalgraph.workflow.templates.library import shipped_templates
from support.app import Served
from support.browser import (
    MARKUP,
    assert_stays_text,
    button,
    confirm,
    downloaded,
    follow,
    overflow,
    refusals,
    upload,
    visiting,
)
from support.lab import REPO, Lab
from support.outside import RESUMED
from support.server import ModelServer, Raw

WIDTH = "picture => picture.decode().then(() => picture.naturalWidth)"
AGENT = f"""
base = {{"keeper_rule": "two_constraints", "max_turns": 8, "persistence": 1, "patience": 1, "stop_on_solve": False}}
full = {{"observation_memory": "arigraph", "context_window": 2}}
donor = {str(REPO / "examples/graphs/hidden_sentence_rule.graphml")!r}
study = Study(
    base=base,
    arms={{"off": {{"aim_system": False}}, "full": full, "heir": {{"donor_graph": donor}}}},
    hypotheses=[Fisher("solved", higher="full", lower="off")],
    tripwires=[Tripwire("turns_with_aim == 0", arm="off")],
)
"""
OWN = f"""
def play(session):
    session.step("clock", lambda: {MARKUP!r})
    reply = session.ask("actor", [{{"role": "user", "content": session.config.prompt + str(session.item)}}])
    session.record(answer=reply.text, aim="not the agent's", recalled=7)
    session.record(node="critic", result="fail", report=reply.text)
    session.attach("page.html", {MARKUP!r})
    session.attach("design.svg", '<svg xmlns="http://www.w3.org/2000/svg" width="70" onload="console.error(1)"/>')
    session.attach("design.txt", "An outline")
    return {{"said": reply.text[:-1]}}

arms = {{{MARKUP!r}: {{"prompt": {MARKUP!r}}}, "b": {{"prompt": "B"}}}}
study = Study(subject=play, items=[*range(15)], fixed_items=True, arms=arms)
"""
SEES = """
def play(session):
    active = b'<svg xmlns="http://www.w3.org/2000/svg" onload="console.error(1)"/>'
    content = [
        {"type": "text", "text": "What does this show?"},
        image_part("chart.png"),
        file_part(active, filename="drawing.svg"),
        file_part(active + b" ", filename="false.png", media_type="image/png"),
        {"type": "image_url", "image_url": {"url": session.config.address}},
    ]
    session.ask("actor", [{"role": "user", "content": content}], max_tokens=50)

study = Study(subject=play, arms={"a": {}}, base={"address": ""}, replicates=1)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    lab, models = Lab(tmp_path_factory.mktemp("runs")), ModelServer()
    refused = Raw(400, {"error": {"message": MARKUP}})
    models.respond = lambda body: refused if body["messages"][0]["content"] == "B14" else f"{MARKUP}\ud83d"
    with chdir(lab.path):
        lab.study(AGENT)
        lab.command("run", "trial")
        lab.write("studies/own.py", f'"""{MARKUP}?"""\nfrom goalgraph import Study\n{OWN}')
        lab.command("run", "own", "--pilot", *models.overrides)
    models.close()
    for file in (lab.path / "studies").glob("*.py"):
        file.write_text("raise SystemExit('the view ran a study file')")
    return lab


@pytest.fixture(scope="module")
def app(runs):
    with Served(runs.path) as app:
        yield app


@pytest.fixture
def page(browser, app):
    with visiting(browser, app.url) as page:
        yield page


@pytest.fixture
def copy(runs):
    """Another registration of the agent's study, to take apart."""
    folder = shutil.copytree(runs.folder(), runs.folder(name="copy"))
    yield folder
    shutil.rmtree(folder)


def test_a_prompts_image_is_shown_other_files_are_downloads_and_an_address_is_not_fetched(page, runs, server, request):
    folder = runs.folder("sees")
    request.addfinalizer(lambda: shutil.rmtree(folder.parent))
    with chdir(runs.path):
        Image.radial_gradient("L").save("chart.png")
        runs.study(SEES, "sees")
        runs.run(f"address={server.url}/cat.png", study="sees")
    page.goto("/studies/sees/main/sessions/a-r0")
    button(page, "Prompts of turn 1").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("max_tokens=50")
    expect(dialog).to_contain_text(f"{server.url}/cat.png")
    expect(dialog.locator("img")).to_have_count(1)
    assert dialog.locator("img").evaluate(WIDTH) == 256
    for name in ("drawing.svg", "false.png"):
        link = dialog.get_by_role("link", name=name)
        headers = page.request.get(link.get_attribute("href")).headers
        assert (headers["content-type"], headers["content-disposition"]) == ("application/octet-stream", "attachment")
        assert downloaded(page, link).path().read_bytes().startswith(b"<svg")
    next(folder.glob("files/*.png")).write_bytes(b"GIF89a")
    assert "was edited" in page.request.get(dialog.locator("img").get_attribute("src")).text()
    assert page.request.get("/studies/sees/main/sessions/a-r0/files/%2E%2E%2Fregistration.json").status == 404


def test_from_the_list_to_a_prompt_and_two_arms_side_by_side(page, runs):
    page.goto("/studies")
    page.get_by_role("link", name="Does it help?").click()
    expect(page.locator("#status")).to_contain_text("simulated")
    expect(page.locator("#results")).to_contain_text("SIMULATED")
    expect(page.locator(".hypothesis")).to_contain_text("solved: full > off")
    expect(page.get_by_role("row", name="turns_with_aim == 0")).to_contain_text("held")
    expect(page.locator("main")).to_contain_text("A plan in prose.")
    page.get_by_role("link", name="Open the report").click()
    page.get_by_text("Every session").click()
    expect(page.get_by_role("cell", name="full-r0", exact=True)).to_be_visible()
    assert "== actor" in page.request.get("/studies/trial/main/transcripts/full-r0.txt").text()

    page.goto("/studies/trial/main/sessions/full-r0")
    rows = [entry["row"] for entry in runs.journal("full-r0", "row")]
    for row in (rows[-1], rows[2]):
        page.get_by_role("slider").fill(str(row["turn"]))
        expect(page.locator(".count")).to_contain_text(f"{row['graph_nodes']} nodes, {row['graph_edges']} edge")
        expect(page.locator(".pair[aria-current=true]")).to_contain_text(row["message"])
    button(page, "Prompts of turn 8").click()
    call = [entry for entry in runs.journal("full-r0", "call") if entry["asked"]["role"] == "actor"][-1]
    actor = page.locator(".call[open]")
    expect(actor).to_be_visible()
    sent = [message["content"] for message in call["asked"]["messages"]]
    assert actor.locator("pre").all_text_contents()[: len(sent)] == sent
    marked = actor.locator("mark").all_text_contents()
    assert sum(map(len, marked)) == rows[-1]["recall_chars"] + rows[-1]["observation_contribution_chars"] > 0
    confirm(page, "Close")

    page.get_by_label("Graph of full").select_option("Fact graph")
    expect(page.get_by_role("list", name="Legend")).to_contain_text("recalled this turn")
    expect(page.locator(".labels .relation").first).to_be_visible()
    button(page, "Compare").click()
    expect(page.get_by_role("list", name="What differs")).to_contain_text("aim_system true against false")
    expect(page.locator(".pair").first.locator("strong")).to_have_text(["full", "off"])
    expect(page.locator(".pair").last).to_contain_text(runs.journal("off-r0", "row")[-1]["row"]["message"])
    page.set_viewport_size({"width": 390, "height": 800})
    assert overflow(page) == 0


@pytest.mark.parametrize("session", ["full-r0", "heir-r0"])
def test_the_replayed_graph_ends_as_the_one_that_the_agent_saved(app, runs, session):
    [saved] = [
        each["content"]["text"] for each in runs.journal(session, "attachment") if each["name"] == "graph.graphml"
    ]
    shown = app.client().get(f"/studies/trial/main/sessions/{session}/graph?view=Aim graph&turn=8").json()["whole"]
    expected = json.loads(json.dumps(explorer_data(from_graphml(saved.encode(), "saved"))))["whole"]
    assert shown == expected and len(shown["nodes"]) > 4


def test_a_sessions_graph_is_downloaded_as_the_slider_shows_it(page):
    def saved():
        return downloaded(page, button(page, "Download the graph at this turn")).path().read_bytes()

    page.goto("/studies/trial/main/sessions/full-r0")
    last = page.request.get("/studies/trial/main/sessions/full-r0/attachments/graph.graphml").body()
    assert saved() == last
    for view in ("Aim graph", "Fact graph"):
        page.get_by_label("Graph of full").select_option(view)
        page.get_by_role("slider").fill("8")
        latest = nx.parse_graphml(saved())
        page.get_by_role("slider").fill("2")
        earlier = nx.parse_graphml(saved())
        expect(page.locator(".count")).to_have_text(re.compile(f"^{len(earlier)} nodes?, {earlier.size()} edge"))
        assert earlier.size() < latest.size()


def test_a_command_a_limit_and_an_abandoned_call_are_shown_as_such(page, runs, request):
    request.addfinalizer(lambda: shutil.rmtree(runs.folder("coder").parent))
    with chdir(runs.path):
        runs.study(RESUMED.replace("TEXT", MARKUP), "coder")
        runs.run(study="coder")
    page.goto("/studies/coder/main/sessions/a-r0")
    expect(page.locator("main")).to_contain_text("met limits.calls")
    expect(page.locator("#commands .badge")).to_have_text(["earlier attempt"])
    expect(page.locator("#commands")).to_contain_text("added notes.txt")
    assert_stays_text(page, "#commands")
    for turn, roles in ((1, ["actor (abandoned)", "actor"]), (2, ["actor"])):
        button(page, f"Prompts of turn {turn}").click()
        expect(page.get_by_role("dialog").locator(".call strong")).to_have_text(roles)
        page.keyboard.press("Escape")


def test_a_users_own_subject_with_markup_and_a_lost_session(page):
    page.goto("/studies")
    assert_stays_text(page, "#studies")
    page.get_by_role("link", name="own · pilot").click()
    expect(page.locator("#status")).to_contain_text("completeexploratory")
    for part in ("h1", "#progress", "#results"):
        assert_stays_text(page, part)
    page.goto(f"{page.url}/sessions/b-r0-i14")
    expect(page.locator(".notice")).to_contain_text("b-r0-i14 was lost")
    assert_stays_text(page, ".notice")

    button(page, "Compare").click()
    expect(page.locator(".pair").first).to_contain_text("with no row recorded")
    expect(page.locator(".pair").last).to_contain_text(f"{MARKUP}: critic")
    assert_stays_text(page, ".pair .facts")
    expect(page.locator(".graphs, .review")).to_have_count(0)
    button(page, "Prompts of turn 1").last.click()
    expect(page.locator(".call summary strong")).to_have_text(["step clock", "actor"])
    assert_stays_text(page, "dialog")
    confirm(page, "Close")
    design = page.locator("section", has_text="The design of")
    assert design.get_by_role("img").evaluate(WIDTH) == 70
    expect(design).to_contain_text("An outline")
    page.locator("summary", has_text="page.html").click()
    assert_stays_text(page, "#outcomes details[open]")
    link = page.get_by_role("link", name="Download page.html")
    assert page.request.get(link.get_attribute("href")).headers["content-type"] == "application/octet-stream"
    assert downloaded(page, link).path().read_text() == MARKUP


def test_a_running_study_fills_in_without_a_reload(page, copy):
    journal = copy / "sessions/full-r0.jsonl"
    whole = journal.read_bytes()
    cut = whole.index(b'"row":{"turn":3,')  # in the middle of a line, as a reader may find it
    journal.write_bytes(whole[:cut])
    page.goto("/studies/trial/copy")
    expect(page.locator("#status")).to_contain_text("incomplete")
    expect(page.locator("#results")).to_contain_text("INCOMPLETE")
    watcher = page.context.new_page()
    watcher.goto("/studies/trial/copy/sessions/full-r0")
    expect(watcher.locator(".pair").nth(2)).to_contain_text("no row recorded yet")

    with journal.open("ab") as file:
        file.write(whole[cut:])
    expect(watcher.locator(".replay output")).to_have_text("Turn 8 of 8")
    expect(watcher.locator("#status")).to_contain_text("finished")
    expect(page.locator("#progress")).not_to_contain_text("begun")
    expect(page.locator("#results")).not_to_contain_text("INCOMPLETE")


def test_infinite_outcomes_and_rows_are_shown(page, runs):
    folder = shutil.copytree(next(runs.folder("own").parent.iterdir()), runs.folder("own", "endless"))
    journal = min((folder / "sessions").glob("b-*.jsonl"))
    endless = '"turns_to_solve":1e999,"gap":[-1e999],"word":"Infinity",'
    journal.write_text(re.sub(r'"(row|outcomes)": ?{', lambda found: found[0] + endless, journal.read_text()))
    page.goto("/studies/own/endless")
    expect(page.locator("#results")).to_contain_text("Outcomes and cost")
    assert page.request.get("/studies/own/endless/report").ok
    page.goto(f"/studies/own/endless/sessions/{journal.stem}")
    expect(page.locator(".turn").first).to_contain_text(re.compile(r"turns.to.solve\s*Infinity.*-Infinity", re.DOTALL))
    row = page.request.get(f"{page.url}/turns").json()["turns"][0]["row"]
    assert (row["turns_to_solve"], row["word"]) == (math.inf, "Infinity")
    shutil.rmtree(folder)


@pytest.mark.parametrize("line", [b"\0\0\xff", b"[]", b'{"kind":"call"}', b'{"kind":"row"}'])
def test_a_damaged_line_of_any_shape_costs_only_its_session(app, copy, line):
    with (copy / "sessions/off-r0.jsonl").open("r+b") as file:
        rest = file.read()
        file.seek(0)
        file.write(line + b"\n" + rest)
    with app.client() as http:
        for path in ("", "/trial/copy", "/trial/copy/sessions/full-r0", "/trial/copy/sessions/full-r0/turns"):
            assert http.get(f"/studies{path}").status_code == 200, path
        (copy / "registration.json").write_bytes(line)
        assert [http.get(f"/studies{path}").status_code for path in ("", "/trial/main")] == [200, 200]


def test_damage_is_named_and_hides_nothing_else(page, copy):
    (copy / "sessions/off-r0.jsonl").write_text("{\n")
    page.goto("/studies/trial/copy")
    expect(page.locator("#results")).to_contain_text("line 1 of off-r0.jsonl is damaged")
    expect(page.locator("#progress")).to_contain_text("1 damaged")
    (copy / "registration.json").write_text("[]")
    page.goto("/studies")
    expect(page.locator(".notice")).to_contain_text("registration.json is damaged")
    expect(page.locator(".study .meter")).to_have_count(2)
    page.goto("/studies/trial/main/sessions/full-r9")
    expect(page.get_by_role("alert")).to_have_text("The plan of 'trial' assigns no session 'full-r9'.")
    refusals(page, 1)


@pytest.mark.parametrize(
    "path",
    [
        "trial/%2E%2E",
        "trial/main/sessions/%2E%2E%2Fruns/turns",
        "trial/main/sessions/full-r0/attachments/registration.json",
        "trial/main/sessions/full-r0/turns/0",
        "trial/main/sessions/full-r0?beside=full-r0",
        "trial/main/sessions/off-r0/graph?view=Aim graph&turn=1",
        "tri*/main",
    ],
)
def test_only_what_the_store_holds_is_found(app, path):
    assert app.client().get(f"/studies/{path}").status_code == 404


def test_empty_pages_say_what_to_do(page):
    for path, advice in (("/", "Start a chat"), ("/agents", "Create two"), ("/providers", "Start a chat")):
        page.goto(path)
        expect(page.locator("main").get_by_text(advice)).to_be_visible()
    assert page.request.get("/get_past_chats").json()["chats"] == []


def test_workflow_documents(page):
    page.goto("/workflows")
    follow(page, "review-loop")
    document = shipped_templates()["review-loop"]
    expect(page.locator("#workflow h2").first).to_have_text(document.name)
    expect(page.locator("#workflow .drawing .node")).to_have_count(len(document.nodes))

    unbounded = {**document.json, "name": MARKUP, "loops": []}
    upload(page, "Check a document", "mine.json", json.dumps(unbounded).encode())
    expect(page.locator("#workflow")).to_contain_text("E_CYCLE_NO_STOP")
    assert_stays_text(page, "#workflow pre")
    upload(page, "Check a document", "mine.json", b"{")
    expect(page.locator("#workflow")).to_contain_text("E_SCHEMA")
    expect(page.locator("#workflow .drawing")).to_have_count(0)
