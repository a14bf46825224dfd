"""The default cap, where a whole round is sent before any of its replies is seen."""

from support.providers import StandIn
from support.server import completion

SORTED = """
def play(session):
    return {"said": session.ask("actor", [{"role": "user", "content": str(session.item)}]).text}

study = Study(subject=play, items=list(range(100)), arms={"a": {}, "b": {}})
"""


def test_a_batch_keeps_near_its_cap_although_the_easy_items_come_first(lab, monkeypatch):
    with StandIn("openai") as service:
        for name, value in service.env.items():
            monkeypatch.setenv(name, value)
        service.respond = lambda body: completion(
            "Done", usage=(10, 100 if int(body["messages"][0]["content"]) < 10 else 15_000)
        )
        lab.study(SORTED)
        assert "default cap" in lab.run("actor.model=openai/gpt-6-astra", "runner.batch=on", expect=1).err
    spent = sum(float(row["cost"] or 0) for row in lab.export())
    assert 9 < spent < 11
