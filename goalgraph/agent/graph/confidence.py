"""How far a verdict is trusted, and what that makes an edge cost."""

from dataclasses import dataclass, replace
from typing import Any, Literal

Attributes = dict[str, Any]
Verdict = Literal["Go", "Progress", "NoGo"]
Label = Literal["Go", "Progress", "NoGo", "Similar"]
Source = Literal["evidence", "judge"]

ADVANCES = ("Go", "Progress")
LABELS = (*ADVANCES, "NoGo", "Similar")

MIDDLE_RATING = 4
SIMILAR_WEIGHT = 0.1
FIRMEST_OPINION = 0.6
_MIN_CONFIDENCE = 0.05


def first_confidence(source: Source, rating: int | None) -> float:
    """1 for a checked verdict. An opinion gets 0.3, and more the further its rating is from the middle."""
    if source == "evidence":
        return 1.0
    distance = 0 if rating is None else abs(rating - MIDDLE_RATING)
    return min(FIRMEST_OPINION, 0.3 + 0.075 * distance)


def cost(label: Label, weight: float) -> float:
    """Never zero, or a free edge would win every search."""
    return 1 + 10 * weight if label == "NoGo" else 1.1 - weight


@dataclass(frozen=True)
class Edge:
    """`weight` is confidence, from 0 to 1. `contested` counts the visits that contradicted the label."""

    label: Label
    weight: float
    verdict_source: Source
    visits: int = 1
    contested: int = 0

    @classmethod
    def of(cls, data: Attributes) -> "Edge":
        return cls(data["label"], data["weight"], data["verdict_source"], data["visits"], data["contested"])

    def outranks(self, source: Source) -> bool:
        return self.verdict_source == "evidence" and source == "judge"

    def confirmed(self, label: Verdict, source: Source) -> "Edge":
        """After a visit that agrees. Go and Progress agree, since both say that the aim led somewhere."""
        visits = self.visits + 1
        if source == "evidence" and self.verdict_source == "judge":
            return replace(self, label=label, weight=1.0, verdict_source=source, visits=visits)
        if label == "Go" and not self.outranks(source):
            return replace(self, label=label, weight=self._towards(1), visits=visits)
        return replace(self, weight=self._towards(1), visits=visits)

    def contradicted(self, source: Source) -> "Edge":
        """After a visit that disagrees: doubted, not relabelled. No opinion dents what was checked."""
        if self.outranks(source):
            return self
        weight = max(_MIN_CONFIDENCE, self._towards(0))
        return replace(self, weight=weight, visits=self.visits + 1, contested=self.contested + 1)

    def cleared(self, dents: int) -> "Edge":
        """Without some contradictions. The weight is a mean over visits, to which each of them added a zero."""
        dents = min(dents, self.contested, self.visits - 1)
        weight = min(1.0, self.weight * self.visits / (self.visits - dents))
        return replace(self, weight=weight, visits=self.visits - dents, contested=self.contested - dents)

    def _towards(self, target: float) -> float:
        return self.weight + (target - self.weight) / (self.visits + 1)


def dent(data: Attributes, source: Source, *, for_one_run: bool) -> None:
    """Contradict an edge in place. `run_contested` counts the dents that a later run should not inherit."""
    edge = Edge.of(data)
    if edge.label != "Similar" and not edge.outranks(source):
        data.update(vars(edge.contradicted(source)))
        if for_one_run:
            data["run_contested"] = data.get("run_contested", 0) + 1
