"""The official SDKs, in each of their formats, reach a model of each format through a session's endpoint."""

import json
from base64 import b64encode

import anthropic
import openai
import pytest
from pydantic import BaseModel

from support.endpoints import PNG, played
from support.providers import Answer, StandIn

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


def chat_agent(model, streams):
    """Like the other two, it keeps of a reply only its text and its calls."""
    api = openai.OpenAI(base_url=model.base_url, api_key=model.api_key).chat.completions
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}}
    said = [{"role": "user", "content": [{"type": "text", "text": QUESTION}, image]}]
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
