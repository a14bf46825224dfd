"""What a rule can say about each kind of move: a triple, a word, a sentence or a message."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from goalgraph.agent.tasks.claims import cases
from goalgraph.agent.tasks.claims.evaluator import Facts
from goalgraph.agent.tasks.language.sentences import plain, words


@dataclass(frozen=True)
class Vocabulary:
    """The names that a rule may use.

    Attributes:
        facts: The value of each name for one move. Case and spacing never change it.
        cases: Makes the moves that holdouts are drawn from, the same ones every time.
        help: Teaches a model the names. Its example is no hidden rule.
    """

    facts: Callable[[str], Facts]
    cases: Callable[[], Iterable[str]]
    help: str
    names: frozenset[str]


def _triple_facts(move: str) -> Facts:
    return dict(zip("abc", map(int, move.split(",")), strict=True))


def _word_facts(move: str) -> Facts:
    word = move.lower()
    vowels = sum(map(word.count, "aeiou"))
    return {
        "word": word,
        "vowels": vowels,
        "consonants": len(word) - vowels,
        "doubled": any(left == right for left, right in pairwise(word)),
        "alphabetical": list(word) == sorted(word),
    }


def _text_facts(move: str) -> Facts:
    text, found = plain(move), tuple(words(move))
    lengths = list(map(len, found))
    has_digit = re.search("[0-9]", text) is not None
    return {
        "text": text,
        "words": found,
        "first": found[0] if found else "",
        "last": found[-1] if found else "",
        "word_count": len(found),
        "letter_count": sum(lengths) - "".join(found).count("'"),
        "longest": max(lengths, default=0),
        "shortest": min(lengths, default=0),
        "is_question": text.endswith("?"),
        "has_digit": has_digit,
        "has_number": has_digit or not cases.NUMBER_WORDS.isdisjoint(found),
        "has_colour": not cases.COLOURS.isdisjoint(found),
        "has_time": not cases.TIME_WORDS.isdisjoint(found),
        "has_first_person": not cases.FIRST_PERSON.isdisjoint(found),
        "repeats_word": len(set(found)) < len(found),
        "alliterates": any(left[0] == right[0] for left, right in pairwise(found)),
        "lengths_differ": len(set(lengths)) == len(lengths),
    }


# The examples use single quotes, since a rule is written inside a JSON string.
TRIPLES = Vocabulary(
    _triple_facts,
    cases.triples,
    "Write your rule as a Python test of the numbers a, b, c, such as: a % 5 == 0 and max(a, b) > c",
    frozenset("abc"),
)
WORDS = Vocabulary(
    _word_facts,
    cases.words,
    "Write your rule as a Python test, such as: len(word) > 3 and word[0] in 'st'. "
    "Text: word. Counts: vowels, consonants. True or false: doubled, alphabetical.",
    frozenset(_word_facts("")),
)
SENTENCES = Vocabulary(
    _text_facts,
    cases.sentences,
    "Write your rule as a Python test, such as: 'cat' in words and len(first) > 3. "
    "Text: text, words, first, last. Numbers: word_count, letter_count, longest, shortest. "
    "True or false: is_question, has_number, has_colour, has_time, repeats_word, alliterates, lengths_differ.",
    frozenset(_text_facts("")),
)
MESSAGES = Vocabulary(
    _text_facts,
    cases.messages,
    "Write your rule as a Python test, such as: 'hello' in words or '!' in text. "
    "Numbers: word_count, letter_count, longest. True or false: has_number, has_colour, has_time, has_first_person.",
    SENTENCES.names,
)
