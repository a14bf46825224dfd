import re
from random import Random

import pytest

from goalgraph.agent.tasks.checks import play_game
from goalgraph.agent.tasks.task import Play, Setup
from goalgraph.agent.tasks.transformation import Transformation, distance, nearer, pieces


def start(rule="is_question", seed=0):
    game = Transformation(Setup(rule, Random(seed)))
    return game, *re.findall('"([^"]+)"', game.goal)


def offer(game, sentence):
    return game.answer(Play(f'"{sentence}"'))


def test_a_punctuation_mark_is_one_edit_and_case_is_none():
    assert distance(pieces("The cook buys ink."), pieces("the COOK buys ink ?")) == 1
    assert distance(pieces("The cook buys ink."), pieces("The shy cook buys.")) == 2


def test_nearer_gives_every_edit_on_a_shortest_way():
    assert set(nearer(("a", "b", "c"), ("x", "c"))) == {("x", "b", "c"), ("a", "x", "c"), ("a", "c"), ("b", "c")}


@pytest.mark.parametrize("rule", Transformation.rules)
def test_every_game_can_be_won_without_knowing_the_rule(rule):
    for seed in range(30):
        game = play_game(start(rule, seed)[0], Transformation.solve, max_turns=12)
        assert game.solved and len(game.answers) >= 3


@pytest.mark.parametrize("rule", Transformation.rules)
def test_leaping_to_the_target_does_not_win(rule):
    game, _, target = start(rule)
    assert not play_game(game, lambda goal, conversation: Play(f'"{target}"', "true")).solved


def test_a_forbidden_step_stays_put_and_is_evidence():
    game, here, _ = start()
    assert game.check_claim("true").holdout_accuracy == 0.5
    answer = offer(game, here.replace("?", "."))
    assert (answer.verdict, answer.retread) == ("rejected", False)
    assert "breaks my rule" in answer.text and answer.text.endswith(f'"{here}"')
    assert game.check_claim("true").contradiction


def test_an_oversized_step_is_no_evidence_and_is_answered_alike_whatever_the_rule_says():
    game, _, _ = start()
    replies = {offer(game, f"Nothing like it at all{mark}").text.split(":")[0] for mark in ".?"}
    assert replies == {"Too big"}
    assert game.check_claim("true").holdout_accuracy == 0.5
    assert game.check_claim("is_question and 'nothing' not in words").contradiction is None


def test_two_edits_are_a_step_but_three_or_none_are_not():
    game, here, _ = start()
    assert offer(game, here).text.startswith("Nothing changed.")
    assert offer(game, f"And so then {here}").text.startswith("Too big")
    assert offer(game, f"And so {here}").verdict == "accepted"


def test_both_ends_are_evidence():
    game, here, target = start()
    for end in (here, target):
        assert end in game.check_claim(f'text != "{end}"').contradiction


def test_going_back_and_forth_advances_once():
    game, here, _ = start()
    step = Transformation.solve(game.goal, [])
    answers = [game.answer(step), offer(game, here), game.answer(step)]
    assert [(each.verdict, each.advanced) for each in answers] == [("accepted", True), *[("accepted", False)] * 2]


def test_the_target_is_reached_once():
    game, _, target = start()
    assert play_game(game, Transformation.solve).solved
    answers = [offer(game, f"So {target}"), offer(game, target)]
    assert [(each.verdict, each.solved) for each in answers] == [("accepted", False)] * 2


def test_the_guard_knows_a_forbidden_step_but_not_its_repair():
    game, here, _ = start()
    broken = f"So {here[:-1]}."
    assert game.refutation_of(f'"{broken}"') is None
    offer(game, broken)
    assert "broke the rule" in game.refutation_of(f'"{broken}"')
    assert offer(game, broken).retread
    assert game.refutation_of(f'"So {here}"') is None


def test_the_guard_forgets_an_oversized_step_once_the_player_has_moved():
    game, here, _ = start()
    far = f'"And so then {here}"'
    game.answer(Play(far))
    assert game.refutation_of(far)
    offer(game, f"Then {here}")
    assert game.refutation_of(far) is None
