"""A benchmark study, and a model that answers it as well as it is told to."""

from support.server import completion

QUIZ = """
def play(session):
    reply = session.ask("actor", [{"role": "user", "content": f"{session.config.prompt} {session.item}"}])
    return {"solved": reply.text == "right"}

study = Study(
    subject=play,
    arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}},
    items=range(60),
    hypotheses=[Fisher("solved", higher="a", lower="b")],
)
"""
CUT_OFF = completion("", "length")


def asked(body):
    """The arm's letter, and the item."""
    prompt, item = body["messages"][-1]["content"].split()[:2]
    return prompt, int(item) if item.isdigit() else None


def solving(a, b, instead=lambda prompt, item: None):
    """Of each ten items, arm A solves the first `a` and arm B the first `b`. `instead` may answer otherwise."""

    def respond(body):
        prompt, item = asked(body)
        return instead(prompt, item) or ("right" if item % 10 < {"A": a, "B": b}[prompt] else "wrong")

    return respond


def verdicts(result):
    return [each["verdict"] for each in result.json["hypotheses"]]


def tripped(result):
    return {(each["name"], each["arm"]) for each in result.json["tripwires"] if each["tripped"]}
