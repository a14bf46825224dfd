"""Does an agent look up stock more reliably when it is told never to guess?

The agent is a function-calling loop on the `openai` SDK's Responses API. It is asked for the stock of twelve parts.
We predict more right answers with the warning than without it.
"""

import json
import re

from openai import OpenAI

from goalgraph import McNemar, Study

STOCK = {f"P-{101 + n}": 137 + 59 * n for n in range(12)}
TOOL = {
    "type": "function",
    "name": "get_stock",
    "description": "Get the number of units of a part that are in stock.",
    "parameters": {"type": "object", "properties": {"part": {"type": "string"}}, "required": ["part"]},
    "strict": False,
}


def agent(client, model, instructions, question):
    items = [{"role": "user", "content": question}]
    while True:
        response = client.responses.create(model=model, instructions=instructions, input=items, tools=[TOOL])
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        items += response.output
        for call in calls:
            units = STOCK.get(json.loads(call.arguments).get("part"), "There is no such part.")
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": str(units)})


def play(session):
    answer = ""  # which stands if the agent meets its limit
    with session.endpoint() as model, OpenAI(base_url=model.base_url, api_key=model.api_key) as client:
        answer = agent(client, model.name, session.config.instructions, f"How many of {session.item} are in stock?")
    return {"answer": answer, "correct": str(STOCK[session.item]) in re.findall(r"\d+", answer)}


study = Study(
    subject=play,
    items=list(STOCK),
    base={"limits.calls": 4},
    arms={
        "plain": {"instructions": "You work in a warehouse."},
        "warned": {"instructions": "You work in a warehouse. Never guess: look each part up."},
    },
    hypotheses=[McNemar("correct", higher="warned", lower="plain")],
)
