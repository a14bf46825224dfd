"""Conversations with each provider's stand-in: tools, thinking, files, and replies that are no answer."""

import base64
import json

import pytest

from goalgraph import file_part, image_part
from goalgraph.models.calls import CallError, Fault
from support.providers import Answer
from support.providers.answers import digest
from support.providers.calls import HELLO, Model
from support.server import Raw

GPT, PRO, CLAUDE = "openai/gpt-5.5", "openai/gpt-5.5-pro", "anthropic/claude-sonnet-5"
GEMINI, DEEPSEEK, MISTRAL = "gemini/gemini-3.5-flash", "deepseek/deepseek-v4-flash", "mistral/mistral-medium-latest"
ROUTED, COHERE, OLLAMA = "openrouter/acme/thinker", "cohere_chat/command-a-03-2025", "ollama/qwen3"
DIRECT = [GPT, PRO, "openai/gpt-6-luna", "openai/gpt-4.1", "azure/prod", CLAUDE, "anthropic/claude-haiku-4-5", GEMINI]
DIRECT += [DEEPSEEK, MISTRAL, "xai/grok-4.5", "groq/openai/gpt-oss-120b", ROUTED]
# To Gemini and Azure, litellm speaks other formats than the stand-ins do.
EVERY = [(name, "auto") for name in (*DIRECT, COHERE, OLLAMA)]
EVERY += [(name, "litellm") for name in DIRECT if not name.startswith(("gemini", "azure"))]
FORMATS = [(name, client) for name in (GPT, PRO, CLAUDE) for client in ("auto", "litellm")]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
TWO_CALLS = [("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"})]
PNG, PDF = b"\x89PNG\r\n\x1a\n" + bytes(40), b"%PDF-1.4\n%%EOF"


def with_results(reply):
    return [reply.message, *({"role": "tool", "tool_call_id": each.id, "content": "Rain"} for each in reply.tool_calls)]


def scripted(service, *answers):
    left = list(answers)
    service.respond = lambda body: left.pop(0) if left else None


def lost(service):
    """litellm sends a few fields that do no harm where they are not known."""
    return set(service.ignored) - {"stream", "provider_specific_fields"}


@pytest.mark.parametrize(("name", "client"), EVERY)
def test_naming_a_model_is_enough_for_a_chat_and_for_a_tool_loop(stand_in, name, client):
    service, model = stand_in(name), Model(name, client=client)
    first = model.ask([{"role": "system", "content": "Be brief."}, *HELLO])
    assert first.text.endswith("is here.") and first.finish_reason == "stop" and not first.tokens_estimated
    assert (first.cost is None) == name.startswith(("azure", "ollama"))
    scripted(service, Answer("Looking.", TWO_CALLS), Answer(calls=TWO_CALLS[:1]))
    messages, asked = [*HELLO, first.message, *HELLO], []
    while (reply := model.ask(messages, tools=TOOLS)).tool_calls:
        asked += [(call.name, call.arguments) for call in reply.tool_calls]
        messages += with_results(reply)
    assert asked == [*TWO_CALLS, TWO_CALLS[0]] and reply.text.endswith("is here.")
    assert model.ask([*messages, reply.message, *HELLO], tools=TOOLS).tool_calls
    assert not service.refusals and not lost(service)


@pytest.mark.parametrize(
    ("name", "client"), [(GPT, "auto"), (GPT, "litellm"), (GEMINI, "auto"), (DEEPSEEK, "auto"), (MISTRAL, "auto")]
)
def test_parallel_calls_with_empty_ids_get_ids_of_their_own(stand_in, name, client):
    scripted(stand_in(name), *[Answer(calls=TWO_CALLS, empty_ids=True)] * 2)
    model, messages = Model(name, client=client), [*HELLO]
    for _ in range(2):
        messages += with_results(model.ask(messages, tools=TOOLS))
    assert len({each["tool_call_id"] for each in messages if each["role"] == "tool"}) == 4
    assert model.ask(messages, tools=TOOLS).text


def test_one_providers_conversation_can_be_shown_to_any_other(stand_in):
    thinking = {MISTRAL: {"reasoning_effort": "high"}}
    pairs = [(name, "auto") for name in (GPT, PRO, CLAUDE, GEMINI, DEEPSEEK, MISTRAL, ROUTED, COHERE, OLLAMA)]
    pairs += [("groq/openai/gpt-oss-120b", "auto"), (CLAUDE, "litellm"), (PRO, "litellm"), (GPT, "litellm")]
    models, shown = [], []
    for name, client in pairs:
        scripted(stand_in(name), Answer(calls=TWO_CALLS))
        models.append(model := Model(name, client=client, **thinking.get(name, {})))
        loop = [*HELLO, *with_results(model.ask(tools=TOOLS))]
        shown.append([*loop, model.ask(loop, tools=TOOLS).message, *HELLO])
    for model in models:
        for messages in shown:
            assert model.ask(messages, tools=TOOLS).tool_calls


def test_thinking_between_calls_goes_back_in_its_place(stand_in):
    def thought(text):
        return {"type": "thinking", "thinking": text, "signature": digest(text)}

    uses = [{"type": "tool_use", "id": f"toolu_t{n}", "name": "weather", "input": {"city": "Oslo"}} for n in (1, 2)]
    blocks = [thought("One."), uses[0], {"type": "redacted_thinking", "data": "x"}, thought("Two."), uses[1]]
    service, model = stand_in(CLAUDE), Model(CLAUDE)
    scripted(service, Raw(200, {"content": blocks, "stop_reason": "tool_use"}))
    reply = model.ask(tools=TOOLS)
    model.ask([*HELLO, *with_results(reply)], tools=TOOLS)
    assert (service.requests[1]["messages"][1]["content"], reply.reasoning) == (blocks, "One.\n\nTwo.")
    edited = reply.message | {"content": "My own words."}
    model.ask([*HELLO, edited, *with_results(reply)[1:]], tools=TOOLS)
    assert {"type": "text", "text": "My own words."} in service.requests[2]["messages"][1]["content"]


def test_a_tool_loop_goes_on_from_the_journal_with_all_that_must_go_back(lab, stand_in):
    names = [PRO, CLAUDE, GEMINI, DEEPSEEK, ROUTED]
    services = list(map(stand_in, names))
    lab.study(f"""
        def play(session):
            turns = {{role: {HELLO} for role in "abcde"}}
            for role, messages in turns.items():
                reply = session.ask(role, messages, tools={TOOLS})
                result = {{"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "Rain"}}
                messages += [reply.message, result]
            return {{role: session.ask(role, turns[role], tools={TOOLS}).finish_reason for role in turns}}

        study = Study(subject=play, base={{r: {{"model": m}} for r, m in zip("abcde", {names})}}, arms={{"x": {{}}}})
    """)
    lab.run("runner.max_calls=5", expect=1)
    lab.run()
    assert [lab.export()[0][role] for role in "abcde"] == ["stop"] * 5
    assert [(len(each.requests), each.refusals, each.ignored) for each in services] == [(2, [], [])] * 5


@pytest.mark.parametrize("name", [GEMINI, ROUTED, DEEPSEEK, GPT, "openai/prod"])
def test_a_provider_can_be_named_as_openai_behind_an_api_base(stand_in, monkeypatch, name):
    service = stand_in(name)
    service.deployments["prod"] = "gpt-5.5"
    monkeypatch.setenv("MY_KEY", service.key)
    model = Model(f"openai/{name.partition('/')[2]}", api_base=service.url, api_key_env="MY_KEY", max_tokens=9000)
    assert model.ask([*HELLO, *with_results(model.ask(tools=TOOLS))], tools=TOOLS).text
    assert len(service.refusals) == (name in (GEMINI, "openai/prod"))  # of our seed, or of max_tokens by that name


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_a_name_like_that_of_a_responses_only_model_is_still_a_chat_elsewhere(server, client):
    assert Model("openai/deepseek-v4-pro", api_base=server.url, client=client).ask().text
    assert server.paths == ["/v1/chat/completions"]


@pytest.mark.parametrize("provider", ["together_ai", "cerebras", "hosted_vllm"])
def test_the_providers_with_no_stand_in_are_sent_a_plain_chat(server, monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
    monkeypatch.setenv(f"{provider.removesuffix('_ai').upper()}_API_KEY", "canary-key")
    assert Model(f"{provider}/m").ask().text
    assert server.requests == [{"model": "m", "messages": HELLO, "seed": 7}]
    assert server.headers[0]["Authorization"] == "Bearer canary-key"


@pytest.mark.parametrize(("name", "client"), FORMATS)
def test_an_image_and_a_pdf_arrive_in_each_format(stand_in, name, client):
    service = stand_in(name)
    parts = [{"type": "text", "text": "Compare."}, image_part(PNG), file_part(PDF, filename="a.pdf")]
    assert Model(name, client=client).ask([{"role": "user", "content": parts}]).text
    [body] = service.requests
    sent = (body.get("messages") or body["input"])[0]["content"]
    kinds = {GPT: ["image_url", "file"], PRO: ["input_image", "input_file"], CLAUDE: ["image", "document"]}[name]
    assert [part["type"] for part in sent[1:]] == kinds
    for part, data, media_type in zip(sent[1:], (PNG, PDF), ("image/png", "application/pdf"), strict=True):
        assert base64.b64encode(data).decode() in json.dumps(part) and media_type in json.dumps(part)


@pytest.mark.parametrize(("name", "client"), FORMATS)
def test_a_refusal_a_filter_and_a_cut_off_are_told_from_an_answer(stand_in, name, client):
    service, model = stand_in(name), Model(name, client=client)
    scripted(service, Answer("I cannot.", finish="refusal"), Answer("Half", finish="content_filter"))
    refused, filtered, cut = model.ask(), model.ask(), model.ask(max_tokens=16)
    assert {refused.finish_reason, filtered.finish_reason} <= {"refusal", "content_filter"}
    assert filtered.refusal  # by which the built-in subjects pass over what is left of it
    assert "I cannot." in refused.refusal + refused.text
    assert (cut.finish_reason, cut.text, cut.output_tokens) == ("length", "", 16)
    for reply in (refused, cut):
        assert model.ask([*HELLO, reply.message, *HELLO]).text


@pytest.mark.parametrize(("name", "client"), FORMATS)
def test_arguments_that_were_cut_off_are_none(stand_in, name, client):
    half = {"opts": {"a": 1}} if name == CLAUDE else '{"opts": {"a": 1}, "b": "unfinis'
    scripted(stand_in(name), Answer(calls=[("weather", half)], finish="length"))
    reply = Model(name, client=client).ask(tools=TOOLS)
    assert (reply.finish_reason, [call.arguments for call in reply.tool_calls]) == ("length", [None])


@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_a_providers_own_word_for_a_cut_off_or_a_break_off_is_understood(stand_in, client):
    scripted(stand_in(MISTRAL), Answer("Half", finish="model_length"))
    assert Model(MISTRAL, client=client).ask().finish_reason == "length"
    for name, word in [(DEEPSEEK, "insufficient_system_resource"), (ROUTED, "network_error"), (COHERE, "error")]:
        service, model = stand_in(name), Model(name, client=client)
        assert model.ask().text
        scripted(service, Answer("Half", finish=word))
        with pytest.raises(CallError, match="broke off") as caught:
            model.ask()
        assert caught.value.fault is Fault.PASSING


def test_ollama_gets_a_chat_and_neither_cuts_nor_drops_unseen(stand_in):
    service, model = stand_in(OLLAMA), Model(OLLAMA)
    assert model.ask(max_tokens=2).finish_reason == "length"
    assert service.paths == ["/api/chat"] and service.requests[0]["messages"][0].items() >= HELLO[0].items()
    long = [{"role": "user", "content": "word " * 4000}, {"role": "assistant", "content": "Yes."}, *HELLO]
    with pytest.raises(CallError, match="exceeds the context length") as caught:
        model.ask(long)
    assert caught.value.fault is Fault.FINAL
    assert model.ask(long, temperature=0.2, extra_body={"options": {"num_ctx": 8192}}).input_tokens > 5000
    assert service.requests[-1]["options"] == {"num_ctx": 8192, "temperature": 0.2, "seed": 7}
    assert not service.ignored


@pytest.mark.parametrize(("name", "role"), [("claude-sonnet-5", "system"), ("claude-haiku-4-5", "user")])
def test_a_later_system_message_keeps_its_place(stand_in, name, role):
    service = stand_in(f"anthropic/{name}")
    Model(f"anthropic/{name}").ask([{"role": "user", "content": "Hi"}, {"role": "system", "content": "Be brief."}])
    last = service.requests[-1]["messages"][-1]
    assert "system" not in service.requests[-1] and last["role"] == role and "Be brief." in json.dumps(last)


@pytest.mark.parametrize(
    ("name", "kept"), [("openai/gpt-6-luna", "encrypted_content"), ("anthropic/claude-sonnet-5", '"none"')]
)
def test_a_call_without_tools_can_follow_a_tools_result(stand_in, name, kept):
    service, model, asked = stand_in(name), Model(name), [{"role": "user", "content": "Add."}]
    tools = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
    first = model.ask(asked, tools=tools)
    model.ask([*asked, first.message, {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "3"}])
    assert service.paths[0] == service.paths[1] and kept in json.dumps(service.requests[1])
