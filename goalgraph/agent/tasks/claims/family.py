"""A task's hidden rules, written in the language of stated rules, so that each can be stated."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from goalgraph.agent.tasks.claims.evaluator import Rule, read_rule
from goalgraph.agent.tasks.claims.vocabularies import Vocabulary


@dataclass(frozen=True, eq=False)
class Family:
    """The rules that one task may hide.

    Attributes:
        rules: Each rule's expression, by its name.
        near_misses: Tempting wrong rules, which every holdout must expose.
    """

    vocabulary: Vocabulary
    rules: Mapping[str, str]
    near_misses: tuple[str, ...] = ()

    def rule(self, name: str) -> Rule:
        return known_rule(self.rules[name], self.vocabulary)

    def verdicts(self, move: str) -> dict[str, bool]:
        """What each of the rules says of a move."""
        facts = self.vocabulary.facts(move)
        return {name: bool(self.rule(name)(facts)) for name in self.rules}

    def fitting(self, observations: Iterable[tuple[str, bool]]) -> list[str]:
        """The names of the rules that give each of these moves its verdict."""
        names = list(self.rules)
        for move, verdict in observations:
            facts = self.vocabulary.facts(move)
            names = [name for name in names if self.rule(name)(facts) == verdict]
        return names


@cache
def known_rule(expression: str, vocabulary: Vocabulary) -> Rule:
    """A rule that a task's author wrote, and that must therefore be readable."""
    rule = read_rule(expression, vocabulary.names)
    if rule is None:
        raise ValueError(f"{expression!r} is not in the language of stated rules")
    return rule
