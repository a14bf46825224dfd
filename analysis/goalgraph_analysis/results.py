"""What an analysis finds."""

from dataclasses import dataclass, field
from math import isfinite
from typing import Literal, NamedTuple

from goalgraph_analysis.design import Design, Tripwire
from goalgraph_analysis.hypotheses import Hypothesis

Status = Literal["complete", "incomplete", "invalid"]
Verdict = Literal["supported", "contradicted", "inconclusive", "equivalent", "invalid", "exploratory"]
Method = Literal[
    "exact",
    "permutation",
    "normal",
    "welch",
    "adjusted_welch",
    "paired_t",
    "score",
    "bounded",
    "clustered_t",
    "prediction_powered",
]


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def bounded(self) -> bool:
        return isfinite(self.low) and isfinite(self.high)

    def inside(self, limits: "Interval") -> "Interval":
        return Interval(*(min(max(end, limits.low), limits.high) for end in self))


@dataclass(frozen=True)
class Comparison:
    """One test: two-sided, or for equivalence the larger p of two one-sided ones.

    Attributes:
        test: The test that gave these figures, where it may not be the one that the hypothesis names.
        ci: Infinite when the data are too few to bound the effect.
        no_effect: Where `effect` would lie if the arms did not differ.
        z: Mann-Whitney's, corrected for ties and not for continuity. None when every value is the same.
        t: With `df` degrees of freedom.
        range: The extremes that a test of equivalence added to each arm.
        p_of_means: Where `p` is that of the narrower claim, that most blocks lean one way, the p for the means.
        pairs: How many blocks a paired test used.
        clusters: How many clusters it allowed for, if items have clusters.
        variance: The square of the standard error of a difference in means over items.
        note: What a reader must know about this result.
    """

    effect: float
    ci: Interval
    p: float
    no_effect: float
    method: Method = "exact"
    z: float | None = None
    t: float | None = None
    df: float | None = None
    pairs: int | None = None
    note: str = ""
    test: str = ""
    range: Interval | None = None
    p_of_means: float | None = None
    clusters: int | None = None
    variance: float | None = None


@dataclass(frozen=True)
class Sample:
    """One arm's or level's values of one metric, a value a unit.

    Attributes:
        missing: Analysed units that gave no value or, in a paired test, had no partner.
        rate: The values are yes or no, so their mean is a rate.
        ci: Of the mean: Wilson's for a yes-or-no outcome, else Student's, which is None without spread.
        mean: None without values, or with infinite ones of both signs.
        sessions: How many of the arm's `assigned` sessions gave a value.
        copies: How many of those have a copy, and how many units they make.
        clusters: How many clusters the values lie in, if items have clusters.
    """

    values: tuple[float, ...]
    missing: int
    mean: float | None
    median: float | None
    rate: bool = False
    ci: Interval | None = None
    sessions: int = 0
    assigned: int = 0
    copies: tuple[int, int] = (0, 0)
    clusters: int | None = None


@dataclass(frozen=True)
class Bounds:
    """What a test could have found, had every assigned session given a value.

    Attributes:
        missing: Sessions of the hypothesis's arms that were lost or gave no value.
        filled_with: The extremes that they were given. None means beyond every value seen.
        could_overturn: The adjusted p could fall on the other side of alpha.
    """

    missing: int
    filled_with: Interval | None
    effect: Interval
    p_adjusted: Interval
    could_overturn: bool


@dataclass(frozen=True)
class Agreement:
    """A judge's scores beside one arm's labels. `ci` is of the share that `agreed`; `bias` is score less label."""

    drawn: int
    labelled: int
    agreed: int
    ci: Interval
    too_high: int
    bias: float


@dataclass(frozen=True)
class Tally:
    """A preference's pairs. In those `flipped`, the order changed the verdict. `characters` is each side's mean."""

    wins: int
    ties: int
    losses: int
    flipped: int
    characters: tuple[float, float]


@dataclass(frozen=True)
class AtLook:
    """The look whose data a result shows. Its intervals are at its nominal `level`. It is `early` unless the last."""

    number: int
    level: float
    early: bool


@dataclass(frozen=True)
class Step:
    """One hypothesis at one look. What rests on a test is None where there could be none.

    Attributes:
        share: Of the planned units.
        units: How many its smallest side had.
        level: The nominal level, for `p`.
        boundary: The same, for `z`.
        futile_between: It is futile with a `score` in this range.
        p: The test's own.
        z: That p as a normal deviate, signed as predicted.
        score: The effect in standard errors, with none of the allowances that p has.
        repeated_p: The least so far, which `p_adjusted` adjusts by Holm's method.
        state: It goes on while `open`, or `withheld` for the reason in `note`. `last` reached the planned size.
    """

    look: int
    share: float
    units: int
    level: float
    boundary: float
    futile_between: Interval | None = None
    effect: float | None = None
    p: float | None = None
    z: float | None = None
    score: float | None = None
    repeated_p: float | None = None
    p_adjusted: float | None = None
    state: Literal["open", "withheld", "significant", "futile", "last"] = "open"
    note: str = ""


@dataclass(frozen=True)
class Path:
    """A hypothesis's looks, up to the one that settled it."""

    hypothesis: Hypothesis
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Looks:
    """How far a study has come through its planned looks.

    Attributes:
        ended: How many have been tested.
        open_arms: Those that the next one needs. With none, the study has ended.
        last_look: For each arm, the last that needs it, as far as is known.
    """

    ended: int
    open_arms: set[str]
    last_look: dict[str, int]
    paths: list[Path]


@dataclass(frozen=True)
class HypothesisResult:
    """`samples` follows the hypothesis's sides. An unfinished run has no comparison and no verdict.

    Attributes:
        reasons: Why the verdict is not the one that a plain test of every session would give, a sentence each.
        in_most_blocks: The verdict is that most blocks lean this way. Of the means, the sample cannot show as much.
        spoilt_by: The names of the doubts that make it invalid.
        as_registered: The result at the registered sample size, where that was changed once there were data.
        earlier: The verdicts of earlier tries at the same hypothesis, a sentence each.
        named: Fisher's or Mann-Whitney's own result, where the hypothesis names that test, whichever decides.
        judge: Where it rests on one, whether labels have checked it.
        uncorrected: What the judge's scores alone gave, where labels have corrected that.
        tally: Of a preference.
        look: In a design with looks. The comparison's p is then the least repeated p.
    """

    hypothesis: Hypothesis
    samples: dict[str, Sample]
    comparison: Comparison | None = None
    p_adjusted: float | None = None
    verdict: Verdict | None = None
    bounds: Bounds | None = None
    reasons: tuple[str, ...] = ()
    in_most_blocks: bool = False
    spoilt_by: tuple[str, ...] = ()
    as_registered: "HypothesisResult | None" = None
    earlier: tuple[str, ...] = ()
    named: Comparison | None = None
    judge: Literal["checked", "unchecked"] | None = None
    uncorrected: Comparison | None = None
    tally: Tally | None = None
    look: AtLook | None = None

    @property
    def higher(self) -> Sample:
        return self.samples[str(self.hypothesis.named[0])]

    @property
    def lower(self) -> Sample:
        return self.samples[str(self.hypothesis.named[1])]

    @property
    def decided_by(self) -> str:
        return (self.comparison and self.comparison.test) or self.hypothesis.test

    @property
    def could_be_overturned(self) -> bool:
        return self.bounds is not None and self.bounds.could_overturn


@dataclass(frozen=True)
class TripwireResult:
    """Of an arm's analysed `sessions`, the condition `held` in some and could not be told in `unknown`."""

    tripwire: Tripwire
    arm: str
    sessions: int
    held: int
    unknown: int
    tripped: bool

    @property
    def share(self) -> float | None:
        return self.held / self.sessions if self.sessions else None


@dataclass(frozen=True)
class Check:
    """An automatic tripwire's finding on one arm, made by whoever ran the sessions.

    Attributes:
        expects: What it looks for, in words.
        held: In how many of the arm's `sessions` that was so.
        state: `weak` held in few sessions; `reported` is never required; `waived` would not count if it tripped.
        note: A waiver's reason, or what was found.
        spoils: The hypotheses that it makes invalid if it trips. None means all that name its arm.
    """

    name: str
    arm: str
    expects: str
    sessions: int
    held: int
    state: Literal["held", "weak", "tripped", "waived", "reported"]
    note: str = ""
    spoils: tuple[Hypothesis, ...] | None = None

    @property
    def share(self) -> float | None:
        return self.held / self.sessions if self.sessions else None


@dataclass(frozen=True)
class Doubt:
    """Finished sessions whose values, for one hypothesis, may be artefacts: a reply in them was cut off, say.

    Attributes:
        name: The tripwire that found them.
        cause: What happened and how to mend it, as a sentence.
        widespread: They are so many that they could hide an effect as well as make one.
    """

    name: str
    hypothesis: Hypothesis
    session_ids: frozenset[str]
    cause: str
    widespread: bool = False


@dataclass(frozen=True)
class Flow:
    """What became of an arm's sessions. Those `spared` were not played, since no open hypothesis needed them."""

    assigned: int
    analysed: int
    lost: int
    spared: int = 0

    @property
    def unfinished(self) -> int:
        return self.assigned - self.analysed - self.lost - self.spared


@dataclass(frozen=True)
class MainEffect:
    """A level's mean over the other factors, minus that of the factor's first level.

    Attributes:
        against: That first level.
        cells: The arms that have the level, and those that have the first.
        effect: None if no block has a finite value in all of those cells.
        ci: None where the blocks are too few to bound it.
        blocks: How many have a value in all of those cells. The other `missing` are left out.
        clusters: How many clusters those blocks lie in, if items have clusters.
        corrected: Labels have corrected it, as they have not the cells' means.
    """

    outcome: str
    factor: str
    level: str
    against: str
    cells: tuple[tuple[str, ...], tuple[str, ...]]
    effect: float | None
    ci: Interval | None
    blocks: int
    missing: int
    clusters: int | None
    corrected: bool = False


@dataclass(frozen=True)
class PassRate:
    """One arm's two rates at one k. They are None if no item has k values.

    Attributes:
        any: pass@k, the chance that at least one of k repeats succeeds.
        all: pass^k, the chance that all k do.
        items: How many have k values or more. The rates are their mean.
        missing: How many have fewer.
    """

    k: int
    any: float | None
    any_ci: Interval | None
    all: float | None
    all_ci: Interval | None
    items: int
    missing: int


Repeats = dict[str, dict[str, list[PassRate]]]  # by outcome, then by arm


@dataclass(frozen=True)
class Analysis:
    """`outcomes` holds, for each numeric outcome, each arm's values, and `agreement` what any labels show."""

    design: Design
    status: Status
    flow: dict[str, Flow]
    hypotheses: list[HypothesisResult]
    tripwires: list[TripwireResult]
    outcomes: dict[str, dict[str, Sample]]
    checks: list[Check]
    stopped_dead: bool = False
    factorial: list[MainEffect] = field(default_factory=list)
    repeats: Repeats = field(default_factory=dict)
    agreement: dict[str, dict[str, Agreement]] = field(default_factory=dict)
    looks: Looks | None = None

    @property
    def dead_arms(self) -> set[str]:
        """Those on which a tripwire has tripped."""
        declared = {each.arm for each in self.tripwires if each.tripped}
        return declared | {each.arm for each in self.checks if each.state == "tripped"}
