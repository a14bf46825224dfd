"""What a call costs, against litellm's own reckoning."""

import litellm
import pytest

from goalgraph.errors import RunError
from goalgraph.models.budget import Budget, Caps
from support.providers.calls import HELLO, Model


def history(tokens):
    """All but its last turn is read from the cache."""
    return [{"role": "user", "content": "word" * tokens}, {"role": "assistant", "content": "Yes."}, *HELLO]


@pytest.mark.parametrize(
    ("name", "tokens", "extra"),
    [
        ("openai/gpt-5.5", 2000, {}),
        ("openai/gpt-5.5", 2000, {"service_tier": "flex"}),
        ("openai/gpt-5.5", 2000, {"service_tier": "priority"}),
        ("openai/gpt-5.5", 280_000, {}),
        ("openai/gpt-6-luna", 280_000, {"service_tier": "flex"}),
        ("openai/gpt-5.5-pro", 2000, {}),
        ("anthropic/claude-sonnet-5", 2000, {}),
        ("anthropic/claude-sonnet-5", 5000, {"cache_control": {"type": "ephemeral"}}),
        ("gemini/gemini-3.1-pro-preview", 2000, {}),
        ("gemini/gemini-3.1-pro-preview", 210_000, {"service_tier": "priority"}),
        ("xai/grok-4.5", 210_000, {}),
    ],
)
def test_cached_long_and_tiered_calls_cost_what_litellm_reckons(stand_in, name, tokens, extra):
    stand_in(name)
    reply = Model(name, extra_body=extra).ask(history(tokens))
    assert reply.input_tokens > tokens and reply.output_tokens > reply.reasoning_tokens > 0
    assert bool(reply.cached_tokens) == (bool(extra) or "claude" not in name)
    assert bool(reply.cache_write_tokens) == ("cache_control" in extra)
    usage = litellm.Usage(
        prompt_tokens=reply.input_tokens,
        completion_tokens=reply.output_tokens,
        total_tokens=reply.input_tokens + reply.output_tokens,
        prompt_tokens_details={"cached_tokens": reply.cached_tokens, "cache_creation_tokens": reply.cache_write_tokens},
    )
    theirs = litellm.cost_per_token(name, usage_object=usage, service_tier=extra.get("service_tier"))
    assert reply.cost == pytest.approx(sum(theirs))


@pytest.mark.parametrize(
    ("name", "client"), [("gemini/gemini-3.5-flash", "auto"), ("xai/grok-4.5", "auto"), ("xai/grok-4.5", "litellm")]
)
def test_thinking_that_shows_only_in_the_total_is_paid_for_and_capped(stand_in, name, client):
    service, model = stand_in(name), Model(name, client=client)
    model.gateway.budget = Budget(Caps(max_tokens=1000))
    reply, usage = model.ask(), service.bills[0].usage
    assert (reply.reasoning_tokens, reply.output_tokens) == (1500, usage["completion_tokens"] + 1500)
    assert reply.cost == pytest.approx(sum(litellm.cost_per_token(name, reply.input_tokens, reply.output_tokens)))
    with pytest.raises(RunError, match="max_tokens=1000"):
        model.ask()
