"""From a review of one turn to Go, Progress, NoGo or no verdict yet."""

from dataclasses import dataclass, replace
from typing import Literal

from goalgraph.agent.graph.confidence import MIDDLE_RATING, Source, Verdict
from goalgraph.agent.tasks.task import Answer

Status = Literal["continue", "progress", "achieved", "abandon"]


@dataclass(frozen=True)
class Review:
    """`rating` is None when the judge's reply was unusable: missing, never low."""

    rating: int | None = None
    status: Status = "continue"
    justification: str = ""
    suggestion: str = ""
    next_aim: str = ""
    source: Source = "judge"

    @property
    def is_bad(self) -> bool:
        return self.status == "abandon" or (self.rating is not None and self.rating <= 2)


@dataclass(frozen=True)
class Aim:
    """The aim in hand.

    Attributes:
        rule: The checkable claim that the aim stands for. Only this claim's failure refutes the aim.
        proof: The move that once proved it.
        turns: The turns played under it, the present one included.
    """

    text: str
    chosen_by: Literal["planner", "graph_path", "carried"]
    suggestion: str = ""
    rule: str = ""
    proof: str | None = None
    inherited: bool = False
    turns: int = 0
    last_rating: int = MIDDLE_RATING


def settle(review: Review, answer: Answer, aim: Aim, contradiction: str | None) -> Review:
    """Evidence outranks opinion. Where a keeper measures progress, the judge cannot declare any.

    `contradiction` is an observation that the aim's own rule gets wrong.
    """
    checked = replace(review, source="evidence", justification=f"{answer.spoken} {answer.text}".strip())
    if answer.solved:
        return replace(checked, status="achieved", rating=7)
    if answer.advanced and not contradiction:
        next_aim = review.next_aim if is_new(review.next_aim, aim) else answer.next_aim
        return replace(checked, status="progress", rating=5, next_aim=next_aim)
    if contradiction or answer.refuted:
        return replace(checked, status="abandon", rating=1, justification=contradiction or checked.justification)
    return replace(
        review,
        status="abandon" if review.status == "abandon" else "continue",
        rating=None if review.rating is None else min(review.rating, 5),
    )


def decide(review: Review, aim: Aim, *, persistence: int, patience: int, ungated: bool) -> Verdict | None:
    rating = review.rating
    if (review.status == "achieved" and not review.is_bad) or (rating is not None and rating >= 6):
        return "Go"
    if review.status == "progress" and (is_new(review.next_aim, aim) or review.source == "evidence"):
        return "Progress"
    mature = aim.turns >= persistence
    if review.is_bad and (mature or review.source == "evidence" or ungated):
        return "NoGo"
    regressed = rating is not None and rating <= 4 and aim.last_rating - rating > 1
    if mature and (regressed or aim.turns > patience):
        return "NoGo"
    return None


def is_new(proposal: str, aim: Aim) -> bool:
    return bool(proposal) and proposal.casefold() != aim.text.casefold()
