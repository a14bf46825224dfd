"""Sessions that are copies by construction, and equal items, count once."""

import shlex

import pytest

from support.quiz import QUIZ, asked, solving, verdicts

ONE_PROMPT = QUIZ.replace("items=range(60)", "replicates=30")


def by_arm(body):
    return "right" if asked(body)[0] == "A" else "wrong"


def sizes(result):
    return [sample["n"] for sample in result.json["hypotheses"][0]["samples"].values()]


@pytest.mark.parametrize("command", ["plan", "register", "run"])
@pytest.mark.parametrize("greedy", ["actor.temperature=0", "actor.seed=7", "actor.top_k=1", "actor.temperature=0.001"])
def test_replicates_of_one_greedy_prompt_are_refused_before_any_spend(lab, server, command, greedy):
    lab.study(ONE_PROMPT)
    result = lab.command(command, "trial", greedy, *server.overrides)
    assert (result.status, server.requests, lab.folder().exists()) == (2, [], False)
    assert "would be copies of one" in result.out + result.err and greedy in result.out + result.err


def test_the_same_answer_drawn_thirty_times_is_evidence(lab, server):
    server.respond = by_arm
    lab.study(ONE_PROMPT)
    result = lab.run(*server.overrides)
    assert (verdicts(result), sizes(result)) == (["supported"], [30, 30])


@pytest.mark.parametrize(
    ("prompt", "units", "verdict"),
    [
        ("{session.replicate}", 30, "supported"),
        ("{session.replicate // 10}", 3, "inconclusive"),
        ("{session.step('look', int)}", 1, "inconclusive"),
    ],
)
def test_greedy_sessions_count_once_for_each_distinct_request(lab, server, prompt, units, verdict):
    server.respond = by_arm
    lab.study(ONE_PROMPT.replace("{session.item}", prompt))
    result = lab.run(*server.overrides, "actor.temperature=0")
    assert (verdicts(result), sizes(result)) == ([verdict], [units, units])
    assert len({row["copy_key"] or row["session_id"] for row in lab.export() if row["arm"] == "a"}) == units


def test_a_judge_that_samples_does_not_make_a_greedy_answer_new(lab, server):
    judged = '    session.ask("judge", [{"role": "user", "content": reply.text}])\n    return {'
    lab.study(ONE_PROMPT.replace("    return {", judged))
    assert "copies" in lab.run(*server.overrides, "actor.temperature=0", "judge.temperature=1", expect=2).err


@pytest.mark.parametrize(
    ("items", "units", "verdict"),
    [("[0, 1, 2] * 20", 3, "inconclusive"), ("[0, 1, 2] * 20, fixed_items=True", 60, "supported")],
)
def test_equal_items_are_one_unit_unless_they_are_all_that_the_study_speaks_of(lab, server, items, units, verdict):
    server.respond = solving(3, 1)
    lab.study(QUIZ.replace("range(60)", items))
    assert f"With {units} " in lab.command("plan", "trial").out
    result = lab.run(*server.overrides)
    assert (verdicts(result), sizes(result)) == ([verdict], [units, units])
    assert len({row["unit_id"] for row in lab.export() if row["arm"] == "a"}) == units


@pytest.mark.parametrize(("solved", "units"), [("session.rng.random() < 0.5", 30), ("session.replicate < 99", None)])
def test_a_task_with_chance_of_its_own_makes_greedy_replicates_differ(lab, server, solved, units):
    lab.study(ONE_PROMPT.replace('reply.text == "right"', solved))
    server.respond = by_arm
    result = lab.run(*server.overrides, "actor.temperature=0", expect=0 if units else 2)
    assert sizes(result) == [units, units] if units else "copies" in result.err


def giving(study, parameters):
    return study.replace('"}])', f'"}}], {parameters})')


@pytest.mark.parametrize("greedy", ["temperature=0", "top_k=1"])
def test_calls_that_are_greedy_by_their_own_parameters_are_copies_too(lab, server, greedy):
    lab.study(giving(ONE_PROMPT, greedy))
    assert f"ask({greedy}) fixes the replies" in lab.run(*server.overrides, expect=2).err and not server.requests
    server.respond = by_arm
    lab.study(giving(ONE_PROMPT, greedy).replace("{session.item}", "{session.replicate // 10}"))
    assert sizes(lab.run(*server.overrides)) == [3, 3]


def test_a_call_that_samples_undoes_a_greedy_setting(lab, server):
    server.respond = by_arm
    lab.study(giving(ONE_PROMPT, "temperature=1"))
    assert sizes(lab.run(*server.overrides, "actor.temperature=0")) == [30, 30]


def test_a_run_names_its_equal_items_and_its_last_command_makes_a_bundle(lab):
    items = [{"id": name, "q": question} for name, question in zip("abc", "xyx", strict=True)]
    play = 'def play(session):\n    return {"y": 1}'
    lab.study(f'{play}\nstudy = Study(subject=play, arms={{"a": {{}}}}, items=Items({items}, id="id"))')
    shown = lab.run().err
    assert "Ids are not compared" in shown
    assert "Only 2 of the 3 items differ: c repeats a." in (lab.folder() / "report.md").read_text()
    _, *words = shlex.split(shown.partition("One file for a reviewer: ")[2].splitlines()[0])
    assert (lab.command(*words).status, (lab.path / "trial.zip").exists()) == (0, True)
