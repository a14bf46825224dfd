"""The cases that a stated rule is scored on. They depend on the hidden rule alone, so scores compare across games."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from random import Random

from goalgraph.agent.tasks.claims.evaluator import Facts, Rule
from goalgraph.agent.tasks.claims.family import Family, known_rule
from goalgraph.agent.tasks.claims.vocabularies import Vocabulary
from goalgraph.agent.tasks.language.sentences import plain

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
    """As many cases that fit the rule as cases that do not, if there are any of those."""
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
