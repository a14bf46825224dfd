"""Does a stored conversation still open? One registration is finished, and one stopped at a cap."""

from goalgraph import Study

YES_OR_NO = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}


def play(session):
    messages = [{"role": "system", "content": session.config.prompt}]
    for turn in range(3):
        messages.append({"role": "user", "content": f"Turn {turn}, café"})
        messages.append(session.ask("actor", messages).message)
        session.record(ok=session.ask("judge", messages[-1:], schema=YES_OR_NO).data["ok"])
    return {"length": len(messages[-1]["content"])}


study = Study(subject=play, arms={"a": {"prompt": "A"}, "b": {"prompt": "B"}})
