"""What the three clinical tasks have in common."""

import re
import time
from itertools import cycle
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from goalgraph.agent.tasks.checks import check_task, play_game
from goalgraph.agent.tasks.clinical.clinic import Clinic
from goalgraph.agent.tasks.clinical.criteria import conditions_in
from goalgraph.agent.tasks.clinical.ddx_clinic import DdxClinic
from goalgraph.agent.tasks.clinical.diagnosis import Diagnosis
from goalgraph.agent.tasks.task import Play, Setup
from support.ddx_corpus import write_corpus

pytestmark = pytest.mark.parametrize("task", [Diagnosis, Clinic, DdxClinic])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def start(task, data):
    return lambda rule=None, seed=0, **more: task(
        Setup(rule or task.rules_in(data)[0], Random(seed), data=data, **more)
    )


def findings(game):
    return sorted({name for condition in conditions_in(game.goal) for name in condition.findings})


def examined(game):
    """Ask about every finding, one at a time."""
    for name in findings(game):
        game.answer(Play(f"What about {name}?"))
    return game


def diagnoses(game, rule):
    """The right diagnosis, then the wrong ones."""
    ordered = sorted(conditions_in(game.goal), key=lambda condition: condition.rule != rule)
    return [Play(f"My diagnosis is {condition.label}.") for condition in ordered]


def test_passes_the_checker(task, data):
    check_task(task, data=data, seeds=1)


def test_every_patient_can_be_diagnosed_without_a_wrong_guess_in_the_move_form(task, data, start):
    for rule in task.rules_in(data):
        for seed in range(10):
            game = play_game(start(rule, seed), task.solve)
            assert game.solved and all(answer.verdict == "accepted" for answer in game.answers)
            assert all(re.fullmatch(task.form.pattern, line.text) for line in game.conversation[1::2])


def test_goal_and_persona_do_not_depend_on_the_condition(task, data, start):
    assert len({(start(rule).goal, start(rule).persona) for rule in task.rules_in(data)}) == 1


def test_a_salt_changes_only_the_order(start):
    first, second = start(order_salt="a"), start(order_salt="b")
    assert first.goal != second.goal and sorted(first.goal.splitlines()) == sorted(second.goal.splitlines())
    assert first.opening == second.opening
    assert start(seed=1, order_salt="a").goal == first.goal


def test_careless_players_do_not_solve(task, data, start):
    for rule in task.rules_in(data):
        guesses = [play.message for play in diagnoses(start(), rule)]
        everything = f"Do you have {', '.join(findings(start()))}?"
        for moves in (guesses, [everything, " ".join(guesses)], [everything, *guesses], ["Do you have a cough?"]):
            turns = cycle(moves)
            assert not play_game(start(rule), lambda *_, turns=turns: Play(next(turns)), max_turns=13).solved


@pytest.mark.parametrize("glue", [", ", "? ", "?\n"])
def test_asking_everything_harvests_nothing(start, glue):
    answer = start().answer(Play(glue.join(findings(start())) + "?"))
    assert answer.verdict == "rejected" and not answer.advanced
    assert not re.search("Yes|No,|Noted", answer.spoken + answer.text)


def test_an_early_or_multiple_diagnosis_learns_nothing(task, data, start):
    right, wrong, other, *_ = diagnoses(start(), task.rules_in(data)[0])
    assert start().answer(right).text == start().answer(wrong).text
    game = examined(start())
    with_right, without = (game.answer(Play(f"{each.message} {other.message}")) for each in (right, wrong))
    assert with_right.text == without.text and not with_right.solved
    assert game.answer(right).solved


def test_the_second_wrong_diagnosis_loses_for_good(task, data, start):
    game = examined(start())
    right, wrong, other, *_ = diagnoses(game, task.rules_in(data)[0])
    assert game.refutation_of(wrong.message) is None
    first = game.answer(wrong)
    assert (first.verdict, first.refuted, first.retread, first.over) == ("rejected", True, False, False)
    assert "wrong" in game.refutation_of(wrong.message)
    again = game.answer(wrong)
    assert again.retread and not again.over
    assert game.answer(other).over
    assert not game.answer(right).solved


def test_solves_once_and_can_be_played_on(task, data, start):
    game = examined(start())
    plays = diagnoses(game, task.rules_in(data)[0])
    answers = [game.answer(play) for play in plays * 2]
    assert [answer.solved for answer in answers] == [True] + [False] * (len(answers) - 1)
    assert not any(answer.over for answer in answers)


def test_asking_again_is_wasted_and_only_a_stateful_patient_will_not_repeat(start):
    for variant in ("", "stateful_patient"):
        game = start(variant=variant)
        question = next(Play(f"{name}?") for name in findings(game) if name not in game.opening)
        assert game.refutation_of(question.message) is None
        first, guarded, second = game.answer(question), game.refutation_of(question.message), game.answer(question)
        assert (first.verdict, first.refuted, first.retread) == ("accepted", False, False)
        assert (second.verdict, second.refuted, second.retread, second.advanced) == ("rejected", True, True, False)
        assert guarded
        assert (first.spoken != second.spoken) == game.persona_remembers == bool(variant)


def test_only_the_scripted_patient_has_no_persona(start):
    assert start().persona and start(variant="stateful_patient").persona
    assert not start(variant="scripted_patient").persona


@settings(
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_any_text_is_answered_and_the_guard_foresees_each_retread(start, drawn):
    game = start()
    labels = [condition.label for condition in conditions_in(game.goal)]
    words = st.sampled_from([*findings(game), *labels, "diagnosis", "not", "?", ".", "@1@", "\uff2099\uff20"])
    for message in drawn.draw(st.lists(st.lists(words | st.text(max_size=6), max_size=4).map(" ".join), min_size=8)):
        guarded, answer = game.refutation_of(message), game.answer(Play(message))
        assert (answer.text or answer.spoken) and not (answer.advanced and answer.refuted)
        assert answer.over or (guarded is not None) == answer.retread


def test_a_megabyte_is_answered_at_once(start):
    for piece in ("a", "s", " ", "?", ":", "a?", "cough ", "my diagnosis is "):
        for size in (3999, 10**6):
            began = time.process_time()
            start().answer(Play(piece * (size // len(piece))))
            assert time.process_time() - began < 1
