"""A load test, not an experiment: every session holds a conversation that grows by one call a turn."""

from typing import Any

from goalgraph import MannWhitney, Session, Study


def play(session: Session) -> dict[str, Any]:
    messages = [{"role": "system", "content": session.config.prompt}]
    for turn in range(session.config.turns):
        messages.append({"role": "user", "content": f"This is turn {turn} of session {session.replicate}. Go on."})
        reply = session.ask("actor", messages)
        messages.append(reply.message)
        session.record(answer=reply.text, length=len(reply.text))
    return {"total": sum(len(message["content"]) for message in messages)}


study = Study(
    subject=play,
    base={"turns": 20},
    arms={"brief": {"prompt": "Be brief."}, "kind": {"prompt": "Be kind."}},
    hypotheses=[MannWhitney("total", higher="brief", lower="kind")],
)
