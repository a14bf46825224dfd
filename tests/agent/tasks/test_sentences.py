import pytest

from goalgraph.agent.tasks.language.sentences import find_sentence, overlap, words


@pytest.mark.parametrize(
    ("message", "sentence"),
    [
        ('First "one of these", then \u201c Is it red? \u201d', "Is it red?"),
        ('"Is it red?" I said "no".', "Is it red?"),
        (" Is the door red? ", "Is the door red?"),
        ("Is it red?", None),
        ("It is red. Is it not?", None),
        ("Is the door\nred or blue?", None),
        ("so " * 25 + "long.", None),
        (f'"{"a" * 301}"', None),
        (f"It is so {'o' * 300}.", None),
    ],
)
def test_finding_the_sentence(message, sentence):
    assert find_sentence(message) == sentence


def test_words_keep_inner_apostrophes_only():
    assert words("'Red\u2019s' 2 well-fed cats") == ["red's", "well", "fed", "cats"]


def test_overlap_ignores_case_and_punctuation_but_not_digits():
    assert overlap("Gate 4, please!", "please gate 5") == 0.5
