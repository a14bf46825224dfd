"""Does a booking agent get more bookings right when it is told to ask for what it lacks?

The harness has one client and two model names: the agent, and a simulated guest who gives details only when asked.
The guest's model is the same in both arms. We predict more right bookings with the advice, on twelve fixed wishes.
"""

import json

from openai import OpenAI

from goalgraph import McNemar, Study

FIELDS = {"day": {"type": "string", "enum": ["Friday", "Saturday", "Sunday"]}, "people": {"type": "integer"}}
BOOKING = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
TOOL = {"type": "function", "function": {"name": "book_table", "description": "Book a table.", "parameters": BOOKING}}
GUEST = "You are phoning a restaurant for a table for {people} on {day}. Give each detail only when asked. Be brief."
OPENING = "Hello, I would like a table."


def harness(client, agent_model, user_model, policy, wish):
    """Gives the booking that the agent made, if any."""
    agent = [{"role": "system", "content": policy}, {"role": "user", "content": OPENING}]
    guest = [{"role": "system", "content": GUEST.format(**wish)}]
    for _ in range(4):
        said = client.chat.completions.create(model=agent_model, messages=agent, tools=[TOOL]).choices[0].message
        if said.tool_calls:
            return json.loads(said.tool_calls[0].function.arguments)
        guest.append({"role": "user", "content": said.content or "..."})
        answer = client.chat.completions.create(model=user_model, messages=guest).choices[0].message
        guest.append(answer)
        agent += [said, {"role": "user", "content": answer.content or "..."}]
    return None


def play(session):
    with session.endpoint("actor", "user") as model, OpenAI(base_url=model.base_url, api_key=model.api_key) as client:
        booking = harness(client, "actor", "user", session.config.policy, session.item)
    return {"booked": booking is not None, "correct": booking == session.item}


study = Study(
    subject=play,
    items=[{"day": day, "people": people} for day in FIELDS["day"]["enum"] for people in (2, 3, 5, 8)],
    base={"user.model": "local/HuggingFaceTB/SmolLM2-360M-Instruct"},
    arms={
        "plain": {"policy": "You take a restaurant's bookings."},
        "advised": {"policy": "You take a restaurant's bookings. Ask for the day and the number of people first."},
    },
    hypotheses=[McNemar("correct", higher="advised", lower="plain")],
)
