"""Does a calendar tool help an agent to name the day of the week?

The agent is the `anthropic` SDK's tool runner. Both arms can count the days between dates, and one can also look up a
weekday. We predict more right answers with that tool, on twelve fixed dates.
"""

from datetime import date, timedelta

from anthropic import Anthropic, beta_tool

from goalgraph import McNemar, Study


@beta_tool
def days_between(first: str, last: str) -> str:
    """Count the days from one date to another.

    Args:
        first: The earlier date, as YYYY-MM-DD.
        last: The later date, as YYYY-MM-DD.
    """
    return str((date.fromisoformat(last) - date.fromisoformat(first)).days)


@beta_tool
def get_weekday(day: str) -> str:
    """Get the day of the week on which a date falls.

    Args:
        day: The date, as YYYY-MM-DD.
    """
    return date.fromisoformat(day).strftime("%A")


def agent(client, model, tools, question):
    messages = [{"role": "user", "content": question}]
    last = client.beta.messages.tool_runner(model=model, max_tokens=4096, tools=tools, messages=messages).until_done()
    return "".join(block.text for block in last.content if block.type == "text")


def play(session):
    tools = [days_between, get_weekday] if session.config.calendar else [days_between]
    answer = ""  # which stands if the agent meets its limit
    with session.endpoint() as model, Anthropic(base_url=model.base_url, api_key=model.api_key) as client:
        answer = agent(client, model.name, tools, f"On which day of the week is {session.item}? Name only that day.")
    return {"answer": answer, "correct": date.fromisoformat(session.item).strftime("%A") in answer}


study = Study(
    subject=play,
    items=[str(date(2041, 3, 9) + timedelta(days=431 * n)) for n in range(12)],
    base={"limits.calls": 4},
    arms={"counting": {"calendar": False}, "calendar": {"calendar": True}},
    hypotheses=[McNemar("correct", higher="calendar", lower="counting")],
)
