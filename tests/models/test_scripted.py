"""The stand-in follows a study's parameters, so that a rehearsal takes the paths that the run will."""

import math
from typing import get_args

import pytest

from goalgraph.models.calls import Request
from goalgraph.models.scripted import ScriptedClient
from goalgraph.models.settings import Effort, ModelSettings

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("look", "leave")]


def reply(text="One, two. Three", role="user", tools=None, script="echo", seed=0, **given):
    settings = ModelSettings(model=f"scripted/{script}", **given)
    return ScriptedClient(settings).complete(Request(settings, [{"role": role, "content": text}], seed, tools=tools))


@pytest.mark.parametrize(
    ("choice", "role", "called"),
    [
        (None, "user", {"look", "leave"}),
        ("auto", "tool", set()),
        ("none", "user", set()),
        ("required", "tool", {"look", "leave"}),
        ("look", "tool", {"look"}),
    ],
)
def test_tool_choice_decides_what_is_called(choice, role, called):
    replies = [reply(role=role, tools=TOOLS, script="random", seed=seed, tool_choice=choice) for seed in range(12)]
    assert {call.name for each in replies for call in each.tool_calls} == called


def test_the_first_stop_in_the_text_ends_it():
    assert reply(stop=[".", ","]).text == "One"
    assert reply(stop=["!"]).text == "One, two. Three"


def test_logprobs_spell_the_text_and_change_nothing_else():
    plain, scored = reply(script="random"), reply(script="random", logprobs=True, top_logprobs=20)
    assert plain.logprobs is None
    assert "".join(each["token"] for each in scored.logprobs) == scored.text == plain.text
    for each in scored.logprobs:
        assert len({other["token"] for other in each["top_logprobs"]}) == 20
        assert sum(math.exp(other["logprob"]) for other in each["top_logprobs"]) < 1


def test_reasoning_tokens_grow_with_effort_and_with_the_budget():
    plain = reply()
    for name, values in (("reasoning_effort", get_args(Effort)), ("thinking_budget", (0, 1, 2, 4000))):
        replies = [reply(**{name: value}) for value in values]
        counts = [each.reasoning_tokens for each in replies]
        assert counts == sorted(set(counts))
        assert counts[0] == plain.reasoning_tokens == 0
        assert {each.output_tokens - each.reasoning_tokens for each in replies} == {plain.output_tokens}
