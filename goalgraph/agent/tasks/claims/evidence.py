"""What a player has been shown in one game, and how a stated rule stands against it."""

from collections.abc import Sequence

from goalgraph.agent.tasks.claims.evaluator import Rule, read_rule
from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.claims.holdouts import Case, holdout
from goalgraph.agent.tasks.language.sentences import plain
from goalgraph.agent.tasks.task import ClaimCheck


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
