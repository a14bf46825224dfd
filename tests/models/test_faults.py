"""What a provider's error means. The wordings are model-written, after each provider's."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from goalgraph.errors import RunError
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import ModelSettings
from support.lab import CONVERSES
from support.providers.calls import Model
from support.server import Raw

TOO_LONG = "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."
FINAL = [
    (400, TOO_LONG),
    (400, "Your input exceeds the context window of this model."),
    (400, "prompt is too long: 210000 tokens > 200000 maximum"),
    (400, "The decoder prompt (length 5000) is longer than the maximum model length of 4096."),
    (400, "the request exceeds the available context size, try increasing it"),
    (500, "the input length exceeds the context length"),
    (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
    (400, "too many tokens: total number of tokens in the prompt cannot exceed 4081"),
    (413, "<html>Request Entity Too Large</html>"),
    (400, "The response was filtered due to the prompt triggering Azure OpenAI's content management policy."),
    (400, "Invalid prompt: your prompt was flagged as potentially violating our usage policy."),
    (400, "Output blocked by content filtering policy"),
    (403, "Your input was flagged by moderation"),
]
OTHERS = [
    (400, "messages must alternate", Fault.REJECTED),
    (422, "Bad field, in: Is this post flagged for moderation?", Fault.REJECTED),
    (429, "Too many tokens: please wait", Fault.BUSY),
    (500, "Context size has been exceeded.", Fault.PASSING),  # llama.cpp, when other calls have filled its cache
]


def refusal(status, message):
    return Raw(status, {"error": {"message": message}}, {"Retry-After": "0"})


def fault_of(server, **settings):
    model = ModelSettings(model="openai/x", api_base=server.url, **settings)
    with closing(Gateway(timeout=10, retries=1)) as gateway, pytest.raises(CallError) as caught:
        gateway.open(model)
        gateway.complete(Request(model, [{"role": "user", "content": "Hi"}], seed=1))
    return caught.value.fault


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_a_long_or_filtered_prompt_is_asked_once_and_other_errors_are_not_final(server, client):
    for status, message, fault in [*((*each, Fault.FINAL) for each in FINAL), *OTHERS]:
        server.requests.clear()
        server.respond = lambda body, answer=refusal(status, message): answer  # noqa: B008
        assert fault_of(server, client=client) is fault, message
        assert len(server.requests) == (1 if fault in (Fault.FINAL, Fault.REJECTED) else 2)


@pytest.mark.parametrize(("status", "fault"), [(413, Fault.FINAL), (503, Fault.PASSING), (402, Fault.REJECTED)])
def test_a_refusal_is_final_only_if_the_fall_back_makes_it_too(server, status, fault):
    server.respond = lambda body: refusal(400, TOO_LONG) if body["model"] == "x" else refusal(status, "no")
    spare = {"model": "openai/spare", "api_base": server.url}
    assert fault_of(server, strict_provider=False, fallbacks=[spare]) is fault


GPT, PRO, CLAUDE = "openai/gpt-4.1", "openai/gpt-5.5-pro", "anthropic/claude-sonnet-5"
BOTH = pytest.mark.parametrize("client", ["auto", "litellm"])


def of_openai(status, code, message="No."):
    return Raw(status, {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}})


def of_anthropic(status, kind, message, **more):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message, **more}})


NO_QUOTA = of_openai(429, "insufficient_quota")
HOPELESS = [
    *((name, NO_QUOTA) for name in (GPT, PRO)),
    *((GPT, of_openai(400, code)) for code in ("unsupported_value", "unsupported_parameter", "model_not_found")),
    (CLAUDE, of_anthropic(400, "invalid_request_error", "You have reached your specified API usage limits.")),
    (CLAUDE, of_anthropic(429, "rate_limit_error", "No.", details={"error_code": "enforced_spend_limit_reached"})),
    (GPT, Raw(400, [{"error": {"code": 400, "message": 'Invalid JSON payload received. Unknown name "seed"'}}])),
    ("openrouter/acme/thinker", of_openai(402, 402)),
    ("deepseek/deepseek-v4-flash", of_openai(402, "invalid_request_error", "Insufficient Balance")),
]


@BOTH
def test_no_quota_and_an_unsupported_parameter_are_not_tried_again(stand_in, client):
    for name, answer in HOPELESS:
        service = stand_in(name)
        service.requests.clear()
        service.respond = lambda body, answer=answer: answer
        with pytest.raises(RunError, match=f"HTTP {answer.status}"):
            Model(name, client=client, retries=2, send_seed=False).ask()
        assert len(service.requests) == 1, answer


@BOTH
def test_runs_with_no_quota_use_up_no_attempt(lab, stand_in, client):
    service, words = stand_in(GPT), [f"actor.model={GPT}", f"actor.client={client}", "runner.concurrency=2"]
    service.respond = lambda body: NO_QUOTA
    lab.study(CONVERSES)
    for _ in range(3):
        error = lab.run(*words, expect=1).err
        assert "insufficient_quota" in error and "Lost" not in error
    assert len(service.requests) <= 6
    service.respond = lambda body: None
    assert [arm["lost"] for arm in lab.run(*words).json["arms"].values()] == [0, 0]


@BOTH
@pytest.mark.parametrize("name", [GPT, PRO, CLAUDE, "openrouter/acme/thinker", "cohere_chat/command-a-03-2025"])
def test_a_200_that_holds_no_reply_is_tried_again(stand_in, name, client):
    service, model = stand_in(name), Model(name, client=client, retries=1)
    model.ask()
    error = {"type": "error", "error": {"message": "Upstream failed", "type": "api_error", "code": "server_error"}}
    for body in ("\n \n", '{"id": "x", "choices": [{"mess', "<html>", "null", {}, {"choices": []}, error):
        left = [Raw(200, body)]
        service.respond = lambda _, left=left: left.pop() if left else None
        assert model.ask().text.endswith("is here."), body


@BOTH
def test_retries_wait_as_the_provider_asks_or_else_twice_as_long_each_time(stand_in, client):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=200), usegmt=True)
    delay = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41.5s"}]
    for name, headers, details, spans in [
        (GPT, {}, [], [(2, 2), (4, 4), (8, 8), (16, 16)]),
        (CLAUDE, {"Retry-After": "7"}, [], [(7, 7)] * 2),
        (GPT, {"Retry-After": later}, [], [(100, 200)]),
        (GPT, {"retry-after-ms": "1500", "Retry-After": "2"}, [], [(1.5, 1.5)]),
        (PRO, {"retry-after-ms": "1500"}, [], [(1.5, 1.5)]),
        ("gemini/gemini-3.5-flash" if client == "auto" else GPT, {}, delay, [(41.5, 41.5)]),
    ]:
        busy = Raw(429, {"error": {"message": "Slow down", "details": details}}, headers)
        stand_in(name).respond = lambda body, busy=busy: busy
        model = Model(name, client=client, retries=len(spans))
        with pytest.raises(CallError):
            model.ask()
        waits = model.gateway.stopping.waits
        assert all(least < wait <= 1.25 * most for wait, (least, most) in zip(waits, spans, strict=True)), headers
