"""Does a stored study still open? Its second session stopped midway, for want of ready.txt."""

from pathlib import Path

from goalgraph import MannWhitney, Study, Tripwire


def play(session):
    reply = session.ask("actor", [{"role": "user", "content": f"{session.config.word}, café"}])
    session.record(answer=reply.text)
    session.attach("bytes.bin", b"\x00\xff")
    session.step("wait", lambda: session.config.word == "Hello" or Path("ready.txt").read_text())
    return {"length": len(reply.text)}


study = Study(
    subject=play,
    arms={"hello": {"word": "Hello"}, "bye": {"word": "Goodbye"}},
    hypotheses=[MannWhitney("length", higher="bye", lower="hello")],
    tripwires=[Tripwire("length > 0")],
)
