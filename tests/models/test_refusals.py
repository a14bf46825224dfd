"""A refusal that would only repeat is final. The wordings are model-written, after each provider's."""

from contextlib import closing

import pytest

from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import ModelSettings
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
