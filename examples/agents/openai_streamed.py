"""Does asking for brevity shorten a weather assistant's answers?

The assistant streams from the `openai` SDK's Chat Completions, and has a thermometer. It is asked about eight towns.
We predict fewer words when it is told to be brief. Whether it gave the temperature is recorded, but not tested.
"""

from openai import OpenAI, pydantic_function_tool
from pydantic import BaseModel

from goalgraph import SignFlip, Study

DEGREES = {"Oslo": 11, "Cairo": 34, "Lima": 19, "Perth": 27, "Quito": 14, "Hanoi": 31, "Porto": 22, "Dakar": 29}


class GetTemperature(BaseModel):
    """Get the temperature in a town now, in degrees Celsius."""

    town: str


def assistant(client, model, system, question):
    """Yields its words as they come."""
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    tools = [pydantic_function_tool(GetTemperature)]
    while True:
        with client.chat.completions.stream(model=model, messages=messages, tools=tools) as stream:
            yield from (event.delta for event in stream if event.type == "content.delta")
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return
        messages.append(message)
        for call in message.tool_calls:
            degrees = DEGREES.get(call.function.parsed_arguments.town, "There is no such town.")
            messages.append({"role": "tool", "tool_call_id": call.id, "content": str(degrees)})


def play(session):
    answer = ""
    with session.endpoint() as model, OpenAI(base_url=model.base_url, api_key=model.api_key) as client:
        for words in assistant(client, model.name, session.config.system, f"How warm is it in {session.item}?"):
            answer += words
    return {"answer": answer, "words": len(answer.split()), "correct": str(DEGREES[session.item]) in answer}


study = Study(
    subject=play,
    items=list(DEGREES),
    base={"limits.calls": 4},
    arms={"plain": {"system": "You report the weather."}, "brief": {"system": "You report the weather. Be brief."}},
    hypotheses=[SignFlip("words", higher="plain", lower="brief")],
)
