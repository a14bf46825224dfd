"""A parameter arrives under its provider's name, as a setting or for one call, or is refused before any spend."""

import pytest

from goalgraph._util.values import flatten
from goalgraph.errors import BadInputError, RunError
from support.providers.calls import Model

TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}}}]
ASKED = {
    "temperature": {"temperature": 0.3},
    "top_p": {"top_p": 0.97},
    "top_k": {"top_k": 40},
    "limit": {"max_tokens": 6000},
    "stop": {"stop": ["END"]},
    "frequency": {"frequency_penalty": 0.5},
    "presence": {"presence_penalty": 0.6},
    "repetition": {"repetition_penalty": 1.1},
    "logprobs": {"logprobs": True, "top_logprobs": 2},
    "effort": {"reasoning_effort": "high"},
    "budget": {"thinking_budget": 2048},
    "required": {"tool_choice": "required"},
    "named": {"tool_choice": "weather"},
    "serial": {"parallel_tool_calls": False},
}


def usual(names, **others):
    """What is sent for each that a model takes: `names` as in OpenAI's chat format."""
    named = {"named": {"tool_choice.function.name": "weather"}}
    return {name: (ASKED | named)[name] for name in names.split()} | others


COMPLETION = {"max_completion_tokens": 6000}
OF_GPT_4 = usual("temperature top_p stop frequency presence logprobs required named serial", limit=COMPLETION)
OF_RESPONSES = usual(
    "required serial",
    limit={"max_output_tokens": 6000},
    effort={"reasoning.effort": "high"},
    named={"tool_choice.name": "weather"},
)
OF_CLAUDE = usual(
    "limit",
    stop={"stop_sequences": ["END"]},
    effort={"output_config.effort": "high"},
    required={"tool_choice.type": "any"},
    named={"tool_choice.name": "weather"},
    serial={"tool_choice.disable_parallel_tool_use": True},
)
TAKEN = {
    "openai/gpt-4.1": OF_GPT_4,
    "openai/gpt-5.2": usual("temperature top_p logprobs effort required named serial", limit=COMPLETION),
    "openai/gpt-6-luna": OF_RESPONSES,
    "openai/gpt-5.5-pro": OF_RESPONSES,
    "anthropic/claude-sonnet-5": OF_CLAUDE,
    "anthropic/claude-haiku-4-5": OF_CLAUDE
    | usual("temperature top_p top_k", effort={"thinking.type": "enabled"}, budget={"thinking.budget_tokens": 2048}),
    "deepseek/deepseek-v4-flash": usual("limit stop logprobs effort required named"),
    "mistral/mistral-medium-latest": usual(
        "temperature top_p limit stop frequency presence effort required named serial"
    ),
    "openrouter/acme/thinker": usual(
        "temperature top_p top_k limit stop frequency presence logprobs required named",
        effort={"reasoning.effort": "high"},
        budget={"reasoning.max_tokens": 2048},
    ),
    "xai/grok-4.5": usual("temperature top_p logprobs effort required named serial", limit=COMPLETION),
    "groq/openai/gpt-oss-120b": usual("temperature top_p stop effort required named serial", limit=COMPLETION),
    "azure/prod-chat": OF_GPT_4,
    "gemini/gemini-3.5-flash": usual(
        "temperature top_p limit stop effort required named",
        budget={"extra_body.google.thinking_config.thinking_budget": 2048},
    ),
    "cohere_chat/command-a-03-2025": usual(
        "temperature limit frequency presence",
        top_p={"p": 0.97},
        top_k={"k": 40},
        stop={"stop_sequences": ["END"]},
        required={"tool_choice": "REQUIRED"},
    ),
    "ollama/qwen3": {
        "temperature": {"options.temperature": 0.3},
        "top_p": {"options.top_p": 0.97},
        "top_k": {"options.top_k": 40},
        "limit": {"options.num_predict": 6000},
        "stop": {"options.stop": ["END"]},
        "repetition": {"options.repeat_penalty": 1.1},
        "effort": {"think": True},
    },
}
# Where a provider has two names for one thing, litellm may use the other.
SYNONYMS = {"max_tokens": "max_completion_tokens", "reasoning_effort": "reasoning.effort"}


@pytest.mark.parametrize(("name", "client"), [*((n, "auto") for n in TAKEN), *((n, "litellm") for n in [*TAKEN][:11])])
def test_each_parameter_arrives_or_is_refused_with_nothing_sent(stand_in, name, client):
    service, plain = stand_in(name), Model(name, client=client)

    def sent(parameters, for_one_call):
        service.bills.clear()
        model = plain if for_one_call and not name.startswith("openrouter") else None
        try:
            model = model or Model(name, client=client, **{} if for_one_call else parameters)
            model.ask(tools=TOOLS, **parameters if for_one_call else {})
        except (BadInputError, RunError) as error:
            assert not service.bills and any(each in str(error) for each in parameters)
            return None
        body = flatten(service.bills[0].body)
        body |= {"tool_choice": "required"} if body.get("tool_choice") == "any" else {}
        return body | {SYNONYMS[key]: body[key] for key in SYNONYMS if key in body and client == "litellm"}

    for label, parameters in ASKED.items():
        if name.startswith("gemini") and label == "top_k":
            continue  # it is then called in its own format, which has no stand-in
        body, expected = sent(parameters, for_one_call=False), TAKEN[name].get(label)
        if name.startswith("mistral") and client == "litellm" and label in ("frequency", "presence"):
            expected = None  # litellm cannot send them
        assert body is None if expected is None else body and body.items() >= expected.items(), (label, body)
        assert sent(parameters, for_one_call=True) == body, label
    # Nothing says what model a deployment is, so only Azure can refuse its effort.
    assert len(service.refusals) == 2 * name.startswith("azure") and not service.ignored


@pytest.mark.parametrize(
    ("name", "refused", "taken", "why"),
    [
        ("anthropic/claude-haiku-4-5", {"temperature": 1.5}, {"temperature": 1}, "its scale ends at 1"),
        ("anthropic/claude-haiku-4-5", {"temperature": 0.5, "top_p": 0.9}, {"top_p": 0.9}, "together with a temp"),
        ("anthropic/claude-haiku-4-5", {"thinking_budget": 2048, "top_k": 4}, {"top_k": 4}, "while it thinks"),
        ("anthropic/claude-haiku-4-5", {"max_tokens": 64_001}, {"max_tokens": 64_000}, "its most is 64,000"),
        ("anthropic/claude-sonnet-5", {"seed": 5}, {"reasoning_effort": "none"}, "seed=5"),
        ("openai/gpt-5.2", {"temperature": 0.5, "reasoning_effort": "low"}, {"temperature": 1}, "unless reasoning_e"),
        ("openai/gpt-5.5", {"reasoning_effort": "minimal"}, {"reasoning_effort": "none", "top_p": 0.5}, "other levels"),
        ("deepseek/deepseek-v4-flash", {"temperature": 0}, {"temperature": 0, "reasoning_effort": "none"}, "ignores"),
        ("cohere_chat/command-a-03-2025", {"max_tokens": 9000}, {"max_tokens": 8000}, "its most is 8,000"),
    ],
)
@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_a_value_or_a_pair_that_the_model_would_refuse_or_ignore_is_refused(
    stand_in, name, client, refused, taken, why
):
    service = stand_in(name)
    with pytest.raises(BadInputError, match=why):
        Model(name, client=client, **refused)
    assert Model(name, client=client, **taken).ask().text
    assert len(service.requests) == 1 and not service.ignored


def test_gemini_3_cannot_be_told_not_to_think(stand_in):
    stand_in("gemini")
    with pytest.raises(BadInputError, match="always thinks"):
        Model("gemini/gemini-3.5-flash", reasoning_effort="none")
    assert Model("gemini/gemini-2.5-flash-lite", reasoning_effort="none").ask().reasoning_tokens == 0


@pytest.mark.parametrize("name", ["openai/gpt-4.1", "openai/gpt-5.5-pro", "anthropic/claude-sonnet-5"])
@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_the_extras_arrive_and_one_calls_are_laid_over_the_settings(stand_in, name, client):
    service, tier = stand_in(name), {"service_tier": "auto"}
    model = Model(name, client=client, extra_body=tier, extra_headers={"X-Team": "a", "X-Arm": "b"})
    model.ask(extra_body={"metadata": {"user_id": "u"}}, extra_headers={"X-Arm": "c"})
    assert service.requests[0].items() >= (tier | {"metadata": {"user_id": "u"}}).items()
    assert (service.headers[0]["X-Team"], service.headers[0]["X-Arm"]) == ("a", "c")


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("client", ["auto", "litellm"])
def test_logprobs_come_back_through_either_api(stand_in, api, client):
    service = stand_in("openai")
    reply = Model("openai/gpt-4.1", api=api, client=client).ask(logprobs=True, top_logprobs=2)
    assert "".join(each["token"] for each in reply.logprobs) == reply.text and api in service.paths[0]
    assert len(reply.logprobs[0]["top_logprobs"]) == 2


def test_an_azure_deployment_that_hides_a_reasoning_model_is_sent_nothing_that_it_refuses(stand_in):
    service = stand_in("azure")
    assert Model("azure/prod", max_tokens=9000, reasoning_effort="low").ask().reasoning_tokens == 400
    assert service.headers[0]["api-key"] == service.key
    service.deployments["team-prod"] = "gpt-4.1"
    assert Model("azure/team-prod", stop="END").ask().text
    model = Model("azure/prod", reasoning_effort="low")
    assert model.ask(tools=TOOLS).tool_calls and model.ask(tools=TOOLS).tool_calls
    assert service.paths[-1] == "/openai/v1/responses" and len(service.refusals) == 1
