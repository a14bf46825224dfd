"""The rules that turn tests into verdicts, and the reason for each verdict that they withhold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from goalgraph_analysis.compare import compare, named_test
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference, Equivalence, Fisher, Hypothesis, MannWhitney, NonInferior
from goalgraph_analysis.judges import Corrector
from goalgraph_analysis.losses import Possible, possible_results
from goalgraph_analysis.ranges import Scale, scale_for
from goalgraph_analysis.results import Bounds, Check, Comparison, Doubt, HypothesisResult, Interval, Verdict
from goalgraph_analysis.samples import untested_result
from goalgraph_analysis.units import Metric, Units, separate_units, tested_units

CONFIRMATORY = ("supported", "contradicted", "equivalent")
_UNCHECKED = "This rests on an unchecked judge, which may favour one arm. Labels would show that: see goalgraph label."


@dataclass(frozen=True)
class Evidence:
    """A hypothesis's test, before the family has been weighed.

    Attributes:
        possible: What its gaps could have made of it. None if it could not be tested.
        doubts: Those about its own values.
        doubted: The range of its p, were those gaps too.
    """

    result: HypothesisResult
    units: Units
    possible: Possible | None = None
    doubts: tuple[Doubt, ...] = ()
    doubted: Interval | None = None

    @property
    def range_of_p(self) -> Interval:
        return self.possible.p if self.possible else Interval(1.0, 1.0)

    @property
    def worst_p(self) -> float:
        return max(self.range_of_p.high, self.doubted.high if self.doubted else 0.0)

    def with_p(self, change: Callable[[float], float], *, of_means: bool = True) -> "Evidence":
        """With a `change`, which must keep their order, made to every p that a verdict could rest on."""

        def changed(found: Comparison) -> Comparison:
            wider = change(found.p_of_means) if of_means and found.p_of_means else found.p_of_means
            return replace(found, p=change(found.p), p_of_means=wider)

        result, possible = self.result, self.possible
        if not (result.comparison and possible):
            return self
        uncorrected = result.uncorrected and changed(result.uncorrected)
        return replace(
            self,
            result=replace(result, comparison=changed(result.comparison), uncorrected=uncorrected),
            possible=replace(possible, p=Interval(*map(change, possible.p))),
            doubted=self.doubted and Interval(*map(change, self.doubted)),
        )


def decide(
    design: Design,
    untested: Sequence[HypothesisResult],
    metrics: Mapping[str, Metric],
    units: Sequence[Units],
    tripped: Sequence[Check],
    doubts: Sequence[Doubt],
) -> list[HypothesisResult]:
    """`units` follows `untested`. `tripped` holds every tripwire that tripped, declared or automatic."""
    tested = zip(untested, units, strict=True)
    evidence = [examine(design, each, metrics[each.hypothesis.metric], own, doubts) for each, own in tested]
    return judge(design, evidence, tripped)


def examine(
    design: Design, untested: HypothesisResult, metric: Metric, units: Units, doubts: Sequence[Doubt]
) -> Evidence:
    """Run a hypothesis's test, and find how far its gaps and doubts could move it."""
    result, hypothesis = _test(design, untested, metric, units), untested.hypothesis
    if result.comparison is None:
        return Evidence(result, units)
    possible = possible_results(design, hypothesis, metric, units, result.comparison)
    valued = {each for arm in units.arms for each in arm.ids[~np.isnan(arm.values)]} if doubts else set()
    own = tuple(each for each in doubts if each.hypothesis == hypothesis and each.session_ids & valued)
    unknown = frozenset[str]().union(*(each.session_ids for each in own))
    doubted = possible_results(design, hypothesis, metric, units, result.comparison, unknown).p if own else None
    return Evidence(result, units, possible, own, doubted)


def judge(design: Design, evidence: Sequence[Evidence], tripped: Sequence[Check]) -> list[HypothesisResult]:
    """The verdicts of a whole family."""
    # Every registered hypothesis stays in the family, so that an invalid one does not ease the others' bar.
    adjusted = holm_adjust([each.result.comparison.p if each.result.comparison else 1.0 for each in evidence])
    family = [each.range_of_p for each in evidence]
    decided = []
    for place, own in enumerate(evidence):
        result, reach = own.result, own.possible
        if result.comparison and reach:
            verdict = _verdict(design, result, result.comparison, adjusted[place])
            result = replace(result, p_adjusted=adjusted[place], verdict=verdict)
            result = _with_tripwires(result, tripped)
        if result.verdict != "invalid" and reach:
            result = _with_gaps(design, result, own.units, reach, _adjusted(family, place, reach.p))
            result = _with_doubts(design, result, own, family, place)
        decided.append(_with_judge(design, _with_claim(design, result)))
    return decided


def measure(design: Design, hypothesis: Hypothesis, metric: Metric) -> HypothesisResult:
    """The samples and the comparison for a hypothesis that need not be the design's. Nothing is decided."""
    hypothesis = hypothesis.among(design.cells)
    units = tested_units(design, hypothesis, metric)
    return _test(design, untested_result(design, hypothesis, metric, units), metric, units)


def _test(design: Design, result: HypothesisResult, metric: Metric, units: Units) -> HypothesisResult:
    hypothesis, values = result.hypothesis, [sample.values for sample in result.samples.values()]
    if empty := [name for name, arm in zip(hypothesis.arms, units.arms, strict=True) if np.isnan(arm.values).all()]:
        return _withheld(result, "invalid", f"No session of {' or '.join(empty)} gave a value of {hypothesis.metric}.")
    if not all(values):
        where = "every repeat of each" if units.passes else "each"
        return _withheld(result, "invalid", f"No block has a value of {hypothesis.metric} in {where} of the arms.")
    scale = scale_for(design, hypothesis, [arm.values for arm in units.arms], metric.yes_or_no)
    if reason := _why_untestable(hypothesis, units, scale):
        return _withheld(result, "invalid", reason)
    comparison = compare(design, hypothesis, values, scale, units.observed().clusters if design.has_clusters else None)
    result = replace(result, comparison=comparison, judge="unchecked" if hypothesis.metric in design.judged else None)
    if (corrector := Corrector(design, hypothesis, units, scale)).is_ready:
        return replace(result, comparison=corrector.compare(comparison), uncorrected=comparison, judge="checked")
    if hypothesis.names_levels or not isinstance(hypothesis, Fisher | MannWhitney):
        return result
    return replace(result, named=named_test(design, hypothesis, separate_units(design, units.arms).values()))


def _why_untestable(hypothesis: Hypothesis, units: Units, scale: Scale) -> str:
    name, infinite = hypothesis.metric, any(np.isinf(arm.values).any() for arm in units.arms)
    if infinite and not (hypothesis.binary or isinstance(hypothesis, MannWhitney)):
        return (
            f"{name} is infinite in some sessions, so it has no mean to test. "
            "Use MannWhitney, which ranks infinite values, or give the outcome a finite cap."
        )
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean" and not units.passes:
        return f"{name} is not yes or no, so repeats={hypothesis.repeats!r} has no successes to count. Use 'mean'."
    if isinstance(hypothesis, NonInferior) and not (scale.yes_or_no or (scale.stated and scale.range.bounded)):
        return f"{name} is not yes or no, so NonInferior needs range=(low, high) to bound how bad an item can be."
    return ""


def _withheld(result: HypothesisResult, verdict: Verdict | None, *reasons: str) -> HypothesisResult:
    return replace(result, verdict=verdict, reasons=(*result.reasons, *reasons))


def _verdict(design: Design, result: HypothesisResult, comparison: Comparison, p_adjusted: float) -> Verdict:
    if design.exploratory:
        return "exploratory"
    if p_adjusted > design.alpha:
        return "inconclusive"
    if isinstance(result.hypothesis, Equivalence):
        return "equivalent"
    beyond = comparison.effect - comparison.no_effect - result.hypothesis.boundary
    return "supported" if beyond * result.hypothesis.direction > 0 else "contradicted"


def _with_claim(design: Design, result: HypothesisResult) -> HypothesisResult:
    """The claim about the means must clear the bar that Holm set for the narrower one."""
    found = result.comparison
    if found is None or found.p_of_means is None or result.p_adjusted is None:
        return result
    is_found = result.p_adjusted <= design.alpha and result.verdict not in ("invalid", "inconclusive")
    if not is_found or found.p_of_means * result.p_adjusted <= design.alpha * found.p:
        return result
    reason = (
        f"This p is for most {'clusters' if found.clusters else 'blocks'} leaning this way, by the sign test too. "
        "Rare extreme values that the sample missed "
        f"could still level the means, for which p = {found.p_of_means:.2g}."
    )
    return replace(result, in_most_blocks=True, reasons=(*result.reasons, reason))


def _with_judge(design: Design, result: HypothesisResult) -> HypothesisResult:
    """Where nothing was found, the heading's mention of the judge is enough."""
    is_significant = result.p_adjusted is not None and result.p_adjusted <= design.alpha
    is_found = is_significant and result.verdict not in ("invalid", "inconclusive")
    return _withheld(result, result.verdict, _UNCHECKED) if is_found and result.judge == "unchecked" else result


def _adjusted(family: Sequence[Interval], place: int, p: Interval) -> Interval:
    """The range of one hypothesis's adjusted p, if its own p had the range `p`."""
    ends = zip(*family[:place], p, *family[place + 1 :], strict=True)
    return Interval(*(holm_adjust(each)[place] for each in ends))


def spoiling(hypothesis: Hypothesis, tripped: Sequence[Check]) -> list[Check]:
    """Those of the tripwires that make it invalid."""
    return [
        each for each in tripped if (each.arm in hypothesis.arms if each.spoils is None else hypothesis in each.spoils)
    ]


def _with_tripwires(result: HypothesisResult, tripped: Sequence[Check]) -> HypothesisResult:
    names = [f"{each.name} on {each.arm}" for each in spoiling(result.hypothesis, tripped)]
    return _withheld(result, "invalid", f"A tripwire tripped: {'; '.join(names)}.") if names else result


def _with_gaps(
    design: Design, result: HypothesisResult, units: Units, possible: Possible, p_adjusted: Interval
) -> HypothesisResult:
    """Holm ties the hypotheses together, so one whose own arms lost nothing can be overturned too."""
    could_overturn = p_adjusted.low <= design.alpha < p_adjusted.high
    if possible.gaps or could_overturn:
        bounds = Bounds(possible.gaps, possible.filled_with, possible.effect, p_adjusted, could_overturn)
        result = replace(result, bounds=bounds)
    if not could_overturn:
        return result
    verdict: Verdict = "exploratory" if design.exploratory else "inconclusive"
    return _withheld(result, verdict, _gaps_in_words(design, result, units))


def _gaps_in_words(design: Design, result: HypothesisResult, units: Units) -> str:
    counts, any_empty, is_labelled = [], False, any(np.isfinite(arm.labels).any() for arm in units.arms)
    for name, arm in zip(result.hypothesis.arms, units.arms, strict=True):
        lost, empty = int((~arm.finished).sum()), int((arm.finished & np.isnan(arm.values)).sum())
        parts = [f"{lost} lost"] * bool(lost) + [f"{empty} with no value"] * bool(empty)
        counts += [f"{name}: {' and '.join(parts)}, of {len(arm.ids)}"] * bool(parts)
        any_empty |= bool(empty)
        blank = int((arm.drawn & np.isnan(arm.labels)).sum()) if is_labelled else 0
        counts += [f"{name}: {blank} drawn and not yet labelled"] * bool(blank)
    where = "; ".join(counts) or "under the other hypotheses, through Holm's adjustment"
    significant = result.p_adjusted is not None and result.p_adjusted <= design.alpha
    could = "overturn this result" if significant else "hide a significant result"
    advice = " An outcome that exists only after success needs a value for failure, in place of None."
    return f"Lost sessions or missing values could {could} ({where})." + advice * (any_empty and not result.judge)


def _with_doubts(
    design: Design, result: HypothesisResult, own: Evidence, family: Sequence[Interval], place: int
) -> HypothesisResult:
    """The rest of the family keeps the bounds of its real gaps, so that a doubt spoils only its own hypothesis."""
    stands = _adjusted(family, place, family[place]).high <= design.alpha
    blamed = [each for each in own.doubts if stands or each.widespread]
    if not blamed or own.doubted is None:
        return result
    p_adjusted = _adjusted(family, place, own.doubted)
    if not p_adjusted.low <= design.alpha < p_adjusted.high:
        return result
    names, causes = dict.fromkeys(each.name for each in blamed), dict.fromkeys(each.cause for each in blamed)
    return _withheld(replace(result, spoilt_by=tuple(names)), "invalid", *causes)


def holm_adjust(p_values: Sequence[float]) -> list[float]:
    """p values with Holm's correction, in the order given. Each may be compared with alpha directly."""
    adjusted = [0.0] * len(p_values)
    largest = 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        largest = max(largest, (len(p_values) - place) * p_values[index])
        adjusted[index] = min(1.0, largest)
    return adjusted
