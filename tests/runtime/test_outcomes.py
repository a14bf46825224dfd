"""Whatever a subject measures is kept as it is, beside what we measure."""

import json

import pytest

from support.quiz import verdicts

TIMED = """
def play(session):
    slow = session.config.slow
    value = %s if slow and session.replicate < 8 else 1 + session.replicate %% 4 + (not slow)
    session.record(value=value)
    return {"value": session.step("measure", lambda: value)}
study = Study(subject=play, arms={"a": {"slow": True}, "b": {"slow": False}}, replicates=12, hypotheses=[%s])
"""
RANKS, MEANS = (f'{test}("value", higher="a", lower="b")' for test in ("MannWhitney", "SignFlip"))


def strictly(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_infinity_is_kept_and_ranked_highest_and_a_test_of_means_refuses_it(lab):
    lab.study(TIMED % ('float("inf")', f"{RANKS}, {MEANS}"))
    result = lab.run(expect=3)
    ranks, means = strictly(result.out)["hypotheses"]
    assert (ranks["samples"]["a"]["n"], ranks["effect"]) == (12, pytest.approx((8 + 4 * 9 / 32) / 12))
    assert (means["verdict"], "MannWhitney" in means["reasons"][0]) == ("invalid", True)
    assert lab.command("mlflow").status == 0
    assert lab.export()[0]["value"] == lab.export("--turns")[0]["value"] == "inf"
    for line in (lab.folder() / "sessions" / "a-r0.jsonl").read_text().splitlines():
        strictly(line)
    assert lab.command("verify", "trial").status == 0


@pytest.mark.parametrize("value", ["1.7e308", "-1.7e308", "5e-324", "10**400"])
def test_no_finite_value_crashes_the_report(lab, value):
    lab.study(TIMED % (value, RANKS))
    result = lab.run()
    assert strictly(result.out)["hypotheses"][0]["samples"]["a"]["n"] == 12
    assert (len(lab.export()), lab.command("verify", "trial").status) == (24, 0)


CLASHES = """
def play(session):
    session.ask("actor", [{"role": "user", "content": session.arm}])
    session.record(cost=5)
    return {"cost": 100 * (session.arm == "a"), "tripped": "over a stone"}
study = Study(subject=play, arms={"a": {}, "b": {}}, replicates=6, hypotheses=[%s])
"""
PRICES = ("actor.input_price=1000", "actor.output_price=1000")


def test_an_outcome_does_not_replace_a_measured_column(lab, server):
    lab.study(CLASHES % "")
    assert "own.cost" in lab.run(*server.overrides, *PRICES).json["cautions"][0]
    session, turn = lab.export()[0], lab.export("--turns")[0]
    assert (session["cost"], session["own.cost"], turn["cost"], turn["own.cost"]) == ("0.018", "100", "0.018", "5")
    assert (session["tripped"], session["own.tripped"]) == ("", "over a stone")


def test_a_plan_that_tests_such_an_outcome_gets_the_subjects_and_keeps_ours(lab, server):
    lab.study(CLASHES % 'MannWhitney("cost", higher="a", lower="b")')
    result = lab.run(*server.overrides, *PRICES)
    assert (verdicts(result), "measured.cost" in result.json["cautions"][0]) == (["supported"], True)
    assert (lab.export()[0]["cost"], lab.export()[0]["measured.cost"]) == ("100", "0.018")
