"""Is one arm slower? Its three items are each listed twice, and one session never ends."""
from goalgraph import MannWhitney, Study


def play(session):
    reply = session.ask("actor", [{"role": "user", "content": f"{session.config.prompt} {session.item}"}])
    return {"length": len(reply.text), "cost": 7, "time": float("inf") if session.item == 0 else 1.0}


study = Study(
    subject=play,
    arms={"a": {"prompt": "A long one"}, "b": {"prompt": "B"}},
    items=[0, 1, 2] * 2,
    hypotheses=[MannWhitney("length", higher="a", lower="b"), MannWhitney("time", higher="a", lower="b")],
)
