import time
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph.agent.tasks.claims.evaluator import read_rule
from goalgraph.agent.tasks.claims.vocabularies import SENTENCES, TRIPLES, WORDS

FACTS = {"a": 2, "b": 4, "c": 6, "word": "level", "words": ("the", "red", "fox"), "doubled": False}
fuzz = settings(max_examples=300, derandomize=True, database=None, deadline=None)


def verdict(text, facts=FACTS):
    rule = read_rule(text, facts)
    assert rule is not None, f"{text!r} was not read"
    return rule(facts)


@pytest.mark.parametrize(
    "text",
    [
        "a < b < c and not a < c < b",
        "a ** 2 == b and c / b == 1.5 and c // b == 1 and -a + c - b == 0",
        "abs(a - c) == max(a, b) == min([b, c]) == sum((a, a))",
        "len({a, a, b}) == 2 and sorted([c, a]) == [a, c] and set(word) <= set('velo')",
        "word[0] == word[-1] and words[1][0] == 'r'",
        "'red' in words and 're' not in words and 'eve' in word",
        "word.startswith('le') and word.endswith(('x', 'l')) and word.count('e') == 2 == words.count('fox') + 1",
        "(a if doubled else b) == 4",
        "a == 2 or 1 / 0 > 1",
        "not doubled()",
        " `A < B\n AND TRUE` ",
        "\u201cRED\u201d in words",
        "word[9] == '' and word[9] not in 'aeiou'",
        "'1st: f' not in word",
    ],
)
def test_the_language(text):
    assert verdict(text) is True
    assert verdict(f"not ({text.strip('` ')})") is False


@pytest.mark.parametrize(
    "text",
    [
        "",
        "the numbers go up",
        "d > 1",
        "a = 1",
        "a is b",
        "a << 99 > 1",
        "__import__('os').getpid() > 0",
        "word.__class__ == word",
        "word.zfill(999999999) == word",
        "(lambda: true)()",
        "[x for x in words] == words",
        "max(words, key=len) == word",
        "f'{a}' == word",
        "word[1:] == word",
        "b'x' == word",
        "'\\d' in word",
        "1if a else 2",
        "'\ud800' in word",
        "'\x00' in word",
        "a < 10000000000000000",
        "a < b" + " or a < b" * 44,
        "(" * 11 + "true" + ")" * 11,
        "not " * 26 + "true",
    ],
)
def test_what_is_outside_the_language_is_refused_quietly(text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert read_rule(text, FACTS) is None
    assert not caught


@pytest.mark.parametrize(
    "text",
    [
        "a + b",
        "'the numbers go up'",
        "a / (b - 4) > 1",
        "word > 3",
        "len(word * 999999999) > 0",
        "len([a] * 999999999) > 0",
        "word + word == word",
        "'%9999999s' % word == word",
        "a ** 7 > 1",
        "9 ** 9 ** 9 ** 9 > 1",
        "((c ** 6) ** 6) ** 6 > 1",
        "(-a) ** 0.5 == 1",
        "len([words, words]) == 2",
    ],
)
def test_a_rule_that_fails_or_would_grow_gives_no_verdict(text):
    assert verdict(text) is None


def test_nothing_slows_the_parser():
    start = time.process_time()
    for unit in ("(", "[", "{", "-", "not ", "a if ", "a ** ", "(a, ", "max(a ", "'", '"', "a[", "{*", "(a for a in "):
        for times in (9, 399 // len(unit), 10**5):
            read_rule(unit * times + "a", FACTS)
            read_rule(unit * times + "a a" + ")" * times, FACTS)
    assert time.process_time() - start < 1


ATOMS = st.sampled_from([*FACTS, "0", "1", "-1", "6", "0.5", "999999999999999", "''", "'e'", "true", "[]"])
SHAPES = [f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "and", "or", ",")]
SHAPES += [f"{name}({{}})" for name in ("abs", "len", "max", "min", "set", "sorted", "sum", "not ", "-")]
SHAPES += ["{}[{}]", "{{{}, {}}}", "max({}, {})", "({}).count({})", "({}).startswith({})", "({}).endswith()"]
EXPRESSIONS = st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner))


@fuzz
@given(EXPRESSIONS | st.text() | st.text("abc ()[]{}'\"<=-*.,019f"))
def test_no_text_crashes_the_evaluator(text):
    rule = read_rule(text, FACTS)
    assert rule is None or isinstance(rule(FACTS), bool | None)


def test_facts_about_a_sentence():
    facts = SENTENCES.facts("The  baker\u2019s bored cat ate 2 reds, today?")
    assert facts["words"] == ("the", "baker's", "bored", "cat", "ate", "reds", "today")
    assert [facts[name] for name in ("word_count", "letter_count", "longest", "shortest")] == [7, 29, 7, 3]
    true = {name for name, value in facts.items() if value is True}
    assert true == {"is_question", "has_digit", "has_number", "has_time", "alliterates"}


def test_y_is_a_consonant():
    assert verdict("vowels == 1 and consonants == 4 and doubled and not alphabetical", WORDS.facts("Happy"))


def test_a_triple_keeps_its_order():
    assert TRIPLES.facts("9, 100, 1") == {"a": 9, "b": 100, "c": 1}
