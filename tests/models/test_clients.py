"""The direct client and litellm, against a server on loopback."""

import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph._util.structured import find_json
from goalgraph.models.http import Connections, encoded
from support.lab import ASKS_THREE_TIMES
from support.server import Raw, free_port, seeded_reply

BOTH = pytest.mark.parametrize("client", ["actor.client=auto", "actor.client=litellm"])
CANARY = "sk-canary-0123456789"


def test_the_demo_gives_equal_rows_through_both_clients(lab, server):
    sent = []
    for client in ("auto", "litellm"):
        lab.run(*server.overrides, f"actor.client={client}", f"store={client}", study="demo")
        sent.append(sorted(json.dumps(body, sort_keys=True) for body in server.requests))
        assert {"OpenAI" in headers["User-Agent"] for headers in server.headers} == {client == "litellm"}
        server.requests.clear()
        server.headers.clear()
    assert sent[0] == sent[1]
    for flags in ([], ["--turns"]):
        assert lab.export(*flags, "store=auto", study="demo") == lab.export(*flags, "store=litellm", study="demo")
    assert len(lab.export("--turns", "store=auto", study="demo")) == 2 * 6 * 8


@BOTH
def test_a_passing_failure_is_retried_by_one_layer_only(lab, server, client):
    failures = [
        Raw(429, "slow down", {"Retry-After": "0"}),
        Raw(500, "", {"Retry-After": "Sat, 01 Jan 2000 00:00:00 GMT"}),
    ]
    server.respond = lambda body: failures.pop() if failures else seeded_reply(body)
    lab.study(ASKS_THREE_TIMES)
    lab.run(*server.overrides, client, "runner=serial", "runner.retries=2")
    assert len(server.requests) == 14
    assert len(lab.journal("a-r0", "failure")) == 2


@BOTH
@pytest.mark.parametrize("answer", [Raw(500, "oops"), "hang"])
def test_no_reply_is_a_lost_session_after_one_request(lab, server, client, answer):
    server.respond = lambda body: str(threading.Event().wait(3)) if answer == "hang" else answer
    lab.study(ASKS_THREE_TIMES)
    result = lab.run(*server.overrides, client, "replicates=1", "runner.retries=0", "runner.timeout=1", expect=1)
    assert [arm["lost"] for arm in result.json["arms"].values()] == [1, 1]
    assert len(server.requests) == 2


@BOTH
def test_a_bad_key_stops_the_run_at_once_and_is_written_nowhere(lab, server, client, monkeypatch):
    monkeypatch.setenv("MY_PASS", CANARY)
    server.respond = lambda body: Raw(401, {"error": {"message": f"Wrong key {server.headers[-1]['Authorization']}"}})
    lab.study(ASKS_THREE_TIMES)
    result = lab.run(*server.overrides, client, "actor.api_key_env=MY_PASS", "runner=serial", expect=1)
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {CANARY}"]
    assert "Wrong key Bearer [redacted]" in result.err
    assert result.json["arms"]["a"]["lost"] == 0
    stored = "".join(path.read_text() for path in (lab.path / "mlruns").rglob("*") if path.is_file())
    assert CANARY not in stored + result.out + result.err


@BOTH
def test_an_address_where_nothing_listens_stops_the_run_at_once(lab, client):
    lab.study(ASKS_THREE_TIMES)
    address = f"actor.api_base=http://127.0.0.1:{free_port()}/v1"
    assert "cannot connect" in lab.run("actor.model=openai/x", address, client, "runner=serial", expect=1).err
    assert len(lab.journal("a-r0", "failure")) == 1


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.booleans())),
    st.sampled_from(["%s", "Here:\n```json\n%s\n```\nDone {", "%s and so on"]),
)
def test_json_is_found_bare_fenced_or_followed_by_prose(value, frame):
    assert find_json(frame % json.dumps(value)) == value


@pytest.mark.parametrize("text", ["[" * 100_000, "{" * 100_000, '{"a": NaN}', "9" * 5000, ""])
def test_what_is_not_json_is_none(text):
    assert find_json(text) is None


def test_a_wait_is_read_after_a_long_run_of_answers_too(server):
    connections = Connections(server.url, timeout=10)
    server.respond = lambda body: Raw(429, "", {"Retry-After": "7"}) if body else "Hi"
    assert {connections.send("/chat/completions", {}, b"{}").status for _ in range(101)} == {200}
    assert connections.send("/chat/completions", {}, b'{"busy": 1}').headers["retry-after"] == "7"


def test_half_of_a_surrogate_pair_is_not_sent():
    assert json.loads(encoded({"text": "é\ud83d"}).decode()) == {"text": "é?"}
