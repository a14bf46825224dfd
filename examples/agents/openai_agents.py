"""Does a triage agent lose answers that the specialist behind it would give?

The agents are written in OpenAI's Agents SDK. A customer asks where one of twelve orders is, either of the specialist
or of a front desk that must hand off to it. We predict more right answers when the specialist is asked directly.
"""

from contextlib import suppress

from agents import Agent, ModelBehaviorError, OpenAIProvider, RunConfig, Runner, function_tool, set_tracing_disabled

from goalgraph import McNemar, Study

set_tracing_disabled(True)  # or the SDK posts every prompt to OpenAI

ORDERS = {f"A{310 + 7 * n}": town for n, town in enumerate(["Leeds", "Ghent", "Turin", "Porto", "Malmo", "Brno"] * 2)}


@function_tool
def track_order(order: str) -> str:
    """Find where an order is now.

    Args:
        order: The order's number, such as A100.
    """
    return ORDERS.get(order, "There is no such order.")


specialist = Agent(name="Shipping", instructions="Tell customers where their orders are.", tools=[track_order])
front_desk = Agent(name="Front desk", instructions="Hand each customer to the right agent.", handoffs=[specialist])


async def play(session):
    first = front_desk if session.config.triage else specialist
    answer = ""  # which stands if the agent meets its limit, or calls a tool that it has not got
    with session.endpoint() as model, suppress(ModelBehaviorError):
        provider = OpenAIProvider(base_url=model.base_url, api_key=model.api_key)
        config = RunConfig(model=model.name, model_provider=provider)
        answer = (await Runner.run(first, f"Where is my order {session.item}?", run_config=config)).final_output
    return {"answer": answer, "correct": ORDERS[session.item] in answer}


study = Study(
    subject=play,
    items=list(ORDERS),
    base={"limits.calls": 5},
    arms={"direct": {"triage": False}, "triage": {"triage": True}},
    hypotheses=[McNemar("correct", higher="direct", lower="triage")],
)
