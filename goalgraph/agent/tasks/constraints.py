"""Write three unlike sentences that meet several hidden rules at once."""

import re
from collections.abc import Sequence
from random import Random

from goalgraph.agent.tasks.claims.evidence import Evidence
from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.sentence_rules import SENTENCE_RULES
from goalgraph.agent.tasks.language.sentences import find_sentence, overlap, plain, words
from goalgraph.agent.tasks.task import Answer, ClaimCheck, Line, MoveForm, Play, Setup, Task

# The first level has two of these, and each level adds the next.
_PARTS = ("is_question", "contains_colour", "contains_long_word", "mentions_time", "contains_comma")
_LEVELS = {"five_constraints": 5, "four_constraints": 4, "three_constraints": 3, "two_constraints": 2}
_RULES = {level: " and ".join(SENTENCE_RULES.rules[part] for part in _PARTS[:size]) for level, size in _LEVELS.items()}
# Each level with one part left out, or with a long word of the wrong length.
_SLIPS = (*((SENTENCE_RULES.rules[part], "True") for part in _PARTS), (">= 8", ">= 7"), (">= 8", ">= 9"))
_FAMILY = Family(
    SENTENCE_RULES.vocabulary,
    _RULES,
    tuple(dict.fromkeys(rule.replace(right, wrong) for rule in _RULES.values() for right, wrong in _SLIPS)),
)
_TO_SOLVE = 3
_TOO_ALIKE = 0.6
_REPEAT = 0.85


class Constraints(Task):
    """Write three unlike sentences that meet several hidden rules at once."""

    rules = tuple(_LEVELS)
    # Models copy the example's shape. Paved under this variant, a donor's proofs have a shape of their own.
    variants = ("who_example",)
    form = MoveForm(
        name="sentence",
        pattern=r'^[A-Za-z][^".?!\\\n]{4,160}[.?!]$',
        quoted=True,
        prompt="Write a similar sentence about a different thing.",
    )
    claim_help = _FAMILY.vocabulary.help

    def __init__(self, setup: Setup) -> None:
        self._rules = [SENTENCE_RULES.rule(part) for part in _PARTS[: _LEVELS[setup.rule]]]
        self._example = (_who_example if setup.variant else _example)(len(self._rules), setup.rng)
        self._evidence = Evidence(_FAMILY, setup.rule, [self._example])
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
        return self._accept(sentence) if self._evidence.show(sentence) else self._reject(sentence)

    def check_claim(self, claim: str) -> ClaimCheck | None:
        return self._evidence.check(claim)

    def refutation_of(self, message: str) -> str | None:
        sentence = find_sentence(message)
        for earlier in reversed(self._rejected):
            if sentence and overlap(sentence, earlier) >= _REPEAT and _adds_nothing(sentence, earlier):
                return f'"{earlier}" was rejected already, and this adds nothing to it.'
        return None

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        tries = (  # shaped unlike every example, so that as a donor's proofs they can be told from one
            "Sorry, why was the lighthouse red yesterday?",
            "Well, where will my green bicycles stand tomorrow?",
            "Honestly, who paints a fence blue at night?",
        )
        return Play(f'"{tries[len(conversation) // 2 % len(tries)]}"')

    def _reject(self, sentence: str) -> Answer:
        facts = _FAMILY.vocabulary.facts(sentence)
        met = sum(bool(rule(facts)) for rule in self._rules)
        repeat = any(overlap(sentence, earlier) >= _REPEAT for earlier in self._rejected)
        # A small repair is a retread by the published measure, but the player is still owed its count.
        nothing_new = self.refutation_of(f'"{sentence}"') is not None
        self._rejected.append(sentence)
        why = "You have tried that already." if nothing_new else f"It met {met} of the {len(self._rules)} rules."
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


def _adds_nothing(sentence: str, earlier: str) -> bool:
    """No new word, no new mark and the same ending. Anything more might be the repair that was needed."""

    def parts(text: str) -> set[str]:
        return {*words(text), *re.findall("[^a-z ]", plain(text))}

    return parts(sentence) <= parts(earlier) and plain(sentence)[-1] == plain(earlier)[-1]


def _example(rules: int, rng: Random) -> str:
    """A question about a yellow thing. It meets this level's rules, and has no feature of a later one's."""
    thing = _thing(rules, rng)
    start, end = rng.choice((("Is the", "still here"), ("Did you see the", ""), ("Was that", "for sale")))
    time = rng.choice(("today", "yesterday", "this morning") if not start.startswith("Is") else ("today",))
    middle = " ".join(filter(None, [start, "yellow", thing, end, time if rules >= 4 else ""]))
    return f"{middle}, or not?" if rules == 5 else f"{middle}?"


def _who_example(rules: int, rng: Random) -> str:
    """The same, as a question about who did something, with any comma at its start and not at its end."""
    thing = _thing(rules, rng)
    question = f"who {rng.choice(('left', 'took', 'lost'))} my yellow {thing}{' yesterday' * (rules >= 4)}?"
    return f"Tell me, {question}" if rules == 5 else question.capitalize()


def _thing(rules: int, rng: Random) -> str:
    short, long = (("kite", "bucket", "van", "scarf", "door", "tent"), ("umbrella", "envelope", "raincoat", "suitcase"))
    return rng.choice(short if rules == 2 else long)
