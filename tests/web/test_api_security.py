"""What the app refuses. Every request here goes to an app and a model server that the test started."""

import http.client
import json
from urllib.parse import urlsplit

import pytest
from fastapi import FastAPI, WebSocket
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from goalgraph.web.access import Access, access_for
from goalgraph.web.guard import Guard
from support.api import JSON
from support.app import Served
from support.server import Raw, free_port

KEY = "sk-test-0123456789abcdef"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "localhost@other.example"},
        {"Host": "192.0.2.1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Origin": "http://["},
        {"Referer": "http://other.example/page"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_foreign_hosts_and_other_sites_are_refused_on_get_as_on_post(api, served, headers):
    api.post("/submit", max_turns=1)
    assert api.http.get("/generate", headers=headers).status_code == 403
    assert api.http.post("/reset", headers=headers).status_code == 403
    assert not served.models.requests


def test_the_apps_own_pages_and_a_link_to_it_are_let_in(api, served):
    own = {"Origin": served.url, "Sec-Fetch-Site": "same-origin"}
    assert api.http.post("/reset", headers=own).is_success
    assert api.http.get("/logs", headers={"Host": "LOCALHOST:5000"}).is_success
    assert api.http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).is_success
    assert api.http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}).status_code == 403


def test_a_websocket_is_guarded_like_the_rest():
    app = FastAPI()

    @app.websocket("/live")
    async def live(socket: WebSocket):
        await socket.accept()
        await socket.send_text("in")

    client = TestClient(Guard(app, Access()))
    with client.websocket_connect("ws://127.0.0.1/live", headers={"Origin": "http://127.0.0.1"}) as socket:
        assert socket.receive_text() == "in"
    for address, headers in (("127.0.0.1", {"Origin": "http://other.example"}), ("other.example", {})):
        with pytest.raises(WebSocketDisconnect), client.websocket_connect(f"ws://{address}/live", headers=headers):
            pass


def test_every_response_has_a_strict_policy(api):
    for path in ("/", "/check_session", "/nowhere"):
        headers = api.http.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["x-content-type-options"] == "nosniff"


def test_an_app_that_other_machines_may_reach_needs_its_token(tmp_path):
    with Served(tmp_path, "--allow-host", "lab.example", "model=scripted") as app, app.client() as browser:
        token = app.first_line.strip().partition("?token=")[2]
        for path in ("/", "/logs", "/static/logo.svg", "/?token=wrong", "/?token=é", f"/logs?token={token}"):
            assert browser.get(path).status_code == 401
        bearer = {"Authorization": f"Bearer {token}"}
        assert browser.get("/logs", headers=bearer | {"Host": "lab.example"}).is_success
        assert browser.get("/logs", headers=bearer | {"Host": "other.example"}).status_code == 403
        entered = browser.get(f"/?token={token}")
        assert (entered.headers["location"], "HttpOnly" in entered.headers["set-cookie"]) == ("/", True)
        assert token not in browser.get("/logs").raise_for_status().text


@pytest.mark.parametrize(
    ("host", "given", "has_token"), [("127.0.0.1", None, False), ("0.0.0.0", None, True), ("localhost", "t" * 16, True)]
)
def test_any_address_but_loopback_gets_a_token(host, given, has_token):
    access = access_for(host, [], given)
    assert (access.token is not None, access.token == given or given is None) == (has_token, True)


def test_ids_never_become_paths(api, served):
    chat_id = api.get("/get_session_id")["session_id"]
    for wrong in (f"../chats/{chat_id}", f"{chat_id}/.", f"{served.folder}/mlruns/app/chats/{chat_id}", "\0"):
        api.get("/check_session", 404, chat_id=wrong)
        api.post("/delete_chat", 404, chat_id=wrong)
    api.post("/add_agent", 404, preset_id=f"../chats/{chat_id}/chat")
    saved = api.post("/save_graph", agent_id="Mara", name="../../escaped")["graph_id"]
    api.post("/import_graph", 404, agent_id="Tom", graph_id=f"../graphs/{saved}")
    assert not list(served.folder.rglob("escaped*"))


@pytest.mark.parametrize(
    "given",
    [
        {"donor_graph": "FILE"},
        {"task_data": "FILE"},
        {"task_targets": "FILE"},
        {"task": "FILE"},
        {"task": "os:system"},
        {"task": "textworld", "keeper_rule": "FILE"},
        {"observation_memory": "FILE"},
        {"subject": {"_target_": "os.system"}},
        {"provider": "gguf", "model": "FILE"},
        {"provider": "local", "model": "FILE"},
        {"model": "local/someone/some-model"},
        {"judge_provider": "local", "judge_model": "FILE"},
        {"provider": "huggingface", "model": "SERVER"},
        {"provider": "gemini", "model": "a/../b"},
        {"provider": "ollama", "model": "llama3"},
        {"api_base": "SERVER"},
        {"judge_api_base": "SERVER"},
        {"actor": {"api_base": "SERVER"}},
        {"api_key_env": "HOME"},
        {"fallbacks": [{"model": "openai/x", "api_base": "SERVER"}]},
        {"api_key": "sk-from-the-browser"},
    ],
    ids=str,
)
def test_no_request_names_a_file_code_an_address_or_a_key(api, served, tmp_path, given):
    (tmp_path / "own.py").write_text("")
    given = json.loads(json.dumps(given).replace("FILE", str(tmp_path / "own.py")).replace("SERVER", served.models.url))
    before = api.get("/api/state")
    for path, rest in (("/update_llm_settings", {}), ("/save_agent_settings", {"agent_id": "Tom"})):
        assert "sk-from" not in api.refusal(path, **given, **rest)
    assert api.get("/api/state") == before


def test_a_key_reaches_its_server_and_never_the_browser_or_the_store(api, served):
    api.play(1)
    assert served.models.headers[-1]["Authorization"] == f"Bearer {KEY}"
    served.models.respond = lambda body: Raw(401, {"error": {"message": f"Wrong key: {KEY}"}})
    api.post("/submit")
    paths = ("/generate", "/logs", "/api/state", "/get_llm_providers", "/export_study", "/export_run_data")
    shown = [api.http.get(path).text for path in paths] + [api.http.post("/test_llm_configuration").text]
    assert "Wrong key" in shown[0]
    stored = [path.read_text(encoding="utf-8") for path in served.folder.rglob("*.json*")]
    assert KEY not in "".join(shown + stored)


@pytest.mark.parametrize(("path", "limit"), [("/submit", 1), ("/api/saved_graphs/upload", 16)])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_its_limit_is_refused_before_it_has_ended(served, path, limit, chunked):
    connection, size = http.client.HTTPConnection(urlsplit(served.url).netloc, timeout=60), limit * 10**6 + 1
    connection.putrequest("POST", path)
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    connection.putheader(*(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", str(size))))
    connection.endheaders()
    if chunked:
        start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        connection.send(b"%x\r\n%s\r\n" % (size, start.ljust(size)))
    response = connection.getresponse()
    assert (response.status, f"{limit} MB" in response.read().decode()) == (413, True)
    connection.close()


@pytest.mark.parametrize("body", [b"[1]", b"{", b"\xff", b"[" * 100_000])
def test_a_body_that_is_no_table_is_refused_in_words(api, body):
    response = api.http.post("/submit", content=body, headers=JSON)
    assert (response.status_code, "body" in response.json()["error"]) == (400, True)


def test_a_value_is_refused_however_deeply_it_is_nested(api):
    for depth in range(900, 1000, 3):  # around Python's limit, where one step may fail that the one before passed
        body = f'{{"scene": {"[" * depth}{"]" * depth}}}'
        assert api.http.post("/update_user_settings", content=body, headers=JSON).status_code == 400


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (("store=STORE",), "Another app is using"),
        (("--port", "PORT"), "Cannot listen"),
        (("contxt_window=3",), "Did you mean 'context_window'?"),
        (("task=constrains",), "Did you mean 'constraints'?"),
        (("donor_graph=a.graphml",), "Upload the graph"),
        (("runner.max_calls=1",), "To cap each chat, give runner.max_cost"),
    ],
)
def test_the_command_says_why_it_cannot_start(lab, served, words, expected):
    real = {"store=STORE": f"store={served.folder / 'mlruns'}", "PORT": str(urlsplit(served.url).port)}
    result = lab.command("serve", "--port", str(free_port()), *(real.get(word, word) for word in words))
    assert (result.status, expected in result.err) == (2, True)


def test_the_command_says_that_the_caps_in_conf_do_not_hold_for_it(lab):
    lab.write("conf/config.yaml", "runner:\n  max_calls: 5\n")
    with Served(lab.path) as app, app.client() as http:
        assert http.get("/logs").is_success
        assert "A chat's cap is on cost" in app.kill()
