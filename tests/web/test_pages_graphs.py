"""The Graphs, API and Developer pages, the graph beside a chat, and what all dialogs share, in Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from goalgraph.agent.graph.aim_graph import AimGraph, Ruling
from goalgraph.agent.graph.graphml import from_graphml, to_graphml
from goalgraph.agent.graph.names import START, aim_key
from support.api import LIGHT
from support.app import Served
from support.browser import button, confirm, downloaded, from_menu, refusals, upload, visiting
from support.lab import wait_until
from support.manual import blocks_on
from support.server import free_port

LIBRARY = "/api/saved_graphs"
TOKEN = "a-token-for-this-test"


@pytest.fixture(scope="module")
def _shared_page(browser, _shared_app):
    with visiting(browser, _shared_app.url) as page:
        yield page


@pytest.fixture
def page(_shared_page, served):
    """One for all these tests, since each new one starts a process."""
    page = _shared_page
    page.set_viewport_size({"width": 1280, "height": 800})
    yield page
    page.unroute_all()
    page.evaluate("localStorage.clear()")
    page.goto("/static/logo.svg")  # which polls nothing
    problems, page.problems[:] = [*page.problems], []
    assert problems == []


def graphml_of(*aims, ruled_out=()):
    graph = AimGraph()
    for aim in (*aims, *ruled_out):
        graph.record(START, aim, Ruling("NoGo" if aim in ruled_out else "Go", "judge", 6, ""), 1)
    return to_graphml(graph).encode()


def add(api, name, content):
    return api.http.post(f"{LIBRARY}/upload", files={"file": (f"{name}.graphml", content)}).json()["graph_id"]


def names_in_library(api):
    return [graph["name"] for graph in api.get(LIBRARY)["graphs"]]


def stored(served, graph_id, ending):
    return served.folder / "mlruns" / "app" / "graphs" / f"{graph_id}{ending}"


def open_merge(page, name, *graphs):
    page.goto("/graphs")
    for each in graphs:
        page.get_by_label(f"Select {each}", exact=True).check()
    button(page, f"Merge {len(graphs)} graphs").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Link aims").uncheck()


@contextmanager
def held(page, pattern):
    """The first request like this waits until the block ends. Gives a function that waits for it to be made."""
    routes = []
    page.route(pattern, lambda route: routes.append(route) if not routes else route.continue_())

    def wait():
        while not routes:
            page.evaluate("new Promise(requestAnimationFrame)")

    yield wait
    routes[0].continue_()


def test_saving_and_downloading_give_the_graph_at_the_slider(page, api):
    chat = api.play(8)
    page.goto(f"/?chat={chat['session_id']}")
    sizes = []
    for turn in (8, 3):
        size = len(api.get("/graph_info/Mara", turn=turn)["nodes"])
        page.get_by_role("slider").fill(str(turn))
        expect(page.locator(".count")).to_contain_text(f"{size} nodes")
        with page.expect_download() as download:
            from_menu(page, "Graph actions", "Download as GraphML")
        assert len(from_graphml(download.value.path().read_bytes(), "").network) == size
        button(page, "Save graph").click()
        confirm(page, "Save")
        saved = api.get(LIBRARY)["graphs"][0]
        assert (saved["nodes"], saved["name"].endswith("after turn 3")) == (size, turn == 3)
        sizes.append(size)
    assert sizes[0] > sizes[1]


def test_aims_of_one_name_become_one_node_even_if_an_earlier_merge_kept_them_apart(page, api):
    parts = [add(api, name, graphml_of("Ask twice", name)) for name in ("left", "right")]
    assert api.post(f"{LIBRARY}/merge", graph_ids=parts, name="apart", namespace=True, link_similar=False)["nodes"] == 5
    add(api, "third", graphml_of("ask twice."))
    open_merge(page, "together", "apart", "third")
    confirm(page, "Merge")
    expect(page.locator(".count")).to_have_text("4 nodes, 3 edges")
    merged = from_graphml(downloaded(page, button(page, "Download")).path().read_bytes(), "")
    assert sorted(map(aim_key, merged.network)) == ["ask twice", "left", "right", START]
    assert merged.edge(START, *merged.nodes_of("Ask twice")).visits == 3


def test_loading_into_an_agent_names_the_chat_and_lets_another_be_chosen(page, api):
    preset = api.post("/api/agent_library", agent_name="Heiress", goal="Inherit.")["preset_id"]
    meant = api.post("/create_new_chat", chat_name="Meant", preset_ids=[preset])["session_id"]
    last = api.post("/create_new_chat", chat_name="Opened last")["session_id"]
    page.goto(f"/graphs?graph={add(api, 'gift', graphml_of('Give'))}")
    button(page, "Load into an agent").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("Chat").locator(":checked")).to_contain_text("Opened last")
    dialog.get_by_label("Chat").select_option(meant)
    expect(dialog.get_by_label("Agent")).to_have_text("Heiress")
    confirm(page, "Load")
    expect(page.locator("#toasts")).to_contain_text("Heiress in the chat Meant")
    sizes = [[agent["nodes"] for agent in api.get("/get_agents", chat_id=each)["agents"]] for each in (meant, last)]
    assert sizes == [[2], [1, 1]]


def test_a_damaged_chat_does_not_keep_a_graph_from_the_others(page, api, served):
    sound = api.post("/create_new_chat")["session_id"]
    chats = served.folder / "mlruns" / "app" / "chats"
    damaged = shutil.copytree(chats / sound, chats / "0123456789abcdee")
    (damaged / "steps.jsonl").write_text("{\n")
    page.goto("/graphs")
    page.evaluate("id => localStorage.setItem('chat', id)", damaged.name)
    button(page, "Load into an agent").click()
    expect(page.get_by_role("dialog")).to_contain_text("is damaged")
    refusals(page)
    page.get_by_label("Chat").select_option(sound)
    expect(page.get_by_role("dialog").get_by_label("Agent")).to_contain_text("Mara")
    confirm(page, "Load")
    api.post("/delete_chat", chat_id=damaged.name)
    assert api.get("/get_agents", chat_id=sound)["agents"][0]["nodes"] > 1


@pytest.mark.parametrize("how", ["Cancel", "Escape"])
def test_a_merge_that_is_cancelled_while_under_way_saves_nothing(page, api, served, how):
    content = graphml_of("Wait")
    slow = stored(served, add(api, f"{how} 1", content), ".graphml")
    add(api, f"{how} 2", content)
    open_merge(page, "unwanted", f"{how} 1", f"{how} 2")
    expect(page.locator("#about h2")).to_have_text(f"{how} 2")
    slow.unlink()
    os.mkfifo(slow)
    api.post("/clear_logs")
    button(page.get_by_role("dialog"), "Merge").click()
    with slow.open("wb") as pipe:  # the server is now reading it
        with page.expect_event("requestfailed"):
            button(page, "Cancel").click() if how == "Cancel" else page.keyboard.press("Escape")
        api.get("/logs")  # by which it has heard of the closed connection
        pipe.write(content)
    slow.unlink()
    slow.write_bytes(content)
    wait_until(lambda: "cancelled" in str(api.get("/logs")))
    assert "unwanted" not in names_in_library(api)
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_dialog_offers_no_cancel_once_its_action_cannot_be_taken_back(page, api):
    page.goto(f"/graphs?graph={add(api, 'doomed', graphml_of('Go'))}")
    for leave in (lambda: button(page, "Cancel").click(), lambda: page.keyboard.press("Escape")):
        button(page, "Delete").click()
        leave()
        expect(page.get_by_role("dialog")).to_have_count(0)
    assert "doomed" in names_in_library(api)
    button(page, "Delete").click()
    with held(page, f"**{LIBRARY}/*") as wait:
        button(page.get_by_role("dialog"), "Delete").click()
        wait()
        expect(button(page, "Cancel")).to_be_disabled()
        page.keyboard.press("Escape")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "doomed" not in names_in_library(api)


@pytest.mark.parametrize("ending", [".graphml", ".json"])
def test_a_damaged_graph_says_so_and_can_be_deleted(page, api, served, ending):
    graph_id = add(api, "spoilt", graphml_of("Go"))
    stored(served, graph_id, ending).write_text("<")
    page.goto("/graphs" if ending == ".graphml" else f"/graphs?graph={graph_id}")
    expect(page.get_by_role("alert")).to_contain_text(f"{graph_id}{ending}")
    expect(button(page, "Load into an agent")).to_have_count(0)
    refusals(page, int(ending == ".graphml"))
    button(page, "Delete").click()
    confirm(page, "Delete")
    expect(page.locator(".count")).to_be_visible()
    assert not list(stored(served, graph_id, "").parent.glob(f"{graph_id}*"))


def test_an_unknown_graph_in_the_address_is_not_taken_for_another(page):
    page.goto("/graphs?graph=0123456789abcdef")
    expect(page.get_by_role("alert")).to_contain_text("There is no saved graph “0123456789abcdef”")
    expect(button(page, "Download")).to_have_count(0)
    page.locator("#shelf").get_by_text("Flaky test").click()
    expect(page.locator("#about h2")).to_have_text("Flaky test")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_upload_shows_work_at_once_in_place_of_the_last_failure(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/graphs")
    expect(page.locator("#shelf li").first).to_be_visible()
    upload(page, "Upload GraphML", "broken.graphml", b"<")
    expect(page.get_by_role("alert")).to_contain_text("Cannot read the graph")
    refusals(page)
    with held(page, "**/upload") as wait:
        upload(page, "Upload GraphML", "large.graphml", graphml_of("Go"))
        wait()
        expect(page.get_by_text("Reading large.graphml…")).to_be_in_viewport()
        expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#about h2")).to_have_text("large")
    expect(page.locator(".working")).to_have_count(0)


def test_an_error_toast_goes_at_the_next_attempt(page, api, served):
    graph_id = add(api, "elusive", graphml_of("Go"))
    page.goto(f"/graphs?graph={graph_id}")
    expect(page.locator(".count")).to_contain_text("2 nodes")
    record = stored(served, graph_id, ".json")
    aside = record.rename(record.with_suffix(".aside"))
    button(page, "Download").click()
    expect(page.locator("#toasts")).to_contain_text("There is no saved graph")
    refusals(page)
    aside.rename(record)
    downloaded(page, button(page, "Download"))
    expect(page.locator("#toasts")).to_be_empty()


def test_search_finds_words_in_any_order_and_ids_and_hidden_nodes_and_every_match(page, api):
    many = [f"Try idea {number}" for number in range(120)]
    content = graphml_of("Set evidence standard", "Visit the café", *many, ruled_out=["Bluff loudly"])
    content = content.replace(b'"Visit the caf\xc3\xa9"', b'"outing_010"')
    page.goto(f"/graphs?graph={add(api, 'haystack', content)}")
    box, matches, chosen = page.get_by_role("combobox"), page.get_by_role("option"), page.locator(".details h3")
    page.get_by_label("Hide ruled-out aims").check()
    expect(page.locator(".count")).to_contain_text("123 of 124 nodes")
    wanted = {"STANDARD  set": "Set evidence standard", "outing_010": "Visit the café", "cafe": "Visit the café"}
    for words, text in (wanted | {"bluff": "Bluff loudly"}).items():
        box.fill(words)
        expect(matches).to_have_count(1)
        box.press("Enter")
        expect(chosen).to_have_text(text)
    expect(page.get_by_label("Hide ruled-out aims")).not_to_be_checked()
    box.fill("set nothing")
    expect(page.get_by_role("listbox")).to_have_text("No node has these words.")

    box.fill("idea")
    box.press("ArrowUp")
    box.press("Enter")
    expect(chosen).to_have_text("Try idea 119")
    box.fill("idea")
    page.get_by_role("listbox").evaluate("list => list.scrollTo(0, list.scrollHeight)")
    page.get_by_role("option", name="Try idea 77").click()
    expect(chosen).to_have_text("Try idea 77")


def test_the_routes_are_filtered_by_words_in_any_order(page):
    page.goto("/docs")
    expect(page.locator("summary").first).to_be_visible()
    page.get_by_label("Filter the routes").fill("GRAPH delete copies")
    expect(page.locator("summary > code")).to_have_text([f"{LIBRARY}/{{graph_id}}"])


def test_the_developer_page_keeps_to_the_chat_that_it_names(page, api):
    first, second = (api.post("/create_new_chat", chat_name=name)["session_id"] for name in ("Watched", "Other"))
    page.goto(f"/developer?chat={second}")
    page.get_by_label("Chat").select_option(first)
    expect(page.locator("#state")).to_contain_text(first)
    page.evaluate("id => localStorage.setItem('chat', id)", second)  # as another tab does
    api.post("/rename_chat", chat_id=first, chat_name="Still watched")
    page.get_by_label("Refresh").select_option("1")
    expect(page.locator("#state")).to_contain_text("Still watched")
    page.goto("/developer?chat=0123456789abcdef")
    expect(page.locator("#state")).to_contain_text("There is no chat “0123456789abcdef”")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """An app that may be restarted, on the scripted model though conf/ names a server. It asks for a token."""
    folder, port = tmp_path_factory.mktemp("own"), str(free_port())
    (folder / "conf").mkdir()
    (folder / "conf" / "config.yaml").write_text(f"actor: {{model: openai/x, api_base: 'http://127.0.0.1:{port}/v1'}}")

    class Own:
        def start(self):
            self.app = Served(folder, "--port", port, "model=scripted", LIGHT, env={"GOALGRAPH_TOKEN": TOKEN})

    own = Own()
    own.start()
    yield own
    own.app.kill()


@pytest.fixture
def own_page(browser, own):
    with visiting(browser, own.app.url) as page:
        page.goto(f"/?token={TOKEN}")
        yield page


def typed(script, folder):
    """What a shell prints for these lines. The settings in .curlrc only make any refusal fail the script."""
    (folder / ".curlrc").write_text("fail-with-body\nno-progress-meter\n")
    env = {"PATH": os.environ["PATH"], "CURL_HOME": str(folder), "GOALGRAPH_TOKEN": TOKEN}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, (script, done.stdout[-400:], done.stderr)
    return done.stdout


def test_every_curl_line_works_as_printed(own_page, tmp_path):
    own_page.goto("/docs")
    expect(own_page.locator("summary").first).to_be_visible()
    scripts = own_page.locator(".operation pre").all_text_contents()
    assert len(scripts) == sum(map(len, own_page.request.get("/openapi.json").json()["paths"].values()))
    printed = [typed(script, tmp_path) for script in scripts]
    assert any('"text":"What is 2+2?"' in each for each in printed)
    for script in scripts:  # none leans on those before it
        (tmp_path / "jar").unlink(missing_ok=True)
        typed(script, tmp_path)


def test_the_manuals_curl_lines_work_as_printed(served, tmp_path):
    [script] = (block.text for block in blocks_on("http-api.md") if "curl " in block.text)
    assert '"text":"What is 2+2?"' in typed(script.replace("http://127.0.0.1:5000", served.url), tmp_path)


def test_the_developer_page_goes_on_refreshing_after_the_server_restarts(own_page, own):
    own_page.goto("/developer")
    with own_page.expect_response("**/logs"):
        own_page.get_by_label("Refresh").select_option("1")
    expect(own_page.locator("#state")).not_to_be_empty()
    own.app.kill()
    expect(own_page.get_by_role("alert")).to_contain_text("does not answer")
    own.start()
    own_page.request.get("/load_chat/since-the-restart")
    expect(own_page.locator("#log")).to_contain_text("since-the-restart")
    expect(own_page.get_by_role("alert")).to_have_count(0)
    own_page.problems[:] = [each for each in own_page.problems if "net::ERR_" not in each]
