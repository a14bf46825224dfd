"""Named providers, each against a stand-in that speaks its own wire format; their parameters; and fall-backs."""

import json
import time

import pytest

from goalgraph._util.structured import split_reasoning
from support.lab import CONVERSES
from support.providers.calls import Model
from support.server import ModelServer, Raw, completion, seeded_reply

KEY = "sk-test-0123456789"
ONCE = ["replicates=1", "turns=1"]
SAMPLING = ["actor.temperature=0.3", "actor.max_tokens=77"]


def anthropic(text):
    content, usage = [{"type": "text", "text": text}], {"input_tokens": 11, "output_tokens": 7}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5-20250929"}
    return Raw(200, {**message, "stop_reason": "end_turn", "content": content, "usage": usage})


def subscription(text):
    """The Responses API, streamed, as the ChatGPT subscription always answers."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"id": "m", "type": "message", "role": "assistant", "status": "completed", "content": content}
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    response = {"id": "r", "object": "response", "created_at": 1, "model": "gpt-5.4", "status": "completed"}
    place = {"item_id": "m", "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.output_text.delta", **place, "delta": text},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "output": [item], "usage": usage}},
    ]
    return Raw(200, "".join(f"data: {json.dumps(each)}\n\n" for each in events), {"Content-Type": "text/event-stream"})


def log_in(lab, server, monkeypatch):
    lab.write("login/auth.json", json.dumps({"access_token": KEY, "account_id": "a", "expires_at": time.time() + 9999}))
    monkeypatch.setenv("CHATGPT_API_BASE", server.url)


def answer_and_tokens(lab):
    row = lab.export("--turns")[0]
    return row["provider"], row["answer"], row["input_tokens"], row["output_tokens"]


def test_the_chatgpt_subscription_needs_a_login_and_says_what_it_changes(lab, server, monkeypatch):
    server.respond = lambda body: subscription("Hi")
    lab.study(CONVERSES)
    words = ["actor.model=chatgpt/gpt-5.4", *ONCE]
    assert "does not take temperature=0.7" in lab.run(*words, "actor.temperature=0.7", expect=2).err
    assert "needs a ChatGPT login" in lab.run(*words, expect=2).err
    log_in(lab, server, monkeypatch)
    assert "system prompt before yours" in lab.run(*words).err
    assert answer_and_tokens(lab) == ("chatgpt", "Hi", "11", "7")
    assert lab.export()[0]["cost"] == ""
    assert (server.paths[0], server.headers[0]["Authorization"]) == ("/v1/responses", f"Bearer {KEY}")
    assert (
        server.requests[0]["instructions"].startswith("You are Codex") and "max_output_tokens" not in server.requests[0]
    )


def test_a_provider_that_only_litellm_knows_gets_its_parameters_and_its_key(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    sampling = {"temperature": 0.3, "max_tokens": 77, "top_p": 0.9, "seed": 5}
    assert Model("huggingface/org/model", api_base=server.url, api_key_env="MY_KEY", **sampling).ask().text
    assert server.requests[0].items() >= sampling.items() and KEY in str(server.headers[0])


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_every_parameter_reaches_a_server_of_ones_own(lab, server, client):
    lab.study(CONVERSES)
    more = ["actor.top_p=0.9", "actor.top_k=40", "actor.repetition_penalty=1.1", "actor.seed=5"]
    lab.run(*server.overrides, f"actor.client={client}", *SAMPLING, *more)
    sent = {name: value for name, value in server.requests[0].items() if name not in ("model", "messages")}
    penalties = {"repetition_penalty": 1.1, "repeat_penalty": 1.1}
    assert sent == {"temperature": 0.3, "max_tokens": 77, "top_p": 0.9, "top_k": 40, "seed": 5, **penalties}


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        ("anthropic/claude-sonnet-4-5", "seed=5"),
        ("anthropic/claude-sonnet-4-5", "repetition_penalty=1.1"),
        ("huggingface/org/model", "top_k=4"),
        ("openai/x", "use_gpu=on"),
    ],
)
def test_a_parameter_that_would_be_dropped_is_refused_before_any_spend(lab, server, model, parameter):
    lab.study(CONVERSES)
    result = lab.run(f"actor.model={model}", f"actor.api_base={server.url}", f"actor.{parameter}", expect=2)
    assert parameter.partition("=")[0] in result.err.splitlines()[-1]
    assert not server.requests


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_an_error_that_cannot_pass_stops_the_run_with_one_message(lab, server, client):
    server.respond = lambda body: Raw(404, {"error": {"message": "no such model"}})
    lab.study(CONVERSES)
    result = lab.run(*server.overrides, f"actor.client={client}", "replicates=20", "runner.concurrency=2", expect=1)
    assert result.err.count("Check the model's name") == 1 and "Lost" not in result.err
    assert len(server.requests) <= 2
    assert ("/chat/completions (an api_base" in result.err) == (client == "auto")


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        ("Hmm.\n</think>\nFour.", "Four."),
        ("Four. It ends with </think> tags.", None),
        ("Use <think>x</think> so.", None),
    ],
)
def test_reasoning_needs_no_opening_tag_but_a_tag_that_is_spoken_of_cuts_nothing(content, answer):
    assert split_reasoning(content)[1] == (answer or content)


def test_odd_replies_are_data_and_each_kind_is_counted(lab, server):
    replies = [
        completion("", usage=None),
        completion("cut", "length"),
        completion('```json\n{"n": 3}\n```'),
        completion('<think>Say {"n": 1}?</think>{"n": 2}'),
    ]
    server.respond = lambda body: replies[int(body["messages"][0]["content"])]
    lab.study("""
        def play(session):
            for turn in range(4):
                reply = session.ask("actor", [{"role": "user", "content": str(turn)}], schema={"type": "object"})
                session.record(text=reply.text, reasoning=reply.reasoning, n=(reply.data or {}).get("n"))

        study = Study(subject=play, arms={"a": {}})
    """)
    lab.run(*server.overrides)
    assert [(row["text"], row["reasoning"], row["n"]) for row in lab.export("--turns")] == [
        ("", "", ""),
        ("cut", "", ""),
        ('```json\n{"n": 3}\n```', "", "3"),
        ('{"n": 2}', 'Say {"n": 1}?', "2"),
    ]
    report = (lab.folder() / "report.md").read_text()
    assert "| empty | cut off | refused | filtered | fenced | with reasoning | failed attempts |" in report
    assert "| unknown | 1 | 1 | 0 | 0 | 1 | 1 | 0 |" in report


@pytest.fixture
def spare(monkeypatch):
    monkeypatch.setenv("SPARE_KEY", KEY)
    spare = ModelServer()
    spare.respond = lambda body: anthropic("Spare")
    yield spare
    spare.close()


def test_fall_backs_apply_only_when_asked_for_and_each_row_names_who_answered(lab, server, spare):
    failing = Raw(400, "too long")
    server.respond = lambda body: failing if body["messages"][0]["content"].startswith("1") else seeded_reply(body)
    lab.study(CONVERSES)
    fallbacks = json.dumps(
        [{"model": "anthropic/claude-sonnet-4-5", "api_base": spare.url, "api_key_env": "SPARE_KEY"}]
    )
    words = [*server.overrides, f"actor.fallbacks={fallbacks}", "runner.retries=0", "replicates=1"]
    words.append("actor.temperature=0.7")
    assert "strict_provider is on" in lab.run(*words, "store=strict", expect=1).err
    assert not spare.requests

    assert (
        "Fell back to anthropic/claude-sonnet-4-5 after openai/x: HTTP 400"
        in lab.run(*words, "strict_provider=off").err
    )
    planned, other = ("openai", "x", "served-model"), ("anthropic", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929")
    named = [(row["provider"], row["model"], row["answered_by"]) for row in lab.export("--turns")]
    assert named == [planned, other, planned] * 2
    assert lab.export()[0]["model"] == "x; claude-sonnet-4-5"
    assert KEY not in str(server.headers)
    assert spare.requests[0]["temperature"] == 0.7
    assert "came from anthropic/claude-sonnet-4-5" in (lab.folder() / "report.md").read_text()
    assert lab.command("verify", "trial").status == 0


def test_a_provider_that_is_down_is_not_asked_again_at_once(lab, server, spare):
    server.respond = lambda body: Raw(503, "down")
    lab.study(CONVERSES)
    fallbacks = json.dumps(
        [{"model": "anthropic/claude-sonnet-4-5", "api_base": spare.url, "api_key_env": "SPARE_KEY"}]
    )
    lab.run(
        *server.overrides, f"actor.fallbacks={fallbacks}", "strict_provider=off", "runner=serial", "runner.retries=0"
    )
    assert (len(server.requests), len(spare.requests)) == (1, 12)


def test_the_preset_passes_over_providers_that_have_no_key(lab, spare, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_BASE", spare.url)
    lab.study(CONVERSES)
    order = "chatgpt/gpt-", "openai/gpt-", "anthropic/claude", "cohere_chat/", "local/"
    plan = lab.command("plan", "trial", "model=fallbacks").out
    assert sorted(order[1:], key=plan.index) == list(order[1:]) and order[0] in plan
    result = lab.run("model=fallbacks", "actor.fallbacks=openai/gpt-4o,anthropic/claude-sonnet-4-5", *ONCE)
    assert result.err.count("Passed over") == 2 and "ANTHROPIC_API_BASE is set" in result.err
    assert answer_and_tokens(lab)[:2] == ("anthropic", "Spare")
    slip = lab.run("--name", "slip", "model=fallbacks", "actor.fallbacks=antropic/x", expect=2)
    assert "Did you mean 'anthropic'" in slip.err
