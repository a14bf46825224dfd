"""Find a hidden rule about the spelling of a word."""

import re

from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.vocabularies import WORDS
from goalgraph.agent.tasks.induction.keeper import Induction, goal_for
from goalgraph.agent.tasks.task import MoveForm

_FAMILY = Family(
    WORDS,
    {
        "has_double_letter": "doubled",
        "length_six": "len(word) == 6",
        "starts_and_ends_same": "word[0] == word[-1]",
        "contains_no_e": '"e" not in word',
        "three_or_more_vowels": "vowels >= 3",
        "second_letter_vowel": 'word[1] in "aeiou"',
        "letters_ascending": "alphabetical",
        "more_consonants_than_vowels": "consonants > vowels",
    },
    near_misses=(
        "len(set(word)) < len(word)",
        "alphabetical and not doubled",
        "len(word) % 6 == 0",
        'vowels + word.count("y") >= 3',
        'word[1] in "aeiouy"',
        'word[1] in "aeio"',
        'consonants - word.count("y") > vowels + word.count("y")',
        "consonants >= vowels",
    ),
)
# From the most to the least deliberate way of marking a word.
_MARKED = (
    re.compile(r"""(?<!\w)["\u201c'\u2018]([A-Za-z]{2,20})[.,?!]?["\u201d'\u2019]"""),
    re.compile(r"\b([A-Z]{2,20})\b"),
    re.compile(r"\A([A-Za-z]{2,20})[.?!]?\Z"),
)


class WordInduction(Induction):
    """Find a hidden rule about spelling, by testing words."""

    family = _FAMILY
    rules = tuple(_FAMILY.rules)
    form = MoveForm(name="word", pattern="^[A-Za-z]{2,20}$", quoted=True, prompt="Write one new word.")
    goal = goal_for("how a word is spelt", "one word in double quotes")
    reminder = "I found no word. Offer one of 2 to 20 letters, in double quotes."
    samples = (
        *("balloon", "rabbit", "kettle", "tomato", "trumpet", "dread", "alpaca"),
        *("cello", "abhors", "chips", "avenue", "noon", "bee", "opera"),
    )

    @staticmethod
    def find_move(message: str) -> str | None:
        """The last quoted word; else the last word in capitals; else the message, if it is one word."""
        for pattern in _MARKED:
            if found := pattern.findall(message.strip()):
                return str(found[-1]).lower()
        return None
