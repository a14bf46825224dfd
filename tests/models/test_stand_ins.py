"""The stand-ins themselves: the official SDKs can use them, and they refuse what the providers refuse."""

import json
from concurrent.futures import ThreadPoolExecutor

import anthropic
import httpx
import jsonschema
import openai
import pytest

from support.providers import Answer, StandIn

HELLO = [{"role": "user", "content": "Hello"}]
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "pattern": r"^[A-Z]{3}-\d+$"}},
    "required": ["city"],
    "additionalProperties": False,
}
CHAT_TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
CLAUDE_TOOLS = [{"name": "weather", "input_schema": CITY}]
CLAUDE = {"model": "claude-sonnet-5", "max_tokens": 8000, "messages": HELLO}
HTTP = httpx.Client(trust_env=False)


@pytest.fixture
def gpt():
    with StandIn("openai") as stand_in, openai.OpenAI(base_url=stand_in.url, api_key=stand_in.key) as client:
        yield stand_in, client


@pytest.fixture
def claude():
    with StandIn("anthropic") as stand_in, anthropic.Anthropic(base_url=stand_in.url, api_key=stand_in.key) as client:
        yield stand_in, client


def post(stand_in, path, body):
    headers = {"Authorization": f"Bearer {stand_in.key}", "anthropic-version": "2023-06-01"}
    return HTTP.post(stand_in.url + path, json=body, headers=headers)


def test_a_tool_loop_on_the_chat_route(gpt):
    _, client = gpt
    ask = {"model": "gpt-5.5", "tools": CHAT_TOOLS}
    [call] = client.chat.completions.create(**ask, messages=HELLO).choices[0].message.tool_calls
    jsonschema.validate(json.loads(call.function.arguments), CITY)
    turn = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call.id, "content": "Rain"}]
    assert client.chat.completions.create(**ask, messages=HELLO + turn).choices[0].finish_reason == "stop"


def test_a_tool_loop_on_the_responses_route_needs_the_reasoning_back(gpt):
    _, client = gpt
    tools = [{"type": "function", "name": "weather", "parameters": CITY, "strict": True}]
    ask = {"model": "gpt-5.5-pro", "tools": tools, "store": False}
    reasoning, call = client.responses.create(**ask, input=HELLO).output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain"}
    assert client.responses.create(**ask, input=[*HELLO, reasoning, call, result]).output_text
    with pytest.raises(openai.BadRequestError, match="required 'reasoning' item"):
        client.responses.create(**ask, input=[*HELLO, call, result])


def test_a_tool_loop_with_claude_needs_the_thinking_back(claude):
    _, client = claude
    thinking, call = client.messages.create(**CLAUDE, tools=CLAUDE_TOOLS).content

    def go_on(*blocks):
        result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "Rain"}]}
        messages = [*HELLO, {"role": "assistant", "content": blocks}, result]
        return client.messages.create(**CLAUDE | {"messages": messages}, tools=CLAUDE_TOOLS)

    assert go_on(thinking, call).stop_reason == "end_turn"
    with pytest.raises(anthropic.BadRequestError, match="Expected `thinking`"):
        go_on(call)
    with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
        go_on({"type": "thinking", "thinking": "", "signature": ""}, call)


def test_effort_sets_the_thinking_which_can_use_up_the_limit(gpt):
    stand_in, client = gpt
    ask = {"model": "gpt-5.5", "messages": [{"role": "system", "content": "word " * 1000}, *HELLO]}
    low = client.chat.completions.create(**ask, reasoning_effort="low", seed=1)
    high = client.chat.completions.create(**ask, reasoning_effort="high", seed=2)
    assert low.choices == high.choices
    assert [each.usage.completion_tokens_details.reasoning_tokens for each in (low, high)] == [400, 4000]
    assert low.usage.prompt_tokens_details.cached_tokens == 1152
    [cut] = client.chat.completions.create(**ask, max_completion_tokens=1024).choices
    assert (cut.message.content, cut.finish_reason) == ("", "length")
    stand_in.respond = lambda body: Answer("No.", finish="refusal")
    assert client.chat.completions.create(**ask).choices[0].message.refusal == "No."


def test_a_batch_with_openai(gpt):
    stand_in, client = gpt
    stand_in.hold, stand_in.page_size = True, 1
    stand_in.fate = lambda custom_id, body: {"b": "errored", "c": "expired"}.get(custom_id)
    line = {"method": "POST", "url": "/v1/chat/completions", "body": {"model": "gpt-5.5", "messages": HELLO}}

    def submit(ids):
        text = "".join(json.dumps({"custom_id": each, **line}) + "\n" for each in ids)
        file = client.files.create(file=("calls.jsonl", text.encode()), purpose="batch")
        ask = {"endpoint": line["url"], "completion_window": "24h", "metadata": {"ids": ids}}
        return client.batches.create(input_file_id=file.id, **ask).id

    def lines(file_id):
        return {each["custom_id"]: each for each in map(json.loads, client.files.content(file_id).text.splitlines())}

    first, _, _ = submit("abc"), submit("dd"), client.batches.cancel(submit("e"))
    listed = [(batch.metadata["ids"], batch.status) for batch in client.batches.list()]
    assert listed == [("e", "cancelled"), ("dd", "failed"), ("abc", "in_progress")]
    stand_in.end_batches()
    assert stand_in.billed("custom_id") == {"a": 1}
    batch = client.batches.retrieve(first)
    assert (
        lines(batch.output_file_id)["a"]["response"]["body"] == post(stand_in, "/chat/completions", line["body"]).json()
    )
    failed = lines(batch.error_file_id)
    assert (failed["b"]["response"]["status_code"], failed["c"]["error"]["code"]) == (500, "batch_expired")
    assert list(stand_in.billed().values()) == [2]


def test_a_batch_with_anthropic(claude):
    stand_in, client = claude
    stand_in.page_size = 1
    stand_in.fate = lambda custom_id, body: "expired" if custom_id == "c" else None
    bodies = {"a": CLAUDE, "b": CLAUDE | {"top_k": 5}, "c": CLAUDE}
    requests = [{"custom_id": key, "params": body} for key, body in bodies.items()]
    ids = [client.messages.batches.create(requests=requests).id for _ in range(2)]
    assert [batch.id for batch in client.messages.batches.list()] == ids[::-1]
    results = [(each.custom_id, each.result.type) for each in client.messages.batches.results(ids[0])]
    assert results != sorted(results) == [("a", "succeeded"), ("b", "errored"), ("c", "expired")]
    assert stand_in.billed("custom_id") == {"a": 2}


@pytest.mark.parametrize(("hang", "batches"), [("before", 0), ("after", 1)])
def test_creating_a_batch_can_hang(hang, batches):
    with ThreadPoolExecutor() as pool, StandIn("anthropic") as stand_in:
        stand_in.hang = hang
        sent = pool.submit(post, stand_in, "/v1/messages/batches", {"requests": [{"custom_id": "a", "params": CLAUDE}]})
        assert stand_in.hanging.wait(30)
        stand_in.release()
        assert isinstance(sent.exception(), httpx.RemoteProtocolError)
        assert len(stand_in.batches) == batches


def strict(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema, "strict": True}}}


def cohere_schema(schema):
    return {"response_format": {"type": "json_object", "json_schema": schema}}


def claude_schema(**city):
    return {"output_config": {"format": {"type": "json_schema", "schema": CITY | {"properties": {"city": city}}}}}


def said(**part):
    return {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hello", **part}]}]}


BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
TOOLS = {"tools": CHAT_TOOLS}
FORCED = {"tools": CLAUDE_TOOLS, "tool_choice": {"type": "any"}}
# The model, what it refuses, words of the refusal, and something near it that it accepts.
REFUSALS = [
    ("openai/gpt-5.5", {"max_tokens": 9}, "unsupported_parameter", {"max_completion_tokens": 9}),
    ("openai/gpt-5.5", {"temperature": 0}, "unsupported_value", {"temperature": 0, "reasoning_effort": "none"}),
    ("openai/gpt-5.5", {"reasoning_effort": "minimal"}, "unsupported_value", {"reasoning_effort": "xhigh"}),
    ("openai/gpt-5.5", said(colour=1), "Unknown parameter: 'messages[0].content[0].colour'", said()),
    ("openai/gpt-5.5", strict(CITY | {"required": []}), "every key", strict(CITY)),
    ("openai/gpt-5.5-pro", {}, "only supported in v1/responses", {"model": "gpt-5.5"}),
    ("openai/gpt-5.6", TOOLS, "Function tools with reasoning", TOOLS | {"reasoning_effort": "none"}),
    ("azure/prod", {"max_tokens": 9}, "unsupported_parameter", {"model": "prod-chat", "max_tokens": 9}),
    ("anthropic/claude-sonnet-5", {"temperature": 0.7}, "deprecated", {"temperature": 1}),
    ("anthropic/claude-sonnet-5", BUDGET, "not supported", {"thinking": {"type": "adaptive"}}),
    ("anthropic/claude-sonnet-5", said(colour=1), "messages.0.content.0.colour: Extra inputs", said()),
    ("anthropic/claude-sonnet-5", said(text=""), "must be non-empty", said()),
    ("anthropic/claude-sonnet-5", claude_schema(type="integer", minimum=1), "minimum", claude_schema(type="integer")),
    ("anthropic/claude-opus-5-5", FORCED, "not supported", {"tools": CLAUDE_TOOLS}),
    ("anthropic/claude-haiku-4-5", FORCED | BUDGET, "forces tool use", FORCED),
    ("anthropic/claude-haiku-4-5", {"temperature": 0.5, "top_p": 0.5}, "cannot both", {"top_p": 0.5}),
    ("gemini/gemini-3.5-flash", {"seed": 1}, "Unknown name", {"temperature": 0}),
    ("deepseek/deepseek-v4-pro", strict(CITY), "unavailable", {"temperature": 0}),
    ("mistral/mistral-small-latest", {"seed": 1}, "extra_forbidden", {"random_seed": 1}),
    ("xai/grok-4.7", {"stop": ["."]}, "does not support parameter stop", {"seed": 1}),
    ("groq/openai/gpt-oss-120b", {"top_k": 1}, "unsupported", {"seed": 1}),
    (
        "openrouter/openai/gpt-oss-120b",
        {"provider": {"only": ["azure"]}},
        "No endpoints",
        {"provider": {"only": ["novita"]}},
    ),
    ("cohere/command-a-03-2025", cohere_schema(CITY), "anchors", cohere_schema(CITY | {"properties": {}})),
]
ROUTES = {"cohere": "", "azure": "/openai/v1/chat/completions", "anthropic": "/v1/messages"}


@pytest.mark.parametrize(("model", "refused", "words", "accepted"), REFUSALS)
def test_refusals(model, refused, words, accepted):
    provider, name = model.split("/", 1)
    path = ROUTES.get(provider, "/chat/completions")
    body = (CLAUDE if provider == "anthropic" else {"messages": HELLO}) | {"model": name}
    with StandIn(provider) as stand_in:
        refusal = post(stand_in, path, body | refused)
        assert refusal.is_client_error
        assert words in refusal.text
        assert post(stand_in, path, body | accepted).status_code == 200
        assert HTTP.post(stand_in.url + path, json=body | accepted).is_client_error  # no key
        assert len(stand_in.bills) == 1


@pytest.mark.parametrize(
    ("model", "needed"),
    [
        ("gemini/gemini-3.5-flash", "thought_signature"),
        ("deepseek/deepseek-v4-pro", "reasoning_content"),
        ("openrouter/openai/gpt-oss-120b", "reasoning_details"),
        ("mistral/mistral-small-latest", "length of 9"),
    ],
)
def test_a_variant_needs_its_own_tool_turn_back(model, needed):
    provider, name = model.split("/", 1)
    with StandIn(provider) as stand_in:

        def ask(*turns):
            results = [
                {"role": "tool", "tool_call_id": each["tool_calls"][0]["id"], "content": "Rain"} for each in turns
            ]
            body = {"model": name, "messages": [*HELLO, *turns, *results], "reasoning_effort": "high", **TOOLS}
            return post(stand_in, "/chat/completions", body)

        turn = ask().json()["choices"][0]["message"]
        assert ask(turn).json()["choices"][0]["finish_reason"] == "stop"
        bare = {"id": "call_1", "type": "function", "function": turn["tool_calls"][0]["function"]}
        assert needed in ask({"role": "assistant", "tool_calls": [bare]}).text


def test_openrouter_changes_host_unless_pinned():
    with StandIn("openrouter") as stand_in:

        def hosts(**provider):
            body = {"model": "openai/gpt-oss-120b", "messages": HELLO, "seed": 1, "provider": provider}
            return {post(stand_in, "/chat/completions", body).json()["provider"] for _ in range(8)}

        assert hosts(order=["together"], allow_fallbacks=False) == {"Together"}
        assert hosts(quantizations=["fp8"], require_parameters=True) == {"DeepInfra"}
        assert not stand_in.ignored
        assert len(hosts()) > 1
        assert "seed" in stand_in.ignored
        listed = HTTP.get(f"{stand_in.url}/models/openai/gpt-oss-120b/endpoints").json()["data"]["endpoints"]
        assert listed[-1]["tag"] == "together/bf16"


def test_ollama_drops_old_messages_unless_told_not_to():
    body = {"model": "qwen3", "messages": [{"role": "user", "content": "word " * 4000}, *HELLO], "stream": False}
    with StandIn("ollama") as stand_in:
        assert post(stand_in, "/api/chat", body).json()["prompt_eval_count"] == 6
        assert post(stand_in, "/api/chat", body | {"truncate": False}).status_code == 400
        assert post(stand_in, "/api/chat", body | {"options": {"num_ctx": 8192}}).json()["prompt_eval_count"] > 5000
