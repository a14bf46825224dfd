"""The official SDKs, in each of their formats, reach a model of each format through a session's endpoint."""

import json
from base64 import b64encode

import anthropic
import openai
import pytest
from pydantic import BaseModel

from goalgraph import RunError
from goalgraph.runtime.endpoint.pointers import in_full
from support.endpoints import HELLO, PNG, played, post
from support.providers import Answer, StandIn
from support.server import Raw, completion

QUESTION = "What is the weather in the town that this picture shows?"
PLACE = {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]}
PLACE |= {"additionalProperties": False}
DATA = b64encode(PNG).decode()
MODELS = {
    "chat": ("openai", {"model": "openai/gpt-4.1", "api": "chat"}),
    "responses": ("openai", {"model": "openai/gpt-5.4", "reasoning_effort": "low"}),
    "messages": ("anthropic", {"model": "anthropic/claude-haiku-4-5", "thinking_budget": 1024}),
}


class Forecast(BaseModel):
    sky: str


def chat_agent(model, streams, shows=True):
    """Like the other two, it keeps of a reply only its text and its calls."""
    api = openai.OpenAI(base_url=model.base_url, api_key=model.api_key).chat.completions
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}}
    said = [{"role": "user", "content": [{"type": "text", "text": QUESTION}, *[image] * shows]}]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": PLACE, "strict": True}}]

    def ask(**more):
        if not streams:
            return api.parse(model=model.name, messages=said, tools=tools, **more).choices[0].message
        with api.stream(model=model.name, messages=said, tools=tools, **more) as stream:
            return stream.get_final_completion().choices[0].message

    [call] = ask().tool_calls
    function = {"name": call.function.name, "arguments": call.function.arguments}
    said.append({"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]})
    said.append({"role": "tool", "tool_call_id": call.id, "content": "Rain"})
    return json.loads(call.function.arguments), ask(response_format=Forecast).parsed


def responses_agent(model, streams):
    api = openai.OpenAI(base_url=model.base_url, api_key=model.api_key).responses
    image = {"type": "input_image", "image_url": f"data:image/png;base64,{DATA}", "detail": "auto"}
    said = [{"role": "user", "content": [{"type": "input_text", "text": QUESTION}, image]}]
    tools = [{"type": "function", "name": "weather", "parameters": PLACE, "strict": True}]

    def ask(**more):
        if not streams:
            return api.parse(model=model.name, tools=tools, **more)
        with api.stream(model=model.name, tools=tools, **more) as stream:
            return stream.get_final_response()

    first = ask(input=said)
    call = first.output[-1]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain"}
    last = ask(input=[result], previous_response_id=first.id, text_format=Forecast)
    return json.loads(call.arguments), last.output_parsed


def messages_agent(model, streams):
    api = anthropic.Anthropic(base_url=model.base_url, api_key=model.api_key).messages
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": DATA}}
    said = [{"role": "user", "content": [{"type": "text", "text": QUESTION}, image]}]
    usual = {"model": model.name, "max_tokens": 4000, "tools": [{"name": "weather", "input_schema": PLACE}]}

    def ask(**more):
        if not streams:
            return api.parse(messages=said, **usual, **more)
        with api.stream(messages=said, **usual, **more) as stream:
            return stream.get_final_message()

    [use] = ask().content
    kept = {"type": "tool_use", "id": use.id, "name": use.name, "input": use.input}
    said.append({"role": "assistant", "content": [kept]})
    said.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": use.id, "content": "Rain"}]})
    return use.input, ask(output_format=Forecast).parsed_output


@pytest.fixture
def provider(request, monkeypatch):
    with StandIn(request.param) as stand_in:
        for name, value in stand_in.env.items():
            monkeypatch.setenv(name, value)
        yield stand_in


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("agent", [chat_agent, responses_agent, messages_agent])
@pytest.mark.parametrize(("provider", "actor"), MODELS.values(), ids=MODELS, indirect=["provider"])
def test_a_tool_an_image_and_a_schema(tmp_path, provider, actor, agent, streams):
    answers = [Answer(calls=[("weather", {"town": "Bath"})]), '{"sky": "wet"}']
    provider.respond = lambda body: answers.pop(0)
    result, calls = played(tmp_path, lambda model: agent(model, streams), actor=actor)
    assert result == ({"town": "Bath"}, Forecast(sky="wet"))
    assert (provider.refusals, len(provider.bills), calls[1]["fits"]) == ([], 2, True)
    assert all(DATA in json.dumps(body) and not body.get("stream") for body in provider.requests)
    assert [each["role"] for each in calls[1]["asked"]["messages"]] == ["user", "assistant", "tool"]
    if "api" not in actor:  # the model thought, and needs that back
        assert any(word in json.dumps(provider.requests[1]) for word in ('"signature"', '"type": "reasoning"'))
    journal = (tmp_path / "journal.jsonl").read_text()
    assert (journal.count(QUESTION), DATA in journal) == (1, False)
    assert [path.read_bytes() for path in (tmp_path / "files").iterdir()] == [PNG]


@pytest.mark.parametrize(("provider", "actor"), MODELS.values(), ids=MODELS, indirect=["provider"])
def test_a_thread_of_anthropics_is_kept_here_and_sent_in_full(tmp_path, provider, actor):
    """Its SDK's tool runner starts one unasked, and then sends only each new turn."""
    answers = [Answer(calls=[("weather", {"town": town})]) for town in ("Bath", "Ely")] + ["Wet."]
    provider.respond = lambda body: answers.pop(0)

    @anthropic.beta_tool
    def weather(town: str) -> str:
        return f"Rain in {town}"

    def agent(model):
        api = anthropic.Anthropic(base_url=model.base_url, api_key=model.api_key).beta.messages
        usual = {"model": model.name, "max_tokens": 4000, "messages": HELLO}
        with pytest.raises(anthropic.NotFoundError, match="no thread"):
            api.create(**usual, thread={"type": "continue", "previous_message_id": "msg_0"})
        return api.tool_runner(**usual, system=QUESTION, tools=[weather]).until_done().content[0].text

    result, calls = played(tmp_path, agent, actor=actor)
    assert (result, provider.refusals, [call.get("dropped") for call in calls]) == ("Wet.", [], [None] * 3)
    assert [each["role"] for each in calls[2]["asked"]["messages"]] == ["system", "user", *["assistant", "tool"] * 2]
    last = provider.requests[2]
    assert len(last["tools"]) == 1 and all(each in json.dumps(last) for each in (QUESTION, "in Bath", "in Ely"))


@pytest.mark.parametrize("provider", ["openai"], indirect=True)
def test_a_message_that_the_sdk_parsed_can_be_sent_back(tmp_path, provider):
    answers = [Answer(calls=[("Forecast", {"sky": "wet"})]), "Noted."]
    provider.respond = lambda body: answers.pop(0)

    def agent(model):
        api = openai.OpenAI(base_url=model.base_url, api_key=model.api_key).chat.completions
        with api.stream(model=model.name, messages=HELLO, tools=[openai.pydantic_function_tool(Forecast)]) as stream:
            said = stream.get_final_completion().choices[0].message
        result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "Done"}
        return api.create(model=model.name, messages=[*HELLO, said, result]).choices[0].message.content

    assert (played(tmp_path, agent, actor=MODELS["chat"][1])[0], provider.refusals) == ("Noted.", [])


@pytest.mark.parametrize("provider", ["openai"], indirect=True)
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_stop_that_the_model_cannot_take_still_ends_the_text(tmp_path, provider, api):
    """As smolagents needs, or it would read a result that the model made up. The journal has all that was said."""
    provider.respond = lambda body: "Act. END Observation: made up"

    def agent(model):
        chat = openai.OpenAI(base_url=model.base_url, api_key=model.api_key).chat.completions
        claude = anthropic.Anthropic(base_url=model.base_url, api_key=model.api_key).messages
        usual, stops = {"model": model.name, "messages": HELLO}, ["Observation:", "END"]
        message = claude.create(**usual, max_tokens=4000, stop_sequences=stops)
        texts = [chat.create(**usual, stop=stop).choices[0].message.content for stop in (stops, "END", "Absent")]
        return [*texts, message.content[0].text, message.stop_reason, message.stop_sequence]

    result, calls = played(tmp_path, agent, actor={"model": "openai/gpt-5.4", "api": api})
    assert result == ["Act. ", "Act. ", "Act. END Observation: made up", "Act. ", "stop_sequence", "END"]
    assert (provider.refusals, {call["reply"]["text"] for call in calls}) == ([], {"Act. END Observation: made up"})


MARKED = {"type": "text", "text": QUESTION, "cache_control": {"type": "ephemeral"}}
WHOLE = {
    "/chat/completions": (
        {"model": "openai/x"},
        {"messages": HELLO, "n": 2, "max_completion_tokens": 9, "seed": 3, "novel": {"$at": [1]}, "user": "u"},
        completion("Hi").body | {"novel": {"$at": ["reply"]}},
    ),
    "/messages": (
        {"model": "anthropic/x"},
        {
            "system": [MARKED],
            "messages": HELLO,
            "max_tokens": 9,
            "tools": [{"type": "web_search_20250305", "name": "web_search"}],
            "thinking": {"type": "adaptive"},
            "novel": 1,
        },
        {"id": "m", "content": [{"type": "novel"}, {"type": "text", "text": "Hi" * 20, "citations": []}], "novel": 2},
    ),
    "/responses": (
        {"model": "openai/x", "api": "responses"},
        {"input": "Hello", "instructions": QUESTION, "tools": [{"type": "web_search"}], "text": {"verbosity": "low"}},
        {
            "id": "r",
            "output": [{"type": "web_search_call", "id": "w"}],
            "instructions": QUESTION,
            "tools": [{"type": "web_search"}],
            "previous_response_id": None,
        },
    ),
}


@pytest.mark.parametrize("path", WHOLE)
def test_a_request_in_its_providers_format_and_its_answer_pass_whole(tmp_path, server, path):
    actor, body, answer = WHOLE[path]
    server.respond = lambda body: Raw(200, answer)

    def agent(model):
        given = body | {"model": "theirs", "temperature": 1}
        return [post(model, path, given, **{"anthropic-beta": "novel"}).json() for _ in range(2)]

    answers, calls = played(tmp_path, agent, actor=actor | {"api_base": server.url, "temperature": 0.5})
    assert answers == [answer] * 2
    assert server.requests == [body | {"model": "x", "temperature": 0.5}] * 2
    assert [in_full(call["sent"]["body"], call) for call in calls] == server.requests
    assert (server.headers[0]["anthropic-beta"], server.headers[0]["x-api-key"]) == ("novel", None)
    assert (calls[0]["name"], calls[0]["replaced"]) == ("theirs", ["temperature"])


@pytest.mark.parametrize("provider", ["gemini", "deepseek"], indirect=True)
def test_what_a_chat_provider_needs_back_goes_back(tmp_path, provider, request):
    answers = [Answer(calls=[("weather", {"town": "Bath"})]), '{"sky": "wet"}']
    provider.respond = lambda body: answers.pop(0)
    is_gemini = request.node.callspec.params["provider"] == "gemini"
    actor = {"model": "gemini/gemini-3-flash-preview" if is_gemini else "deepseek/deepseek-v4-pro"}
    result, calls = played(tmp_path, lambda model: chat_agent(model, False, shows=False), actor=actor)
    assert (result[1], provider.refusals) == (Forecast(sky="wet"), [])
    carried, back = calls[0]["reply"]["carried"], provider.requests[1]["messages"][-2]
    assert (
        carried["tool_calls"][0].items() <= back["tool_calls"][0].items()
        if is_gemini
        else carried.items() <= back.items()
    )


def test_a_tool_that_no_other_provider_has_stops_the_run(tmp_path, server):
    body = WHOLE["/responses"][1]
    with pytest.raises(RunError, match="the tool web_search, which cannot be translated for openai/x"):
        played(
            tmp_path, lambda model: post(model, "/responses", body), actor={"model": "openai/x", "api_base": server.url}
        )
    assert not server.requests


def test_a_model_without_n_is_called_for_each_choice(tmp_path):
    def agent(model):
        return post(model, "/chat/completions", {"messages": HELLO, "n": 3}).json()["choices"]

    choices, calls = played(tmp_path, agent, actor={"model": "scripted/random"})
    assert [each["message"]["content"] for each in choices] == [each["reply"]["text"] for each in calls]
    assert len({each["seed"] for each in calls}) == 3


def test_models_are_listed_and_tokens_counted_for_nothing(tmp_path):
    def agent(model):
        theirs = anthropic.Anthropic(base_url=model.env["ANTHROPIC_BASE_URL"], api_key=model.env["ANTHROPIC_API_KEY"])
        ours = openai.OpenAI(base_url=model.env["OPENAI_BASE_URL"], api_key=model.env["OPENAI_API_KEY"])
        with pytest.raises(openai.NotFoundError, match="has no POST /v1/traces"):
            ours.post("/traces", cast_to=object, body={})
        texts = ([{"role": "user", "content": "word " * words}] for words in (10, 1000))
        short, long = (theirs.messages.count_tokens(model="x", messages=each).input_tokens for each in texts)
        return [[each.id for each in client.models.list()] for client in (ours, theirs)], short < 50 < 1000 < long

    scripted = {"model": "scripted/echo"}
    assert played(tmp_path, agent, actor=scripted, user=scripted) == (([["actor", "user"]] * 2, True), [])


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_custom_tool_of_the_responses_api_works_with_either(tmp_path, server, api):
    call = {"type": "custom_tool_call", "call_id": "c", "name": "patch", "input": "+ a line"}
    function = {"id": "c", "type": "function", "function": {"name": "patch", "arguments": '{"input": "+ a line"}'}}
    answer = {"tool_calls": [function]} if api == "chat" else Raw(200, {"id": "r", "output": [call]})
    server.respond = lambda body: answer

    def agent(model):
        usual = {"tools": [{"type": "custom", "name": "patch"}]}
        first = post(model, "/responses", usual | {"input": "Hello"}).json()
        result = {"type": "custom_tool_call_output", "call_id": "c", "output": "Done"}
        post(model, "/responses", usual | {"input": [result], "previous_response_id": first["id"]})
        return first["output"]

    [item], calls = played(tmp_path, agent, actor={"model": "openai/x", "api_base": server.url, "api": api})
    assert call.items() <= item.items()
    assert calls[0]["reply"]["tool_calls"] == [{"id": "c", "name": "patch", "arguments": {"input": "+ a line"}}]
    assert calls[1]["asked"]["messages"][1]["tool_calls"] == [function]
