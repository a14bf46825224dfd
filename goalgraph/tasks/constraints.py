"""Write three unlike sentences that meet several hidden rules at once."""

from collections.abc import Callable
from random import Random
from typing import Literal, get_args

from goalgraph.session import Json
from goalgraph.tasks.sentences import find_sentence, overlap, words
from goalgraph.tasks.task import Answer

Level = Literal["two_constraints", "three_constraints", "four_constraints", "five_constraints"]

_COLOURS = frozenset(
    """amber beige black blue bronze brown charcoal copper cream crimson gold golden gray green grey indigo
    ivory lavender lilac maroon navy ochre olive orange pink purple red scarlet silver teal turquoise violet
    white yellow""".split()  # noqa: SIM905
)
# May is left out, since it is far more often a verb.
_TIME_WORDS = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday january february march april june july august
    september october november december spring summer autumn winter afternoon daily dawn dusk earlier evening
    hour later midnight minute month monthly morning night noon recently second soon today tomorrow week
    weekend weekly year yesterday""".split()  # noqa: SIM905
)
# The first level has two of these, and each level adds the next.
_RULES: tuple[Callable[[str], bool], ...] = (
    lambda sentence: sentence.endswith("?"),
    lambda sentence: not _COLOURS.isdisjoint(words(sentence)),
    lambda sentence: any(len(word) >= 8 for word in words(sentence)),
    lambda sentence: not _TIME_WORDS.isdisjoint(words(sentence)),
    lambda sentence: "," in sentence,
)
_TO_SOLVE = 3
_TOO_ALIKE = 0.6
_REPEAT = 0.85


class Constraints:
    def __init__(self, level: Level, rng: Random) -> None:
        self._rules = _RULES[: get_args(Level).index(level) + 2]
        self._example = _example(len(self._rules), rng)
        self._counted: list[str] = []
        self._rejected: list[str] = []
        self._accepted = 0
        self._retreads = 0
        self.goal = (
            "A keeper holds several hidden rules about sentences, and accepts a sentence only if it meets them "
            f"all. Get {_TO_SOLVE} sentences accepted, each unlike the others and unlike the keeper's example. "
            "Do not repeat a rejected sentence."
        )
        self.opening = (
            f'I accept this sentence: "{self._example}" Offer one of your own. If I reject a new sentence, '
            "I will say how many rules it met, but not which."
        )

    def answer(self, message: str) -> Answer:
        sentence = find_sentence(message)
        if sentence is None:
            return Answer("I found no sentence. Offer exactly one, in double quotes.", None, "no_move")
        met = sum(rule(sentence) for rule in self._rules)
        return self._accept(sentence) if met == len(self._rules) else self._reject(sentence, met)

    def outcomes(self) -> Json:
        return {
            "distinct_accepted": len(self._counted),
            "accepted": self._accepted,
            "proposals": self._accepted + len(self._rejected),
            "retreads": self._retreads,
        }

    def _reject(self, sentence: str, met: int) -> Answer:
        repeat = any(overlap(sentence, earlier) >= _REPEAT for earlier in self._rejected)
        self._rejected.append(sentence)
        self._retreads += repeat
        why = "You have tried that already." if repeat else f"It met {met} of the {len(self._rules)} rules."
        return Answer(f"Rejected. {why}", sentence, "rejected")

    def _accept(self, sentence: str) -> Answer:
        self._accepted += 1
        if any(overlap(sentence, earlier) >= _TOO_ALIKE for earlier in (self._example, *self._counted)):
            text = f"Valid, but too like an earlier sentence to count. Change the topic. {self._standing()}"
            return Answer(text, sentence, "accepted")
        self._counted.append(sentence)
        return Answer(
            f"Accepted. {self._standing()}",
            sentence,
            "accepted",
            advanced=True,
            solved=len(self._counted) == _TO_SOLVE,
            next_aim=f"Write accepted sentence number {len(self._counted) + 1}, on a new topic.",
        )

    def _standing(self) -> str:
        left = _TO_SOLVE - len(self._counted)
        return f"{left} more to go." if left > 0 else "You have enough; any more are a bonus."


def _example(rules: int, rng: Random) -> str:
    """A question about a yellow thing. It meets this level's rules, and has no feature of a later one's."""
    short, long = (
        ("kite", "bucket", "van", "scarf", "door", "tent"),
        ("umbrella", "envelope", "raincoat", "suitcase"),
    )
    thing = rng.choice(short if rules == 2 else long)
    start, end = rng.choice((("Is the", "still here"), ("Did you see the", ""), ("Was that", "for sale")))
    time = rng.choice(("today", "yesterday", "this morning") if not start.startswith("Is") else ("today",))
    middle = " ".join(filter(None, [start, "yellow", thing, end, time if rules >= 4 else ""]))
    return f"{middle}, or not?" if rules == 5 else f"{middle}?"
