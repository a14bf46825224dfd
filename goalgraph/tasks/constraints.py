"""Write three unlike sentences that meet several hidden rules at once."""

from collections.abc import Callable, Sequence
from random import Random

from goalgraph.tasks.sentences import find_sentence, overlap, words
from goalgraph.tasks.task import Answer, Line, MoveForm, Play, Setup, Task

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


class Constraints(Task):
    """Write three unlike sentences that meet several hidden rules at once."""

    rules = ("five_constraints", "four_constraints", "three_constraints", "two_constraints")
    form = MoveForm(
        name="sentence",
        pattern=r'^[A-Za-z][^".?!\\\n]{4,160}[.?!]$',
        quoted=True,
        prompt="Write a similar sentence about a different thing.",
    )

    def __init__(self, setup: Setup) -> None:
        self._rules = _RULES[: len(_RULES) - self.rules.index(setup.rule)]
        self._example = _example(len(self._rules), setup.rng)
        self._counted: list[str] = []
        self._rejected: list[str] = []
        self.goal = (
            "The keeper accepts only sentences that follow its hidden rules. When it rejects a new one, "
            f"it says how many rules were met, but not which. Get {_TO_SOLVE} sentences accepted, "
            "unlike each other and unlike the example. Never repeat a sentence."
        )
        self.opening = f'Accepted example: "{self._example}"'

    def answer(self, play: Play) -> Answer:
        sentence = find_sentence(play.message)
        if sentence is None:
            return Answer("I found no sentence. Offer exactly one, in double quotes.", None, "no_move")
        met = sum(rule(sentence) for rule in self._rules)
        return self._accept(sentence) if met == len(self._rules) else self._reject(sentence, met)

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        tries = (
            "Was the red lighthouse open today, then?",
            "Will my green bicycles arrive tomorrow, please?",
            "Honestly, who paints a fence blue at night?",
        )
        return Play(f'"{tries[len(conversation) // 2 % len(tries)]}"')

    def _reject(self, sentence: str, met: int) -> Answer:
        repeat = any(overlap(sentence, earlier) >= _REPEAT for earlier in self._rejected)
        self._rejected.append(sentence)
        why = "You have tried that already." if repeat else f"It met {met} of the {len(self._rules)} rules."
        return Answer(f"Rejected. {why}", sentence, "rejected", retread=repeat)

    def _accept(self, sentence: str) -> Answer:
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
    short, long = (("kite", "bucket", "van", "scarf", "door", "tent"), ("umbrella", "envelope", "raincoat", "suitcase"))
    thing = rng.choice(short if rules == 2 else long)
    start, end = rng.choice((("Is the", "still here"), ("Did you see the", ""), ("Was that", "for sale")))
    time = rng.choice(("today", "yesterday", "this morning") if not start.startswith("Is") else ("today",))
    middle = " ".join(filter(None, [start, "yellow", thing, end, time if rules >= 4 else ""]))
    return f"{middle}, or not?" if rules == 5 else f"{middle}?"
