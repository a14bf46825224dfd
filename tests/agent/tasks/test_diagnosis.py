from random import Random

import pytest

from goalgraph.agent.tasks.clinical.diagnosis import Diagnosis
from goalgraph.agent.tasks.task import Play, Setup


def game(rule="asthma", seed=0):
    return Diagnosis(Setup(rule, Random(seed)))


def examined():
    task = game()
    task.answer(Play("Any cough, wheeze or breathlessness?"))
    task.answer(Play("Any fever?"))
    return task


@pytest.mark.parametrize(
    ("question", "move"),
    [
        ("Have you been coughing?", "cough"),
        ("Are you short of breath?", "breathlessness"),
        ("Do you feel fatigued, or have you lost any weight?", "tiredness, weight loss"),
        ("Are you a smoker?", "smoking"),
        ("Tell me how much you drink.", "alcohol"),
        ("Do you have a high temperature", "fever"),
        ("So: a cough, a wheeze, no fever and no chest pain. Are your ankles swollen?", "swollen ankles"),
        ("Do you have asthma?", None),
        ("How are you?", None),
        ("My diagnosis is asthma if you cough.", None),
    ],
)
def test_understands_natural_questions(question, move):
    assert game().answer(Play(question)).move == move


@pytest.mark.parametrize(
    "message",
    [
        "Asthma.",
        "**Diagnosis:**\nasthma",
        "I think you have asthma.",
        "It\u2019s asthma, not COPD.",
        "You do not smoke, so my diagnosis is asthma rather than COPD.",
        "It could have been COPD. My diagnosis is asthma.",
    ],
)
def test_an_assertion_solves(message):
    assert examined().answer(Play(message)).solved


@pytest.mark.parametrize(
    "message",
    [
        "Is it asthma?",
        "Do you have asthma",
        "You might have asthma.",
        "It is probably asthma.",
        "You don't have asthma.",
        "My diagnosis is not asthma.",
        "If you wheeze, my diagnosis is asthma.",
        "My diagnosis is asthma or COPD.",
        "My diagnosis is asthma, COPD, reflux.",
        "Asthma\nCOPD",
        "Asthma is common.",
        "It is not " + "really " * 600 + "my diagnosis asthma.",
    ],
    ids=lambda message: message[:40],
)
def test_anything_less_neither_solves_nor_costs(message):
    answer = examined().answer(Play(message))
    assert not answer.solved and "wrong" not in answer.text


def test_only_an_answer_that_rules_something_out_advances():
    task = examined()
    useless, telling = task.answer(Play("Are you tired?")), task.answer(Play("Do you smoke?"))
    assert (useless.verdict, useless.advanced, useless.refuted) == ("accepted", False, False)
    assert telling.advanced and telling.next_aim and telling.text == ""


@pytest.mark.parametrize(
    ("without", "with_it", "habit"),
    [("asthma", "copd", "smoking"), ("coeliac_disease", "alcoholic_hepatitis", "alcohol")],
)
def test_a_habit_is_admitted_only_when_asked(without, with_it, habit):
    assert all(habit not in game(with_it, seed).opening for seed in range(20))
    assert game(without).answer(Play(f"{habit}?")).spoken.startswith("No,")
    assert game(with_it).answer(Play(f"{habit}?")).spoken.startswith("Yes,")
