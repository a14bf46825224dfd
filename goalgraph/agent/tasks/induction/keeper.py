"""What the induction tasks share: test moves against a hidden rule, and win by stating it."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from typing import ClassVar

from goalgraph.agent.tasks.claims.evidence import Evidence
from goalgraph.agent.tasks.claims.family import Family
from goalgraph.agent.tasks.task import KEEPER, Answer, ClaimCheck, Line, Play, Setup, Task, exchanges

HOW_TO_WIN = "You win by stating a rule that gives the same answers as the hidden one, also on cases you have not seen."
_EXAMPLE = "This fits my rule: "
_WON = "Your stated rule is right."


class Induction(Task):
    """A keeper that says whether a move fits, and comments on a stated rule only when it is right.

    Attributes:
        samples: Moves that tell every two rules apart. The opening example is one of them, and `solve` plays them.
        replies: How the answer to a move begins: if it does not fit, and if it does.
        reminder: The answer to a message without a move.
    """

    won_by_claim = True
    family: ClassVar[Family]
    samples: ClassVar[tuple[str, ...]]
    replies: ClassVar[tuple[str, str]] = ('No, "{}" does not fit.', 'Yes, "{}" fits.')
    reminder: ClassVar[str]

    def __init__(self, setup: Setup) -> None:
        examples = self._open(setup)
        self.claim_help = self.family.vocabulary.help
        self._evidence = Evidence(self.family, setup.rule, examples)
        self._live = self.family.fitting((example, True) for example in examples)
        self._solved = False

    @staticmethod
    @abstractmethod
    def find_move(message: str) -> str | None:
        """The move in any text at all, as the family's vocabulary takes it."""

    def answer(self, play: Play) -> Answer:
        move = self.find_move(play.message)
        if move is None:
            solved = self._wins(self.check_claim(play.claim or ""))
            return Answer(_WON if solved else self.reminder, None, "no_move", solved=solved)
        retread = self._evidence.has_failed(move)
        fits = self._evidence.show(move)
        narrowed = self._narrow(move, fits)
        check = self.check_claim(play.claim or "")
        # Only new evidence advances, so rewording earns nothing; and a refuted guess is no step forward.
        advanced = narrowed and not self._solved and not (check and check.contradiction)
        solved = self._wins(check)
        reply = self.replies[fits].format(move)
        return Answer(
            f"{reply} {_WON}" if solved else reply,
            move,
            "accepted" if fits else "rejected",
            advanced=advanced,
            solved=solved,
            retread=retread,
            next_aim=f'Find a rule that explains the answer to "{move}", and test it.' if advanced else "",
        )

    def check_claim(self, claim: str) -> ClaimCheck | None:
        return self._evidence.check(claim)

    def refutation_of(self, message: str) -> str | None:
        move = self.find_move(message)
        if move is None or not self._evidence.has_failed(move):
            return None
        return f'You have tried "{move}" already, and it did not fit.'

    @classmethod
    def solve(cls, goal: str, conversation: Sequence[Line]) -> Play:
        """State a rule that fits so far, and play the move that splits the remaining rules most evenly."""
        live = cls.family.fitting(cls._observed(conversation)) or list(cls.rules)
        table = _verdicts(cls.family, cls.samples)
        move = min(cls.samples, key=lambda each: abs(2 * sum(table[each][name] for name in live) - len(live)))
        return Play(f'"{move}"' if cls.form.quoted else move, cls.family.rules[live[0]])

    def _open(self, setup: Setup) -> list[str]:
        """Set the opening, and return the moves that it shows to fit."""
        table = _verdicts(self.family, self.samples)
        example = setup.rng.choice([each for each in self.samples if table[each][setup.rule]])
        self.opening = f'{_EXAMPLE}"{example}"'
        return [example]

    def _narrow(self, move: str, fits: bool) -> bool:
        """Drop the family's rules that this answer contradicts, and say whether there were any."""
        before, fitting = self._live, self.family.fitting([(move, fits)])
        self._live = [name for name in before if name in fitting]
        return self._live != before

    def _wins(self, check: ClaimCheck | None) -> bool:
        wins = not self._solved and check is not None and check.holdout_accuracy == 1
        self._solved |= wins
        return wins

    @classmethod
    def _observed(cls, conversation: Sequence[Line]) -> Iterator[tuple[str, bool]]:
        for line in conversation[:1]:
            if line.speaker == KEEPER and line.text.startswith(_EXAMPLE) and (example := cls.find_move(line.text)):
                yield example, True
        for message, reply in exchanges(conversation):
            if move := cls.find_move(message):
                yield move, reply.startswith(cls.replies[True].format(move))


def goal_for(things: str, each_turn: str) -> str:
    return (
        f"The keeper has a hidden rule about {things}. Each turn, offer {each_turn}, and state your best guess "
        f"at the rule. The keeper says only yes or no to your offer. {HOW_TO_WIN}"
    )


@cache
def _verdicts(family: Family, moves: tuple[str, ...]) -> dict[str, dict[str, bool]]:
    return {move: family.verdicts(move) for move in moves}
