"""Does a vote of three tries multiply better than one try?

The agent, on the `openai` SDK's async Chat Completions, makes its tries at once, each with a calculator.
We predict more right answers from the vote, on twelve fixed sums.
"""

import asyncio
import json
import re
from statistics import mode

from openai import AsyncOpenAI

from goalgraph import McNemar, Study

NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}
TOOL = {"type": "function", "function": {"name": "multiply", "description": "Multiply a by b.", "parameters": NUMBERS}}


async def attempt(client, model, question):
    messages = [{"role": "user", "content": question}]
    while True:
        completion = await client.chat.completions.create(model=model, messages=messages, tools=[TOOL])
        message = completion.choices[0].message
        if not message.tool_calls:
            numbers = re.findall(r"\d+", (message.content or "").replace(",", ""))
            return numbers[-1] if numbers else ""
        messages.append(message)
        for call in message.tool_calls:
            match json.loads(call.function.arguments):
                case {"a": int(a), "b": int(b)}:
                    result = str(a * b)
                case _:
                    result = "a and b must be whole numbers."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def agent(client, model, question, tries):
    return mode(await asyncio.gather(*(attempt(client, model, question) for _ in range(tries))))


async def play(session):
    a, b = session.item
    answer = ""  # which stands if the agent meets its limit
    with session.endpoint() as model:
        async with AsyncOpenAI(base_url=model.base_url, api_key=model.api_key) as client:
            answer = await agent(client, model.name, f"What is {a} times {b}?", session.config.tries)
    return {"answer": answer, "correct": answer == str(a * b)}


study = Study(
    subject=play,
    items=[(317 + 41 * n, 853 - 29 * n) for n in range(12)],
    base={"limits.calls": 12},
    arms={"once": {"tries": 1}, "vote": {"tries": 3}},
    hypotheses=[McNemar("correct", higher="vote", lower="once")],
)
