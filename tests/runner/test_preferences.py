"""`Preference`: a judge that compares two arms' answers."""

import json
import re

import pytest

from support.server import Raw, schema_of

STUDY = """
study = Study(
    subject=answer_prompt,
    items=[{"q": f"q{n}"} for n in range(12)],
    %s,
    hypotheses=[Preference("%s", of="answer", higher=%s, lower=%s)],
)
"""
ARMS = 'arms={"new": {"prompt": "good {q}"}, "old": {"prompt": "a poor one {q}"}}'


def shown(body):
    return re.findall(r"<text_[AB]_\w+>\n(.*)\n</", body["messages"][-1]["content"])


@pytest.fixture
def model(server):
    """The actor repeats its prompt, and the judge picks the good answer."""
    server.judge = lambda a, b: "A" if "good" in a else "B"

    def respond(body):
        if not schema_of(body):
            return body["messages"][-1]["content"]
        verdict = server.judge(*shown(body))
        return verdict if isinstance(verdict, Raw) else json.dumps({"reason": "So.", "verdict": verdict})

    server.respond = respond
    return server


def study(lab, rubric="Which is better?", arms=ARMS, higher='"new"', lower='"old"'):
    lab.study(STUDY % (arms, rubric, higher, lower))


def test_each_pair_is_compared_once_in_each_order_and_verified(lab, model):
    sound = model.judge
    model.judge = lambda a, b: "tie" if "q0" in a else "A" if "q2" in a else sound(b, a) if "q3" in a else sound(a, b)
    study(lab)
    [result] = lab.run(*model.overrides).json["hypotheses"]
    assert (result["verdict"], result["effect"]) == ("supported", pytest.approx(8 / 12))
    judged = [tuple(shown(body)) for body in model.requests if schema_of(body)]
    assert len(judged) == len(set(judged)) == 24
    assert not re.search(r"\b(new|old)\b", json.dumps(model.requests))
    rows = {each["session_id"]: each for each in lab.export()}
    assert [rows[f"new-r0-i{n}"]["preferred"] for n in range(4)] == ["0.5", "1.0", "0.5", "0.0"]
    assert [rows[f"old-r0-i{n}"]["preferred_flipped"] for n in range(4)] == ["False", "False", "True", "False"]
    lab.run(*model.overrides)
    assert len(model.requests) == 48
    assert lab.command("verify", "trial").status == 0
    block = lab.folder() / "blocks" / "block-r0-i3.jsonl"
    block.write_text(block.read_text().replace('"preferred":0.0', '"preferred":1.0'))
    assert "blocks/block-r0-i3.jsonl was edited" in lab.command("verify", "trial").out


def test_a_judge_that_always_prefers_the_first_answer_gives_no_verdict(lab, model):
    model.judge = lambda a, b: "A"
    study(lab)
    [result] = lab.run(*model.overrides).json["hypotheses"]
    assert (result["verdict"], result["effect"], result["p"]) == ("inconclusive", 0, 1)


def test_an_outage_of_the_judge_is_waited_out_and_a_new_rubric_is_exploratory(lab, model):
    sound = model.judge
    model.judge = lambda a, b: Raw(500, "down")
    study(lab)
    lab.run(*model.overrides, "runner.retries=0", "runner.concurrency=1", expect=1)
    model.judge = sound
    assert lab.run(*model.overrides).json["hypotheses"][0]["verdict"] == "supported"
    model.judge = lambda a, b: sound(b, a)
    study(lab, "Which is longer?")
    assert lab.command("amend", "trial", *model.overrides, "--reason", "Length.").status == 0
    results = lab.run(*model.overrides).json["hypotheses"]
    assert [(each["verdict"], each["effect"]) for each in results] == [("supported", 1), ("exploratory", -1)]
    assert sum(not schema_of(body) for body in model.requests) == 24


def test_levels_are_compared_cell_by_cell_in_other_processes(lab, model):
    factors = 'factors={"prompt": ["good {q}", "poor {q}"], "system": ["x", "y"]}'
    study(lab, arms=factors, higher='{"prompt": "good {q}"}', lower='{"prompt": "poor {q}"}')
    path = lab.path / "studies/trial.py"
    path.write_text(
        path.read_text().replace("    items=", '    scorers={"n": lambda s, o: len(o["answer"])},\n    items=')
    )
    result = lab.run(*model.overrides, "runner.backend=processes")
    assert result.json["hypotheses"][0]["verdict"] == "supported"
    assert len(model.requests) == 48 + 48
    assert {each["n"] for each in lab.export()} == {"7", "8"}
