"""Planned looks: each hypothesis is tested at each look in turn, until it is settled.

A look reads only the sessions that it covers, so the path is the same whenever it is computed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from goalgraph_analysis.columns import drawn_column, label_column
from goalgraph_analysis.design import Design
from goalgraph_analysis.futility import score_of
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis
from goalgraph_analysis.judges import Corrector
from goalgraph_analysis.ranges import Scale
from goalgraph_analysis.results import AtLook, Check, Doubt, HypothesisResult, Looks, Path, Step
from goalgraph_analysis.samples import untested_result
from goalgraph_analysis.stats.boundaries import Boundaries, boundaries_for
from goalgraph_analysis.tripwires import check_tables, tripped_of
from goalgraph_analysis.units import Metric, read_metrics, tested_units
from goalgraph_analysis.verdicts import CONFIRMATORY, Evidence, examine, holm_adjust, judge, spoiling


@dataclass(frozen=True)
class Findings:
    """What whoever ran the sessions found in those up to one look, and in those alone.

    Attributes:
        ranges: In place of the design's, where they depend on the data.
    """

    checks: Sequence[Check] = ()
    doubts: Sequence[Doubt] = ()
    ranges: Mapping[str, tuple[float, float]] | None = None


FindingsAt = Callable[[int], Findings]


@dataclass
class _Track:
    """A hypothesis's looks so far.

    Attributes:
        evidence: With repeated p values.
        sure: The greatest that each of those could be, were every gap and doubt against it. 1 if it was invalid.
    """

    hypothesis: Hypothesis
    boundaries: Boundaries
    evidence: list[Evidence] = field(default_factory=list)
    sure: list[float] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return not self.steps or self.steps[-1].state in ("open", "withheld")

    def standing_at(self, place: int) -> Evidence:
        """One look's evidence, with the least p of any."""
        least = min(self.sure)
        return self.evidence[place].with_p(lambda p: min(p, least), of_means=False)


def boundaries_of(design: Design, hypothesis: Hypothesis, alpha: float | None = None) -> Boundaries:
    """At the design's alpha, unless another is given."""
    return boundaries_for(design.looks, alpha or design.alpha, 1 if isinstance(hypothesis, Equivalence) else 2)


def open_arms(
    design: Design, sessions: pd.DataFrame, turns: pd.DataFrame, looks_ended: int, findings: FindingsAt | None = None
) -> set[str]:
    """The arms that the next look needs.

    Args:
        design: With its `looks`.
        sessions: As `analyse` takes them.
        turns: As `analyse` takes them.
        looks_ended: Every session that this many looks needed has ended for good.
        findings: For a look's number, what the automatic tripwires found in the sessions up to it.

    Returns:
        Those of the open hypotheses, and with them any that no hypothesis names. None, once the study has ended.
    """
    return Course(design, sessions, turns, findings).follow(looks_ended).open_arms


class Course:
    """A study's way through its looks. Call `follow`, and then `verdicts` if no arm is open."""

    def __init__(
        self, design: Design, sessions: pd.DataFrame, turns: pd.DataFrame, findings: FindingsAt | None = None
    ) -> None:
        design.check_arms()
        if "look" not in sessions:
            raise ValueError("A design with looks needs the column 'look': the first look that covers each session.")
        self._design, self._sessions, self._turns = design, sessions, turns
        self._findings = findings or (lambda look: Findings())
        self._tracks = [_Track(each, boundaries_of(design, each)) for each in design.hypotheses]
        self._last_look = dict.fromkeys(design.arms, len(design.looks))
        self._ended = 0

    def follow(self, looks_ended: int) -> Looks:
        """Test at each look up to that one, or until every hypothesis is settled."""
        while self._ended < looks_ended and (needed := self._open_arms()):
            self._ended += 1
            self._look(self._ended)
            self._last_look |= dict.fromkeys(needed - self._open_arms(), self._ended)
        paths = [Path(each.hypothesis, tuple(each.steps)) for each in self._tracks]
        return Looks(self._ended, self._open_arms(), dict(self._last_look), paths)

    def verdicts(self, tripped: Sequence[Check]) -> list[HypothesisResult]:
        """`tripped` holds the tripwires that tripped on all that was played. They move no path."""
        labelled = [self._with_labels(each) for each in self._tracks]
        tracks = [own or each for own, each in zip(labelled, self._tracks, strict=True)]
        results = _conclude(self._design, tracks, tripped)
        return [
            self._unless_unchecked(result) if own else _with_later_looks(self._design, track, result)
            for own, track, result in zip(labelled, tracks, results, strict=True)
        ]

    def _open_arms(self) -> set[str]:
        design, still = self._design, [each.hypothesis for each in self._tracks if each.is_open]
        if self._ended == len(design.looks) or (design.hypotheses and not still):
            return set()
        unnamed = set(design.arms).difference(*(each.arms for each in design.hypotheses))
        return unnamed.union(*(each.arms for each in still))

    def _rows(self, look: int) -> pd.DataFrame:
        """A session that was played though nothing needed it is left out, or the path would depend on timing."""
        covered = self._sessions["look"].to_numpy(dtype=float, na_value=np.nan)
        wanted = covered <= look
        for arm in (arm for arm, last in self._last_look.items() if last < look):
            wanted &= (self._sessions["arm"] != arm).to_numpy(dtype=bool) | (covered <= self._last_look[arm])
        return self._sessions[wanted]

    def _look(self, look: int) -> None:
        """Labels come after the run, and whether a study is exploratory may too. So neither is read."""
        rows, found = self._rows(look), self._findings(look)
        design = replace(self._design_with(found), exploratory=False)
        if design.judged:
            labels = [column(name) for name in design.judged for column in (drawn_column, label_column)]
            rows = rows.drop(columns=labels, errors="ignore")
        declared = check_tables(design, rows, self._turns)
        tripped = tripped_of([each for each in declared if each.tripwire not in design.late_tripwires], found.checks)
        tested = {place: each for place, each in enumerate(self._tracks) if each.is_open}
        metrics = read_metrics(design, rows, list(dict.fromkeys(each.hypothesis.metric for each in tested.values())))
        own = {}
        for place, track in tested.items():
            own[place] = _examine(design, track, look, metrics[track.hypothesis.metric], found.doubts)
            track.evidence.append(own[place].with_p(partial(track.boundaries.repeated_p, look)))
            track.sure.append(1.0 if spoiling(track.hypothesis, tripped) else track.evidence[-1].worst_p)
        results = _conclude(design, self._tracks, tripped)
        sure = holm_adjust([min(each.sure) for each in self._tracks])
        for place, track in tested.items():
            track.steps.append(_step(design, track, own[place], results[place], sure[place] <= design.alpha))

    def _design_with(self, found: Findings) -> Design:
        return self._design if found.ranges is None else replace(self._design, ranges=found.ranges)

    def _with_labels(self, track: _Track) -> _Track | None:
        """The corrected test decides alone, at the look where the judge's own scores stopped it."""
        name, look = track.hypothesis.metric, len(track.steps)
        if name not in self._design.judged or label_column(name) not in self._sessions:
            return None
        labelled = self._sessions[label_column(name)].notna() & self._sessions["arm"].isin(track.hypothesis.arms)
        if not labelled.any():
            return None
        found = self._findings(look)
        design = self._design_with(found)
        evidence = _examine(design, track, look, read_metrics(design, self._rows(look), [name])[name], found.doubts)
        evidence = evidence.with_p(partial(track.boundaries.repeated_p, look))
        return replace(track, evidence=[evidence], sure=[evidence.worst_p])

    def _unless_unchecked(self, result: HypothesisResult) -> HypothesisResult:
        """Labels that all fell on later sessions cannot correct it, and may show that it needs correcting."""
        if result.verdict not in CONFIRMATORY or result.judge != "unchecked" or result.look is None:
            return result
        design, hypothesis = self._design, result.hypothesis
        metric = read_metrics(design, self._sessions, [hypothesis.metric])[hypothesis.metric]
        if not Corrector(design, hypothesis, tested_units(design, hypothesis, metric), Scale()).is_ready:
            return result
        reason = f"Some arm's labels are all of sessions after look {result.look.number}, where it stopped. Label more."
        return replace(result, verdict="inconclusive", in_most_blocks=False, reasons=(*result.reasons, reason))


def _examine(design: Design, track: _Track, look: int, metric: Metric, doubts: Sequence[Doubt]) -> Evidence:
    """At the look's nominal level, which gives every interval its width."""
    level = track.boundaries.level(look)
    at_level, units = replace(design, alpha=level), tested_units(design, track.hypothesis, metric)
    result = untested_result(at_level, track.hypothesis, metric, units)
    return examine(at_level, replace(result, look=AtLook(look, level, look < len(design.looks))), metric, units, doubts)


def _conclude(design: Design, tracks: Sequence[_Track], tripped: Sequence[Check]) -> list[HypothesisResult]:
    """Holm's adjustment of the least repeated p values (Maurer and Bretz, 2013).

    An earlier look's p may pass once another hypothesis has. The result is then that look's, so that the verdict's
    direction, the estimate and the interval all come from the data that gave it.
    """
    family = [each.standing_at(-1).range_of_p.high for each in tracks]
    chosen = []
    for place, track in enumerate(tracks):
        passing = [
            at
            for at, p in enumerate(track.sure)
            if holm_adjust([*family[:place], p, *family[place + 1 :]])[place] <= design.alpha
        ]
        is_futile = bool(track.steps) and track.steps[-1].state == "futile"
        stands = passing and track.evidence[-1].possible and not is_futile
        chosen.append(track.standing_at(passing[-1] if stands else -1))
    return judge(design, chosen, tripped)


def _with_later_looks(design: Design, track: _Track, result: HypothesisResult) -> HypothesisResult:
    """A futile hypothesis's p stays in the family, but earlier data do not revive it."""
    last = track.steps[-1]
    if result.look and result.look.number < last.look:
        reason = (
            f"This rests on look {result.look.number}, whose p stands. It was tested until look {last.look}, "
            f"where the effect was {last.effect:.3g} and the test's own p {last.p:.2g}."
        )
        return replace(result, reasons=(*result.reasons, reason))
    if last.state != "futile" or result.verdict == "invalid":
        return result
    reason = f"It was stopped as futile at look {last.look}. That does not show that there is no effect."
    if result.p_adjusted is not None and result.p_adjusted <= design.alpha:
        reason += " An earlier look's p has since passed Holm's adjustment, but the later data did not bear it out."
    verdict = "inconclusive" if result.verdict in CONFIRMATORY else result.verdict
    return replace(result, verdict=verdict, in_most_blocks=False, reasons=(*result.reasons, reason))


def _step(design: Design, track: _Track, own: Evidence, result: HypothesisResult, is_sure: bool) -> Step:
    """`own` has the test's own p. `is_sure` says that it passes Holm, whatever any hypothesis's gaps and doubts."""
    look, hypothesis, found = len(track.evidence), track.hypothesis, own.result.comparison
    bounds = track.boundaries
    units = min(len(each.values) for each in own.result.samples.values())
    step = Step(look, bounds.shares[look - 1], units, bounds.level(look), bounds.critical[look - 1])
    step = replace(step, futile_between=bounds.futile_between(look), p_adjusted=result.p_adjusted)
    if found and result.comparison:
        z = -float(special.ndtri(np.clip(found.p / bounds.sides, 1e-300, 1 - 1e-15)))
        beyond = (found.effect - found.no_effect - hypothesis.boundary) * hypothesis.direction
        step = replace(step, effect=found.effect, p=found.p, repeated_p=result.comparison.p, z=z + 0.0)
        if bounds.sides == 2:
            step = replace(step, z=(z if beyond >= 0 else -z) + 0.0, score=score_of(hypothesis, own.units, found))
    if result.verdict in CONFIRMATORY and is_sure and not result.in_most_blocks:
        return replace(step, state="significant")
    if look == len(design.looks):
        return replace(step, state="last")
    if why := _why_withheld(design, result):
        is_alone = result.verdict == "inconclusive" and (result.p_adjusted or 1) > design.alpha
        if not (is_alone and _is_futile(step)):
            return replace(step, state="withheld", note=why)
    return replace(step, state="futile" if _is_futile(step) else "open")


def _is_futile(step: Step) -> bool:
    wedge = step.futile_between
    return wedge is not None and step.score is not None and wedge.low < step.score < wedge.high


def _why_withheld(design: Design, result: HypothesisResult) -> str:
    """Why a hypothesis goes on, if it is invalid or has crossed its boundary."""
    if result.verdict == "invalid" or result.comparison is None or result.p_adjusted is None:
        return "invalid so far"
    if result.comparison.p > design.alpha:
        return ""
    if result.p_adjusted > design.alpha:
        return "not past Holm's adjustment"
    return "shown only for most blocks" if result.in_most_blocks else "gaps or doubts could overturn it"
