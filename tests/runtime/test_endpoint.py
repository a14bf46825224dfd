"""An agent's calls through an endpoint are its session's: routed, capped, paid once, never scored on a failure."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import anthropic
import httpx
import openai
import pytest

from goalgraph.models.calls import CallError
from goalgraph.runtime.endpoint import handler
from support.endpoints import HELLO, played, post
from support.lab import wait_until
from support.server import Raw

CHAT = "/chat/completions"
SCRIPTED = {"model": "scripted/random"}
AGENT = """
import ssl, time, openai
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # with no certificates to load

def asker(model):
    client = openai.OpenAI(
        base_url=model.base_url, api_key=model.api_key, http_client=openai.DefaultHttpxClient(verify=TLS)
    )

    def ask(text, **more):
        said = [{"role": "user", "content": text}]
        return client.chat.completions.create(model=model.name, messages=said, **more).choices[0].message.content

    return ask
"""
SWALLOWS = f"""{AGENT}
def play(session):
    with session.endpoint() as model:
        ask = asker(model)
        for turn in range(3):
            try:
                answer = ask(str(turn))
            except Exception as error:
                answer = repr(error)
                print("The agent saw", answer, model.env)
    return {{"answer": answer}}

study = Study(subject=play, arms={{"a": {{}}}})
"""
NEVER_ENDS = f"""{AGENT}
def agent(session):
    asked = 0
    with session.endpoint() as model:
        ask = asker(model)
        while True:
            try:
                ask("More")
                asked += 1
            except openai.APIError:
                if not session.config.swallows:
                    raise
    return {{"asked": asked}}

play = lambda session: session.in_parallel({{"only": agent}})["only"]
study = Study(subject=play, base={{"swallows": False}}, arms={{"a": {{}}}})
"""


@pytest.fixture
def actor(server):
    return {"model": "openai/x", "api_base": server.url}


def client_of(model, **options):
    return openai.OpenAI(base_url=model.base_url, api_key=model.api_key, **options).chat.completions


def test_requests_are_routed_by_name(tmp_path):
    names = ["user", "openai/user", "scripted/echo", "echo", "gpt-4o", "actor"]

    def agent(model):
        for name in names:
            post(model, CHAT, {"model": name, "messages": HELLO}).raise_for_status()

    _, calls = played(tmp_path, agent, actor=SCRIPTED, user={"model": "scripted/echo"})
    assert [call["name"] for call in calls] == names
    assert [call["asked"]["role"] for call in calls] == ["user"] * 4 + ["actor"] * 2


def test_the_studys_parameters_win_but_not_one_that_is_only_auto(lab):
    lab.study(f"""{AGENT}
def play(session):
    with session.endpoint() as model:
        asker(model)("Hello", temperature=0, max_tokens=5000)

study = Study(subject=play, arms={{"auto": {{}}, "set": {{"actor.temperature": 0.7}}}})
""")
    lab.command("run", "trial")
    asked = {row["arm"]: lab.journal(row["session_id"], "call")[0]["asked"]["parameters"] for row in lab.export()}
    assert asked == {"auto": {"max_tokens": 5000, "temperature": 0}, "set": {"max_tokens": 5000}}


def test_a_parameter_that_the_model_refuses_is_left_out_and_told(lab, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    lab.study(SWALLOWS.replace("str(turn)", "str(turn), temperature=0.2, max_tokens=99"))
    result = lab.run("actor.model=openai/gpt-5-mini")
    assert result.err.count("The agent's temperature is left out of its calls as actor") == 1
    assert [(body.get("temperature"), body["max_completion_tokens"]) for body in server.requests] == [(None, 99)] * 3
    [row] = lab.export()
    assert (row["turns"], lab.journal(row["session_id"], "call")[0]["dropped"]) == ("3", ["temperature"])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (CHAT, []),
        (CHAT, {"messages": []}),
        (CHAT, {"messages": ["Hello"]}),
        (CHAT, {"messages": [{"role": "user", "content": 3}]}),
        (CHAT, {"messages": HELLO, "temperature": "hot"}),
        (CHAT, {"messages": HELLO, "n": "two"}),
        (CHAT, {"messages": HELLO, "stream": True, "stream_options": 3}),
        (CHAT, {"messages": HELLO, "response_format": {"type": "json_schema", "json_schema": {"schema": {"type": 3}}}}),
        ("/messages", {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}),
        ("/responses", {"input": "Hello", "previous_response_id": "another_sessions"}),
        ("/responses", {"input": "Hello", "background": True}),
    ],
)
def test_a_malformed_request_is_the_agents_error_and_costs_nothing(tmp_path, server, actor, path, body):
    def agent(model):
        return post(model, path, body).status_code, post(model, CHAT, {"messages": HELLO}).status_code

    assert played(tmp_path, agent, actor=actor)[0] == (400, 200)
    assert len(server.requests) == 1


def test_a_request_has_a_limit_and_may_come_in_chunks_at_a_socket(tmp_path, monkeypatch):
    monkeypatch.setattr(handler, "MAX_BYTES", 1000)

    def agent(model):
        with httpx.Client(transport=httpx.HTTPTransport(uds=str(model.socket), verify=False)) as client:
            for words in (1000, 1):
                data = json.dumps({"messages": HELLO * words}).encode()
                pieces, key = iter([data[:9], data[9:]]), {"x-api-key": model.api_key}
                yield client.post(f"http://localhost/v1{CHAT}", content=pieces, headers=key).status_code

    with TemporaryDirectory() as folder:  # a socket's path must be short
        statuses, calls = played(tmp_path, lambda model: [*agent(model)], Path(folder, "s"), actor=SCRIPTED)
        assert (statuses, len(calls), list(Path(folder).iterdir())) == ([413, 200], 1, [])


def test_a_token_works_for_its_own_session_alone_and_nothing_is_left_behind(tmp_path):
    (tmp_path / "other").mkdir()

    def first(own):
        def second(other):
            idle = client_of(other)
            idle.create(model="x", messages=HELLO)
            return other, idle, post(other, CHAT, {"messages": HELLO}, **{"x-api-key": own.api_key}).status_code

        return played(tmp_path / "other", second, actor=SCRIPTED)

    ((other, _, status), its_calls), calls = played(tmp_path, first, actor=SCRIPTED)
    assert (status, len(its_calls), calls) == (401, 1, [])
    assert other.base_url.startswith("http://127.0.0.1:")
    with pytest.raises(httpx.ConnectError):
        post(other, CHAT, {"messages": HELLO})
    assert "goalgraph-endpoint" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("status", [500, 400])
def test_a_failure_that_the_agent_swallows_loses_the_session_and_shows_no_key(lab, server, monkeypatch, status):
    monkeypatch.setenv("MY_KEY", canary := "sk-canary-0123456789")
    server.respond = lambda body: Raw(status, f"No, {canary}") if body["messages"][0]["content"] == "1" else "Yes"
    lab.study(SWALLOWS)
    result = lab.command("run", "trial", *server.overrides, "actor.api_key_env=MY_KEY", "runner.retries=0")
    [row] = lab.export()
    assert (row["finished"].lower(), row.get("answer", "")) == ("false", "")
    assert f"HTTP {status}" in row["lost_reason"]
    asked = [body["messages"][0]["content"] for body in server.requests]
    assert (asked.count("0"), asked.count("1"), asked.count("2")) == (1, len(lab.journal(row["session_id"], "lost")), 0)
    assert server.headers[0]["Authorization"] == f"Bearer {canary}"
    assert "The agent saw PermissionDeniedError" in result.out + result.err
    assert canary not in result.out + result.err
    assert not [path for path in lab.path.rglob("*") if path.is_file() and canary.encode() in path.read_bytes()]


def test_a_cap_pauses_the_session(lab, server):
    lab.study(SWALLOWS)
    priced = [*server.overrides, "actor.input_price=0", "actor.output_price=100000", "actor.max_tokens=7"]
    lab.run(*priced, "runner.max_cost=1", expect=1)
    assert len(server.requests) == 2
    lab.run(*priced, "runner.max_cost=5")
    assert (len(server.requests), "Error" in lab.export()[0]["answer"]) == (3, False)


@pytest.mark.parametrize(("swallows", "asked"), [(False, "4"), (True, None)])
def test_a_limit_ends_an_agent_that_loops(lab, server, swallows, asked):
    lab.study(NEVER_ENDS.replace("except openai.APIError", "except openai.PermissionDeniedError"))
    lab.run(*server.overrides, "limits.calls=4", f"swallows={swallows}")
    [row] = lab.export()
    assert (row.get("asked") or None, row["limit"], len(server.requests)) == (asked, "calls", 4)
    wait_until(lambda: "goalgraph-endpoint" not in [thread.name for thread in threading.enumerate()], 5)


@pytest.mark.parametrize("compacts", [True, False])
def test_an_agent_may_shorten_a_prompt_that_is_too_long_but_not_just_give_up(tmp_path, server, actor, compacts):
    server.respond = lambda body: Raw(400, "context_length_exceeded") if len(body["messages"]) > 1 else "Yes"

    def agent(model):
        with pytest.raises(openai.BadRequestError) as refusal:
            client_of(model).create(model="x", messages=HELLO * 2)
        if compacts:
            client_of(model).create(model="x", messages=HELLO)
        return refusal.value.code

    if compacts:
        assert played(tmp_path, agent, actor=actor)[0] == "context_length_exceeded"
    else:
        with pytest.raises(CallError, match="context_length_exceeded"):
            played(tmp_path, agent, actor=actor)


def test_a_filtered_prompt_is_not_the_agents_to_handle(tmp_path, server, actor):
    server.respond = lambda body: Raw(400, "content filtering policy") if len(body["messages"]) > 1 else "Yes"
    with pytest.raises(CallError, match="content filtering"):
        played(tmp_path, lambda model: [post(model, CHAT, {"messages": HELLO * n}) for n in (2, 1)], actor=actor)
    assert len(server.requests) == 1


def test_a_fallback_of_another_format_answers_in_the_agents(tmp_path, server, actor):
    server.respond = lambda body: Raw(503, "Down") if body["model"] == "down" else "Yes"
    first = actor | {"model": "anthropic/down", "fallbacks": [actor], "strict_provider": False}
    body = {"messages": HELLO, "max_tokens": 9}
    answer, [call] = played(tmp_path, lambda model: post(model, "/messages", body).json(), actor=first)
    assert (answer["content"], call["reply"]["fallback"]) == ([{"type": "text", "text": "Yes"}], "openai/x")
    assert (server.paths, server.requests[1]["max_tokens"]) == (["/v1/messages", f"/v1{CHAT}"], 9)


def held_until(server, is_due):
    """The model answers on an event, since a fixed delay can end just as a client gives up."""

    def respond(body):
        number = len(server.requests)
        wait_until(is_due)
        return f"Reply {number}"

    server.respond = respond


@pytest.mark.parametrize("retries", ["openai", "anthropic", "own"])
def test_a_retry_after_a_time_out_is_not_paid_for(tmp_path, server, actor, retries):
    tries = []
    held_until(server, lambda: len(tries) == 2)

    def only_the_first_is_hasty(request):
        wait_until(lambda: server.requests or not tries)
        request.extensions["timeout"] |= {"read": 60 if tries else 0.2}
        tries.append(request)

    def agent(model):
        sdk = anthropic if retries == "anthropic" else openai
        http = sdk.DefaultHttpxClient(verify=False, event_hooks={"request": [only_the_first_is_hasty]})
        given = {"base_url": model.base_url, "api_key": model.api_key, "http_client": http}
        if retries == "anthropic":
            return anthropic.Anthropic(**given).messages.create(model="x", messages=HELLO, max_tokens=9).content[0].text
        client = openai.OpenAI(**given, max_retries=int(retries == "openai")).chat.completions
        if retries == "own":
            with pytest.raises(openai.APITimeoutError):
                client.create(model="x", messages=HELLO)
        return client.create(model="x", messages=HELLO).choices[0].message.content

    assert (played(tmp_path, agent, actor=actor)[0], len(server.requests), len(tries)) == ("Reply 1", 1, 2)


def test_equal_requests_are_each_a_call_unless_one_says_that_it_is_a_retry(tmp_path, server, actor):
    held_until(server, lambda: len(server.requests) >= 2)

    def agent(model):
        def ask(retries):
            return post(model, CHAT, {"messages": HELLO}, **{"x-stainless-retry-count": retries}).raise_for_status()

        with ThreadPoolExecutor() as pool:
            list(pool.map(ask, "00"))
        return ask("0").json() == ask("1").json()

    assert (played(tmp_path, agent, actor=actor)[0], len(server.requests)) == (True, 3)


def test_a_time_out_that_the_agent_swallows_loses_the_session_and_keeps_the_reply(tmp_path, server, actor):
    gave_up = []
    held_until(server, lambda: gave_up and time.monotonic() > gave_up[0] + 0.3)

    def agent(model):
        with suppress(openai.APITimeoutError):
            client = client_of(model, timeout=60 if gave_up else 0.2, max_retries=0)
            return client.create(model="x", messages=HELLO).choices[0]
        wait_until(lambda: server.requests)
        gave_up.append(time.monotonic())
        return None

    with pytest.raises(CallError, match="timed out"):
        played(tmp_path, agent, actor=actor)
    assert (played(tmp_path, agent, actor=actor)[0].message.content, len(server.requests)) == ("Reply 1", 1)


SHARES_A_CLIENT = """
import asyncio, anthropic, httpx, openai
HTTP = httpx.AsyncClient(verify=False)
OWN = {"http_client": anthropic.DefaultAsyncHttpxClient(verify=False)}

async def play(session):
    with session.endpoint() as model:
        address = {"base_url": model.base_url, "api_key": model.api_key, "http_client": HTTP, "max_retries": 0}
        usual = {"model": model.name, "messages": [{"role": "user", "content": str(session.replicate)}]}
        chunks = await openai.AsyncOpenAI(**address).chat.completions.create(**usual, stream=True)
        said = "".join([each.choices[0].delta.content or "" async for each in chunks])
        await openai.AsyncOpenAI(**address).chat.completions.create(**usual)
        api = anthropic.AsyncAnthropic(**address | OWN).messages
        others = await asyncio.gather(*(api.create(**usual, max_tokens=9) for _ in range(2)))
    return {"said": said + "".join(each.content[0].text for each in others)}

study = Study(subject=play, base={"actor.model": "scripted/echo"}, arms={"a": {}}, replicates=6)
"""


def test_sessions_with_their_own_event_loops_may_share_one_async_client(lab):
    lab.study(SHARES_A_CLIENT)
    lab.run("runner=serial")  # an async pool is not safe among threads, whatever its server does
    assert {row["said"] for row in lab.export()} == {str(replicate) * 3 for replicate in range(6)}


BY_HAND = """
import json, urllib.request

def play(session):
    with session.endpoint() as model:
        body = json.dumps({"messages": [{"role": "user", "content": "Hello"}]}).encode()
        request = urllib.request.Request(f"{model.base_url}/messages", body, {"x-api-key": model.api_key})
        return {"said": json.load(urllib.request.urlopen(request))["content"][0]["text"]}

study = Study(subject=play, base={"actor.model": "scripted/echo"}, arms={"a": {}}, replicates=2)
"""


def test_a_worker_process_has_endpoints_too(lab):
    lab.study(BY_HAND)
    assert "nothing was found wrong" in lab.command("plan", "trial").out
    lab.run("runner.backend=processes", "runner.concurrency=2")
    assert [(row["said"], row["llm_calls"]) for row in lab.export()] == [("Hello", "1")] * 2


def test_a_rehearsal_reaches_the_endpoint_and_nothing_else(lab, server):
    lab.study(SWALLOWS)
    rehearsal = lab.spawn("plan", "trial", *server.overrides)  # where the SDK has yet to look at its platform
    assert "nothing was found wrong" in "".join(rehearsal.communicate())
    lab.study(SHARES_A_CLIENT, "awaits")
    assert "tried to" not in lab.command("plan", "awaits").out
    lab.study(SWALLOWS.replace("model.base_url", repr(server.url)), "strays")
    assert "tried to open a connection" in lab.command("plan", "strays").out
    lab.study(NEVER_ENDS, "loops")
    assert "had not ended after 50 calls" in lab.command("plan", "loops").out
    assert not server.requests


def test_a_killed_run_of_an_agent_that_tells_the_time_is_finished_by_the_same_command(lab, server):
    lab.study(f"""{AGENT}
def play(session):
    with session.endpoint() as model:
        ask = asker(model)
        for text in ("first", time.time(), time.time()):
            answer = ask(f"{{session.replicate}} {{text}}")
    return {{"answer": answer}}

study = Study(subject=play, arms={{"a": {{}}}}, replicates=50)
""")
    killed = threading.Event()
    server.respond = lambda body: "Yes" if len(server.requests) < 75 or killed.wait() else "No"
    command = (*server.overrides, "runner.concurrency=4")
    with lab.spawn("run", "trial", *command) as run:
        wait_until(lambda: len(server.requests) >= 78)
        run.kill()
    killed.set()
    finished = {row["replicate"] for row in lab.export() if row["finished"].lower() == "true"}
    before = len(server.requests)
    lab.run(*command)
    later = {body["messages"][0]["content"].split()[0] for body in server.requests[before:]}
    assert 20 <= len(finished) < 26
    assert later == set(map(str, range(50))) - finished
    assert [row["answer"] for row in lab.export()] == ["Yes"] * 50
