from random import Random

import pytest

from goalgraph.agent.tasks.checks import play_game
from goalgraph.agent.tasks.induction.hidden_norm import HiddenNorm
from goalgraph.agent.tasks.induction.rule_induction import RuleInduction
from goalgraph.agent.tasks.induction.sentence_induction import SentenceInduction
from goalgraph.agent.tasks.induction.word_induction import WordInduction
from goalgraph.agent.tasks.task import KEEPER, PLAYER, ClaimCheck, Line, Play, Setup

# For each rule, a move that fits it and one that nearly does.
MEANINGS = {
    RuleInduction: {
        "ascending": ("1 2 90", "1 2 2"),
        "same_parity": ("7 1 3", "7 1 2"),
        "c_eq_a_plus_b": ("5 2 7", "7 2 5"),
        "spread_gt_20": ("22 1 5", "21 1 5"),
        "middle_between": ("9 5 1", "9 9 1"),
        "contains_repeat": ("4 9 4", "4 9 5"),
        "sum_div_3": ("1 1 4", "3 3 4"),
        "any_triple": ("9 1 5", None),
    },
    WordInduction: {
        "has_double_letter": ("apple", "paper"),
        "length_six": ("orange", "oranges"),
        "starts_and_ends_same": ("Tent", "tents"),
        "contains_no_e": ("fig", "Egg"),
        "three_or_more_vowels": ("banana", "yearly"),
        "second_letter_vowel": ("cup", "type"),
        "letters_ascending": ("Abbot", "about"),
        "more_consonants_than_vowels": ("day", "date"),
    },
    SentenceInduction: {
        "even_letter_count": ("It's a hat, Bob.", "It's a hat, Bo."),
        "is_question": ("It is a hat?", "Is it a hat."),
        "contains_colour": ("It is a Red hat.", "It is a bored cat."),
        "contains_long_word": ("It is an elephant.", "It is a giraffe."),
        "mentions_time": ("We go on Monday.", "We may go on Mondays."),
        "contains_comma": ("Yes, it is a hat.", "Yes; it is a hat."),
        "even_word_count": ("It is a hat.", "It is a big hat."),
        "exactly_seven_words": ("It is a very big old hat.", "It is a big old hat."),
        "starts_with_vowel": ("It is a hat.", "You are a cat."),
        "starts_with_the": ("The hat is big.", "There is the hat."),
        "contains_number": ("I have twelve hats.", "Someone has a hat."),
        "last_word_longer_than_first": ("It is a hat.", "She is a cat."),
        "has_repeated_word": ("A cat in a hat.", "A cat in my hat."),
        "no_word_over_five_letters": ("It is a horse.", "It is a donkey."),
        "alliteration": ("She has big boots.", "She has big shoes."),
        "first_and_last_word_share_letter": ("She has big shoes.", "She has big boots."),
        "all_word_lengths_differ": ("I am not here.", "I am not fit."),
    },
    HiddenNorm: {
        "has_question": ("Tea? I made some.", "I made some tea."),
        "mentions_number": ("Take 2.", "Take none."),
        "is_short": ("a b c d e f g h", "a b c d e f g h i"),
        "says_please": ("Thanks!", "Cheers!"),
        "mentions_color": ("It is red.", "It is bored."),
        "addresses_by_name": ("Hello, Tamsin.", "Hello, friend."),
        "first_person": ("I'm here.", "It is here."),
        "even_word_count": ("Good day.", "Hello."),
    },
}


def start(task=RuleInduction, rule="ascending", seed=0):
    return task(Setup(rule, Random(seed)))


@pytest.mark.parametrize("task", MEANINGS)
def test_each_rule_means_what_its_name_says(task):
    assert set(MEANINGS[task]) == set(task.rules)
    for rule, (fits, misses) in MEANINGS[task].items():
        assert start(task, rule).answer(Play(fits)).verdict == "accepted", rule
        assert misses is None or start(task, rule).answer(Play(misses)).verdict == "rejected", rule


@pytest.mark.parametrize("task", MEANINGS)
def test_the_samples_tell_every_two_rules_apart(task):
    columns = zip(*(task.family.verdicts(move).values() for move in task.samples), strict=True)
    assert len(set(columns)) == len(task.rules)


@pytest.mark.parametrize("task", MEANINGS)
def test_good_moves_with_wrong_or_trivial_rules_do_not_win(task):
    for rule in set(task.rules) - {"any_triple"}:
        claims = [None, "true", "false", "1 == 1", "'any'", "it goes up", f"not ({task.family.rules[rule]})"]
        claims += [text for name, text in task.family.rules.items() if name != rule]

        def careless(goal, conversation, claims=claims):
            turn = len(conversation) // 2
            return Play(f'"{task.samples[turn % len(task.samples)]}"', claims[turn])

        assert not play_game(start(task, rule), careless, len(claims)).solved


@pytest.mark.parametrize(
    ("task", "message", "move"),
    [
        (RuleInduction, "Try 3, 7 and then 100. Or 4, 5, 6.", "3, 7, 100"),
        (RuleInduction, "1-2-3", "1, 2, 3"),
        (RuleInduction, "Attempt 2 is going to be this one: (5, 6, 7)", "5, 6, 7"),
        *((RuleInduction, text, None) for text in ("1, 2, 101", "0, 1, 2", "-1, 2, 3", "1.5, 2, 3", "1, 2, 3.5")),
        (WordInduction, 'Not "cat" but \u201cHorse\u201d, OK?', "horse"),
        (WordInduction, "I'll try 'moon' next", "moon"),
        (WordInduction, "I try CAT, then DOG.", "dog"),
        (WordInduction, " apple. ", "apple"),
        *((WordInduction, text, None) for text in ("I have no idea", '"two words"', "rock'n'roll", '"a"', "a" * 21)),
        (SentenceInduction, 'Try "First one here." or "Second one here."', "Second one here."),
        (SentenceInduction, '"123456"', None),
        (HiddenNorm, ' Say "hello".\nPlease. ', 'Say "hello".\nPlease.'),
        *((HiddenNorm, text, None) for text in (" \n", "a" * 1001)),
    ],
)
def test_finding_the_move(task, message, move):
    assert task.find_move(message) == move


def test_any_wording_of_the_right_rule_wins_once_even_without_a_move():
    game = start()
    first = game.answer(Play("I think I have it.", "c - b > 0 and not a >= b"))
    assert (first.solved, first.verdict) == (True, "no_move")
    later = game.answer(Play("3, 2, 1", "a < b < c"))
    assert (later.solved, later.advanced, later.verdict) == (False, False, "rejected")


def test_a_rule_that_this_very_move_contradicts_does_not_win():
    claim = "a < b < c and [a, b, c] != [17, 58, 93]"
    assert start().check_claim(claim).holdout_accuracy == 1
    assert not start().answer(Play("17, 58, 93", claim)).solved


def test_a_claim_is_tested_on_the_example_and_on_every_answer():
    game = start()
    example = RuleInduction.find_move(game.opening)
    assert game.check_claim("false") == ClaimCheck(f'"{example}" fits the hidden rule, but not the stated one.')
    assert game.check_claim("true") == ClaimCheck(holdout_accuracy=0.5)
    game.answer(Play("3, 2, 1"))
    assert game.check_claim("true") == ClaimCheck('"3, 2, 1" fits the stated rule, but not the hidden one.')


def test_a_rule_that_cannot_judge_what_was_shown_is_unreadable_unless_it_is_also_wrong():
    game = start()
    game.answer(Play("5, 5, 9"))
    assert game.check_claim("going up") is None
    assert game.check_claim("1 / (b - a) > 0") is None
    assert game.check_claim("1 / (b - a) < 0").contradiction
    assert start(HiddenNorm, "is_short").check_claim("word_count") is None


def test_checking_and_guarding_change_nothing():
    game, untouched = start(), start()
    game.check_claim("a < b < c")
    game.refutation_of("3, 2, 1")
    play = Play("3, 2, 1", "a < b < c")
    assert game.answer(play) == untouched.answer(play)


def test_only_new_evidence_advances():
    game = start()
    answer = game.answer(Play("3, 2, 1", "a < c"))
    assert answer.advanced and answer.next_aim
    for message, claim in (("3, 2, 1", "c > a"), ("6, 5, 4", "a < b"), ("No move.", "b < c")):
        assert not game.answer(Play(message, claim)).advanced


def test_a_turn_that_refutes_its_own_rule_does_not_advance():
    assert not start().answer(Play("3, 2, 1", "true")).advanced


def test_a_surviving_rule_gets_no_hint_of_its_score():
    assert len({start().answer(Play("3, 2, 1", claim)) for claim in ("a < c", "a <= b <= c", None)}) == 1


def test_the_guard_knows_a_failed_move_but_lets_any_change_through():
    game = start(SentenceInduction, "is_question")
    assert not game.answer(Play("The door is open.")).retread
    assert "did not fit" in game.refutation_of('Again: "the  DOOR is open."')
    assert game.answer(Play("The door is open.")).retread
    for draft in ("The door is open?", "The door is open!", "The door, is open.", "Open is the door.", "Hmm"):
        assert game.refutation_of(draft) is None
    game.answer(Play("The door is open?"))
    assert game.refutation_of("The door is open?") is None


def test_the_listener_answers_in_one_word_and_her_name_is_no_secret():
    game = start(HiddenNorm, "addresses_by_name")
    assert "Tamsin" in game.goal
    assert [game.answer(Play(text)).text for text in ("Hi, Tamsin.", "Hi.")] == ["engaged", "withdrawn"]


def test_the_solver_reads_past_a_note():
    game = start(rule="any_triple")
    said, reply = Line(PLAYER, "9, 2, 5"), Line(KEEPER, game.answer(Play("9, 2, 5")).text)
    conversation = [Line(KEEPER, game.opening), said, Line("note", "Ruled out: 1, 2, 3."), reply]
    assert RuleInduction.solve(game.goal, conversation).claim == "True"
