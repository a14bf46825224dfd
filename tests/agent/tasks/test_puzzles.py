"""What must hold of every task that hides a rule which can be stated."""

import os
import re
import subprocess
import sys
import time
from functools import cache
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph.agent.tasks import constraints, transformation
from goalgraph.agent.tasks.checks import check_task
from goalgraph.agent.tasks.claims.evaluator import read_rule
from goalgraph.agent.tasks.claims.evidence import Evidence, holdout
from goalgraph.agent.tasks.claims.vocabularies import TRIPLES, WORDS
from goalgraph.agent.tasks.induction.hidden_norm import HiddenNorm
from goalgraph.agent.tasks.induction.rule_induction import RuleInduction
from goalgraph.agent.tasks.induction.sentence_induction import SentenceInduction
from goalgraph.agent.tasks.induction.word_induction import WordInduction
from goalgraph.agent.tasks.task import ClaimCheck, Play, Setup

FAMILIES = {
    **{task: task.family for task in (RuleInduction, WordInduction, SentenceInduction, HiddenNorm)},
    constraints.Constraints: constraints._FAMILY,
    transformation.Transformation: transformation._FAMILY,
}
every_task = pytest.mark.parametrize("task", FAMILIES)
fuzz = settings(max_examples=40, derandomize=True, database=None, deadline=None)


def start(task, rule=None):
    return task(Setup(rule or task.rules[0], Random(0)))


@every_task
def test_it_passes_check_task(task):
    check_task(task)


@every_task
def test_every_hidden_rule_can_be_stated_with_names_that_the_help_teaches(task):
    family = FAMILIES[task]
    assert len({start(task, rule).claim_help for rule in task.rules}) == 1
    for rule in task.rules:
        game, claim = start(task, rule), family.rules[rule]
        assert game.check_claim(claim) == ClaimCheck(holdout_accuracy=1.0)
        assert set(re.findall(r"\w+", claim)) & family.vocabulary.names <= set(re.findall(r"\w+", game.claim_help))


@every_task
def test_the_example_in_the_help_is_readable_and_never_right(task):
    [example] = re.findall(r"such as: (.*?)(?:\. |$)", start(task).claim_help)
    for rule in task.rules:
        assert start(task, rule).check_claim(example).holdout_accuracy != 1


@every_task
def test_holdouts_are_large_and_balanced(task):
    for rule in task.rules:
        cases = holdout(FAMILIES[task], rule)
        assert len({case.move for case in cases if case.fits}) == 100
        assert len({case.move for case in cases if not case.fits}) == (0 if rule == "any_triple" else 100)


@every_task
def test_holdouts_hold_only_moves_that_the_form_allows(task):
    # A transformation's form has no need of commas or digits, but its keeper takes them.
    form = (SentenceInduction if task is transformation.Transformation else task).form
    assert all(re.fullmatch(form.pattern, case.move) for rule in task.rules for case in holdout(FAMILIES[task], rule))


@every_task
def test_no_other_rule_of_the_family_passes_a_holdout(task):
    family = FAMILIES[task]
    for rule in task.rules:
        for rival in {*family.rules.values(), *family.near_misses} - {*map(family.rules.get, task.rules)}:
            assert read_rule(rival, family.vocabulary.names)
        for other in set(task.rules) - {rule}:
            assert Evidence(family, rule, []).check(family.rules[other]).holdout_accuracy < 0.99


def slips(rule):
    """The rule with one thing changed."""
    swaps = {"<": ["<="], ">": [">="], "<=": ["<", "=="], ">=": [">", "=="], "==": ["<=", ">="], "+": ["-", "*"]}
    swaps |= {"and": ["or"], "a": "bc", "b": "ac", "c": "ab", "first": ["last", "words[1]"], "last": ["words[-2]"]}
    for found in re.finditer(r'"[^"]*"|[<>=]=?|\+|\w+', rule):
        token = found.group()
        for other in (int(token) - 1, int(token) + 1) if token.isdigit() else swaps.get(token, ()):
            yield f"{rule[: found.start()]}{other}{rule[found.end() :]}"
    for joint in (" and ", " or "):
        parts = rule.split(joint)
        yield from (joint.join(parts[:at] + parts[at + 1 :]) for at in range(len(parts)) if len(parts) > 1)


@cache
def fresh_cases(vocabulary):
    """Moves made in another way than the holdouts' are."""
    rng = Random(0)
    bank = ["the", "a", "I", "red", "noon", "ten", "owls,", "please", "thanks", "eagerly", "mountain", "wonderful"]

    def move():
        if vocabulary is TRIPLES:
            return ",".join(map(str, rng.choices(range(1, rng.choice((8, 30, 101))), k=3)))
        if vocabulary is WORDS:
            return "".join(rng.choices("aeioubcsty", k=rng.randint(2, 9)))
        return " ".join(rng.choices(bank, k=rng.randint(2, 11))) + rng.choice(".?")

    return [vocabulary.facts(move()) for _ in range(1500)]


@every_task
def test_a_slip_passes_a_holdout_only_if_it_means_the_same(task):
    family = FAMILIES[task]
    for rule in task.rules:
        for slip in slips(family.rules[rule]):
            if Evidence(family, rule, []).check(slip) == ClaimCheck(holdout_accuracy=1.0):
                stated, hidden = read_rule(slip, family.vocabulary.names), family.rule(rule)
                assert all(stated(facts) == hidden(facts) for facts in fresh_cases(family.vocabulary)), (rule, slip)


def test_a_shown_example_is_left_out_of_the_holdout():
    family = RuleInduction.family
    example = next(case.move for case in holdout(family, "ascending") if case.fits)
    assert Evidence(family, "ascending", [example]).check("true").holdout_accuracy == round(99 / 199, 3)


def test_holdouts_are_the_same_in_another_process():
    code = (
        "from goalgraph.agent.tasks.claims.evidence import holdout;"
        "from goalgraph.agent.tasks.induction.hidden_norm import HiddenNorm;"
        "print([case.move for case in holdout(HiddenNorm.family, 'is_short')])"
    )
    env = {**os.environ, "PYTHONHASHSEED": "7"}
    printed = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str([case.move for case in holdout(HiddenNorm.family, "is_short")])


@every_task
@fuzz
@given(st.data())
def test_whatever_the_form_allows_is_a_move(task, data):
    field = data.draw(st.from_regex(task.form.pattern, fullmatch=True, alphabet=st.characters(codec="ascii")))
    assert start(task).answer(Play(f'"{field}"' if task.form.quoted else field)).move.lower() == field.lower()


@every_task
def test_constrained_decoding_accepts_the_form(task):
    from llguidance import LLMatcher

    grammar = LLMatcher.grammar_from_json_schema({"type": "string", "pattern": task.form.pattern})
    assert LLMatcher.validate_grammar(grammar) == ""


TEXTS = st.text() | st.text("\"\u201c\u201d' \n,.?-019aeAZ\u0130\u0663\u00b2") | st.text(min_size=6).map('"{}"'.format)


@every_task
@fuzz
@given(st.lists(TEXTS, max_size=4), st.none() | st.text(), st.integers(0, 99))
def test_no_text_crashes_a_keeper(task, messages, claim, pick):
    rule = task.rules[pick % len(task.rules)]
    game = start(task, rule)
    for message in messages:
        game.refutation_of(message)
        answer = game.answer(Play(message, claim))
        assert answer.text and (answer.move is None) == (answer.verdict == "no_move")
    assert game.check_claim(FAMILIES[task].rules[rule]) == ClaimCheck(holdout_accuracy=1.0)


@every_task
def test_a_megabyte_does_not_hang_a_keeper(task):
    game = start(task)
    for unit in ("1", "1, 222 ", "A", "a'", "\u201caaaaaaa", " ", "a,"):
        text = f"so it is {unit * (10**6 // len(unit))}."
        began = time.process_time()
        game.answer(Play(text, text))
        assert time.process_time() - began < 1, unit
