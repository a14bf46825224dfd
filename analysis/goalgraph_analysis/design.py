"""What a plan promises to test. Study files import this, so it loads no heavy library."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from math import inf

from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.hypotheses import Difference, Hypothesis, NonInferior

# A test is futile while the predictive chances of its two verdicts are under these.
HOPE_OF_SUPPORT = 0.05
HOPE_OF_CONTRADICTION = 0.30


@dataclass(frozen=True)
class Tripwire:
    """A condition that must hold in some share of an arm's sessions, or the arm's results are invalid.

    Args:
        condition: Such as `recall_chars > 0`. It reads a session's outcomes; one that names a turn column
            holds for a session if it holds in any of its turns.
        arm: The arm to watch. Without it, every arm is watched, each by itself.
        at_least: The smallest acceptable share. With neither bound, every session must meet the condition.
        at_most: The largest acceptable share.
    """

    condition: str
    _: KW_ONLY
    arm: str | None = None
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        Condition(self.condition)
        for bound in (self.at_least, self.at_most):
            if bound is not None and not (isinstance(bound, int | float) and 0 <= bound <= 1):
                raise ValueError(f"Tripwire '{self.condition}' takes shares from 0 to 1, not {bound!r}.")
        least, most = self.bounds
        if least > most:
            raise ValueError(f"Tripwire '{self.condition}' can never hold: at_least is above at_most.")
        if (least, most) == (0, 1):
            raise ValueError(f"Tripwire '{self.condition}' can never trip. Give at_least above 0.")

    @property
    def bounds(self) -> tuple[float, float]:
        if self.at_least is None and self.at_most is None:
            return 1.0, 1.0
        return float(self.at_least or 0), 1.0 if self.at_most is None else float(self.at_most)


@dataclass(frozen=True)
class Design:
    """The part of a plan that governs its analysis.

    When `chained`, the sessions of one replicate of an arm depend on each other, and are averaged into one unit.
    Otherwise, when `repeated_items`, so are an arm's sessions on one item.

    Attributes:
        shared_items: Every arm meets the same items, so tests pair by item.
        clustered: Items that share a value in the column `cluster` are not independent.
        cells: For each arm that is a combination of factors, its level of each.
        scored: The outcomes that scorers give.
        late_tripwires: Those of `tripwires` that were added once there were data. They decide no look.
        judged: Those that are a model's ratings. Labels, where there are any, correct their tests.
        preferences: Those that are the share of a comparison that one of two answers won.
        repeats: How often each item was to be played. Without it, the sessions show how often.
        ranges: The least and greatest value that an outcome can take, where whoever ran the sessions knows them.
            An end that is not known is infinite.
        looks: The share of the planned units that each planned look covers. Empty for a fixed design.
    """

    arms: tuple[str, ...]
    hypotheses: tuple[Hypothesis, ...] = ()
    tripwires: tuple[Tripwire, ...] = ()
    alpha: float = 0.05
    seed: int = 0
    exploratory: bool = False
    chained: bool = False
    repeated_items: bool = False
    shared_items: bool = False
    clustered: bool = False
    cells: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    scored: tuple[str, ...] = ()
    late_tripwires: tuple[Tripwire, ...] = ()
    judged: tuple[str, ...] = ()
    preferences: tuple[str, ...] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    repeats: int | None = None
    looks: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.looks and not (self.looks[-1] == 1 and all(a < b for a, b in pairwise((0, *self.looks)))):
            raise ValueError(f"Each look must cover more units than the one before, and the last all: {self.looks}.")
        object.__setattr__(self, "hypotheses", tuple(each.among(self.cells) for each in self.hypotheses))

    @property
    def unit(self) -> str:
        return "chain" if self.chained else "item" if self.repeated_items else "session"

    @property
    def has_clusters(self) -> bool:
        """A chain meets every cluster, and is the unit whatever its items share."""
        return self.clustered and not self.chained

    def pairs(self, hypothesis: Hypothesis) -> bool:
        return hypothesis.paired or self.shared_items or hypothesis.names_levels

    def needs_yes_or_no(self, hypothesis: Hypothesis) -> bool:
        """Whether the hypothesis can be tested only if its metric is yes-or-no."""
        if isinstance(hypothesis, NonInferior):
            return self._span(hypothesis) == inf
        return hypothesis.binary or (isinstance(hypothesis, Difference) and hypothesis.repeats != "mean")

    def _span(self, hypothesis: NonInferior) -> float:
        low, high = hypothesis.range or self.ranges.get(hypothesis.metric, (-inf, inf))
        return high - low

    def check_arms(self) -> None:
        for each in self.hypotheses:
            if unknown := [arm for arm in each.arms if arm not in self.arms]:
                raise ValueError(f"{each.label} names '{unknown[0]}', but the arms are {', '.join(self.arms)}.")

    def check(self) -> None:
        """Raise ValueError for a hypothesis that should not be registered with this design."""
        self.check_arms()
        for each in self.hypotheses:
            if each.binary and self.unit != "session":
                whose = "a chain's sessions" if self.chained else "the repeats of an item"
                other = "" if self.chained else ", or play each item once"
                raise ValueError(
                    f"{each.label} counts sessions, but {whose} are not independent. "
                    f"Use SignFlip or MannWhitney, which compare each {self.unit}'s rate{other}."
                )
            if isinstance(each, Difference):
                self._check_difference(each)
            if isinstance(each, NonInferior):
                self._check_non_inferior(each)

    def _check_difference(self, hypothesis: Difference) -> None:
        if hypothesis.repeats != "mean" and self.unit != "item":
            raise ValueError(
                f"{hypothesis.label} has repeats={hypothesis.repeats!r}, which needs items that are each played "
                "several times. Give the study items and replicates above 1, without chain or fixed_items."
            )
        ends = hypothesis.range or self.ranges.get(hypothesis.metric, (0, 1))
        if isinstance(hypothesis.expect, int | float) and tuple(ends) != (0, 1):
            raise ValueError(
                f"In {hypothesis.label}, one number in expect is a difference in rates, and {hypothesis.metric} is "
                "not a rate. Give (difference, standard deviation of the differences)."
            )

    def _check_non_inferior(self, hypothesis: NonInferior) -> None:
        span = self._span(hypothesis)
        if span == inf and (hypothesis.within >= 1 or hypothesis.metric in self.ranges):
            raise ValueError(
                f"{hypothesis.label} needs range=(low, high), the least and greatest value that {hypothesis.metric} "
                "can take, unless that is yes or no and within is under 1."
            )
        if hypothesis.within >= span:
            raise ValueError(
                f"{hypothesis.label} could never fail: within is {hypothesis.within:g}, and no two values of "
                f"{hypothesis.metric} differ by more than {span:g}. Give a smaller margin, in the metric's own units."
            )
