"""How a stated rule stands against what a player has been shown in one game, and against unseen cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from random import Random

from goalgraph.agent.tasks.claims.evaluator import Facts, Rule, read_rule
from goalgraph.agent.tasks.claims.family import Family, known_rule
from goalgraph.agent.tasks.claims.vocabularies import Vocabulary
from goalgraph.agent.tasks.language.sentences import plain
from goalgraph.agent.tasks.task import ClaimCheck

_PER_VERDICT = 100
# More than one, so that a rival is still exposed when a game's example takes a case out.
_PER_RIVAL = 3


@dataclass(frozen=True)
class Case:
    """A move, and whether it fits the hidden rule."""

    move: str
    facts: Facts
    fits: bool


@cache
def holdout(family: Family, name: str) -> tuple[Case, ...]:
    """As many cases that fit the rule as cases that do not, if there are any of those.

    They depend on the hidden rule alone, so scores compare across games.
    """
    hidden = family.rule(name)
    rivals = [known_rule(each, family.vocabulary) for each in (*family.rules.values(), *family.near_misses)]
    pool = [Case(move, facts, bool(hidden(facts))) for move, facts in _pool(family.vocabulary)]
    Random(name).shuffle(pool)
    sides = ([case for case in pool if case.fits == fits] for fits in (True, False))
    return tuple(case for side in sides for case in _choose(side, rivals))


def _choose(side: Sequence[Case], rivals: Sequence[Rule]) -> list[Case]:
    """A fair sample, in which cases are swapped for harder ones only where a rival would get off lightly."""
    sample = list(side[:_PER_VERDICT])
    hard: dict[str, Case] = {}
    for rival in rivals:
        mistakes = (case for case in side if rival(case.facts) != case.fits)
        hard |= {case.move: case for case in islice(mistakes, _PER_RIVAL)}
    rest = [case for case in sample if case.move not in hard]
    return [*hard.values(), *rest[: max(0, _PER_VERDICT - len(hard))]]


@cache
def _pool(vocabulary: Vocabulary) -> tuple[tuple[str, Facts], ...]:
    return tuple((move, vocabulary.facts(move)) for move in dict.fromkeys(map(plain, vocabulary.cases())))


class Evidence:
    """Holds the hidden rule `name`. `examples` are the moves that the player is told of at the start."""

    def __init__(self, family: Family, name: str, examples: Sequence[str]) -> None:
        self._family = family
        self._name = name
        self._examples = frozenset(map(plain, examples))
        self._shown: dict[str, Case] = {}
        for example in examples:
            self.show(example)

    def show(self, move: str) -> bool:
        """Whether a move fits the hidden rule. Call it only when the player will be told."""
        facts = self._family.vocabulary.facts(move)
        case = Case(move, facts, bool(self._family.rule(self._name)(facts)))
        return self._shown.setdefault(plain(move), case).fits

    def has_failed(self, move: str) -> bool:
        """Whether the player was told that this very move does not fit."""
        case = self._shown.get(plain(move))
        return case is not None and not case.fits

    def check(self, claim: str) -> ClaimCheck | None:
        rule = read_rule(claim, self._family.vocabulary.names)
        if rule is None:
            return None
        verdicts = [(case, rule(case.facts)) for case in self._shown.values()]
        for case, verdict in verdicts:
            if verdict is not None and verdict != case.fits:
                fits, breaks = ("hidden", "stated") if case.fits else ("stated", "hidden")
                return ClaimCheck(contradiction=f'"{case.move}" fits the {fits} rule, but not the {breaks} one.')
        return None if any(verdict is None for _, verdict in verdicts) else self._score(rule)

    def _score(self, rule: Rule) -> ClaimCheck | None:
        cases = [case for case in holdout(self._family, self._name) if case.move not in self._examples]
        verdicts = [rule(case.facts) for case in cases]
        if all(verdict is None for verdict in verdicts):
            return None
        right = sum(verdict == case.fits for verdict, case in zip(verdicts, cases, strict=True))
        return ClaimCheck(holdout_accuracy=round(right / len(cases), 3))
