"""A prompt with an image inline."""

from goalgraph import Study

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/gif;base64,R0lGODlhYWJj"}}


def play(session):
    messages = [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, IMAGE]}]
    first = session.ask("actor", messages)
    second = session.ask("actor", [*messages, first.message, {"role": "user", "content": "Are you sure?"}])
    return {"length": len(second.text)}


study = Study(subject=play, arms={"a": {}}, replicates=1)
