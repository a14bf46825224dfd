"""Does a planning step help an agent to price an order?

The agent is smolagents' ToolCallingAgent with a price list. (Its CodeAgent would run the model's Python in this
process.) We predict more right totals when it plans first, on twelve fixed orders.
"""

import re

from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool

from goalgraph import McNemar, Study

PRICES = {"kettle": 23, "lamp": 41, "stool": 17, "clock": 29}


@tool
def get_price(product: str) -> str:
    """Get the price of one unit of a product, in euros.

    Args:
        product: The product's name, in the singular.
    """
    return str(PRICES.get(product, "There is no such product."))


def play(session):
    product, count = session.item
    answer = ""  # which stands if the agent meets its limit
    with session.endpoint() as model:
        agent = ToolCallingAgent(
            tools=[get_price],
            model=OpenAIModel(model_id=model.name, api_base=model.base_url, api_key=model.api_key),
            planning_interval=session.config.planning_interval,
            verbosity_level=LogLevel.OFF,
        )
        answer = str(agent.run(f"What do {count} {product}s cost, in euros?"))
    return {"answer": answer, "correct": str(count * PRICES[product]) in re.findall(r"\d+", answer)}


study = Study(
    subject=play,
    items=[(product, count) for product in PRICES for count in (3, 7, 12)],
    base={"limits.calls": 6},
    arms={"direct": {"planning_interval": None}, "planned": {"planning_interval": 10}},
    hypotheses=[McNemar("correct", higher="planned", lower="direct")],
)
