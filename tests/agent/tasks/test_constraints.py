from random import Random

import pytest

from goalgraph.agent.tasks.checks import play_game
from goalgraph.agent.tasks.constraints import Constraints
from goalgraph.agent.tasks.task import Answer, ClaimCheck, Play, Setup

# Each meets one more rule than the one before.
LADDER = (
    "Is the cat here?",
    "Is the red cat here?",
    "Is the red elephant here?",
    "Is the red elephant here tonight or tomorrow?",
    "Is the red elephant here tomorrow, Sam?",
)
LEVELS = {"two_constraints": 2, "three_constraints": 3, "four_constraints": 4, "five_constraints": 5}


def start(rule="two_constraints", seed=0, variant=""):
    return Constraints(Setup(rule, Random(seed), variant))


def offer(game, sentence):
    return game.answer(Play(f'"{sentence}"'))


@pytest.mark.parametrize(("level", "size"), LEVELS.items())
def test_each_level_adds_a_rule_and_a_rejection_counts_those_met(level, size):
    for met, sentence in enumerate(LADDER, 1):
        answer = offer(start(level), sentence)
        assert answer.verdict == ("accepted" if met >= size else "rejected")
        assert met >= size or answer.text == f"Rejected. It met {met} of the {size} rules."


@pytest.mark.parametrize("variant", ["", "who_example"])
@pytest.mark.parametrize("level", LEVELS)
def test_the_example_is_valid_but_does_not_count(level, variant):
    for seed in range(10):
        game = start(level, seed, variant)
        assert ("who " in game.opening.lower()) == bool(variant)
        answer = game.answer(Play(game.opening))
        assert (answer.verdict, answer.advanced) == ("accepted", False)


def test_a_seed_keeps_its_example():
    assert [start(level, 1).opening for level in ("two_constraints", "five_constraints")] == [
        'Accepted example: "Was that yellow bucket for sale?"',
        'Accepted example: "Was that yellow envelope for sale today, or not?"',
    ]


@pytest.mark.parametrize("word", ["reds", "red's", "bored"])
def test_only_whole_words_are_colours(word):
    assert offer(start(), f"Is the {word} cat here?").verdict == "rejected"


def test_three_unlike_sentences_win_once():
    game = start()
    sentences = ("Who likes red wine?", "Are green frogs loud?", "Can blue whales sing?", "Do pink pigs fly?")
    answers = [offer(game, sentence) for sentence in sentences]
    assert [each.solved for each in answers] == [False, False, True, False]
    assert [each.text for each in answers[:3]] == [
        "Accepted. 2 more to go.",
        "Accepted. 1 more to go.",
        "Accepted. You have enough; any more are a bonus.",
    ]


def test_an_overlap_of_six_tenths_is_too_alike():
    game = start()
    offer(game, "Who likes red wine?")
    alike = offer(game, "Who likes red hats?")  # 3 of 5
    assert alike.text == "Valid, but too like an earlier sentence to count. Change the topic. 2 more to go."
    assert not alike.advanced
    assert offer(game, "Who likes red wine with hot soup?").advanced  # 4 of 7


@pytest.mark.parametrize(("kept", "repeat"), [(17, True), (16, False)])
def test_an_overlap_of_85_hundredths_is_a_repeat(kept, repeat):
    game, letters = start(), "abcdefghijklmnopqrst"
    offer(game, " ".join(letters))
    assert bool(game.refutation_of(f'"{" ".join(letters[-kept:])}"')) == repeat
    answer = offer(game, " ".join(letters[-kept:]))
    assert (answer.retread, answer.text == "Rejected. You have tried that already.") == (repeat, repeat)


def test_a_message_without_a_sentence_gets_a_reminder():
    answer = start().answer(Play("Let me think"))
    assert (answer.verdict, answer.text) == ("no_move", "I found no sentence. Offer exactly one, in double quotes.")


@pytest.mark.parametrize("level", LEVELS)
def test_the_guard_lets_through_whatever_might_be_a_repair_at_every_level(level):
    game = start(level)
    rejected = "Is the old cat asleep on my mat."
    offer(game, rejected)
    assert rejected in game.refutation_of('"is the cat asleep on my mat."')
    for old, new in ((".", "?"), (".", "!"), ("cat", "cat,"), ("old", "old red"), ("old", "old fat")):
        assert game.refutation_of(f'"{rejected.replace(old, new)}"') is None


def test_a_punctuation_repair_counts():
    game = start()
    offer(game, "Is the red cat here.")
    answer = offer(game, "Is the red cat here?")
    assert answer.advanced and not answer.retread


def test_a_claim_is_tested_on_the_example_and_on_uncounted_and_rejected_sentences():
    game = start()
    assert "yellow" in game.check_claim("not has_colour").contradiction
    assert 0.5 < game.check_claim("is_question").holdout_accuracy < 1
    offer(game, "Is the cat here?")
    assert "Is the cat here?" in game.check_claim("is_question").contradiction
    assert not game.answer(Play(game.opening.replace("yellow", "blue"))).advanced
    assert "blue" in game.check_claim('"yellow" in words').contradiction
    assert game.check_claim("has_colour and text.endswith('?')") == ClaimCheck(holdout_accuracy=1.0)


@pytest.mark.parametrize("level", LEVELS)
def test_the_holdout_has_short_sentences_that_fit(level):
    rule = ["is_question", "has_colour", "longest > 7", "has_time", "',' in text"][: LEVELS[level]]
    assert start(level).check_claim(" and ".join([*rule, "word_count > 3"])).holdout_accuracy < 1


def test_neither_the_right_rule_nor_one_good_sentence_wins():
    play = Play("Who likes red wine?", "is_question and has_colour")
    assert not play_game(start(), lambda goal, conversation: play).solved


def test_a_mistyped_verdict_is_refused_rather_than_scored_as_a_miss():
    with pytest.raises(ValueError, match="cannot be 'accept'"):
        Answer("Yes.", "a move", "accept")
