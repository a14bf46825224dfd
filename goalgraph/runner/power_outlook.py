"""The power that `goalgraph plan` shows, in the study's own terms: items, points of a rate, and a pilot's variance."""

from collections.abc import Mapping, Set
from dataclasses import replace

from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.results.description import unit_noun
from goalgraph.session import declaration_of
from goalgraph_analysis.hypotheses import Difference, Hypothesis
from goalgraph_analysis.look_power import LookPlan, assess_looks
from goalgraph_analysis.pilot_power import PilotSize, in_points
from goalgraph_analysis.power import PowerResult, assess_power

_MEDIUM_IN_RATES = 0.25


def known_yes_or_no(prepared: PreparedStudy) -> set[str]:
    """The outcomes that are so by their scorer, or as declared."""
    plan = prepared.plan
    types = {**plan.measured_outcomes(), **(declaration_of(prepared.subject).outcomes or {})}
    scored = {name for name, each in plan.scorers.items() if each.of and not (each.range or each.pairs)}
    return scored | {name for name, kind in types.items() if kind is bool}


def power_of(plan: Plan, yes_or_no: Set[str]) -> list[PowerResult]:
    design = plan.design()
    assumed = replace(design, hypotheses=tuple(_with_rates(each, yes_or_no) for each in design.hypotheses))
    results = assess_power(assumed, plan.units_per_arm(), plan.cluster_sizes())
    return [
        _as_planned(replace(result, unit=unit_noun(plan)), hypothesis, yes_or_no)
        for result, hypothesis in zip(results, design.hypotheses, strict=True)
    ]


def looks_of(plan: Plan, yes_or_no: Set[str], sizes: Mapping[Hypothesis, PilotSize]) -> LookPlan | None:
    """At a pilot's variance, for the hypotheses that it has sized."""
    design = plan.design()
    piloted = {each: size.at_variance for each, size in sizes.items() if size.at_variance}
    assumed = tuple(piloted.get(each) or _with_rates(each, yes_or_no) for each in design.hypotheses)
    # Or the curve of a mean would allow for extreme values. A margin's test is chosen by whether there is a range.
    bounded = yes_or_no - {each.metric for each in assumed if each.claims_likeness}
    design_assumed = replace(design, hypotheses=assumed, ranges=dict.fromkeys(bounded, (0.0, 1.0)) | {**design.ranges})
    looks = assess_looks(design_assumed, plan.units_per_arm(), plan.cluster_sizes())
    if looks is None:
        return None
    powers = [
        replace(each, hypothesis=own, effect_in_words=f"{sizes[own].effect_in_words} at the pilot's variance")
        if own in piloted
        else replace(each, hypothesis=own)
        for each, own in zip(looks.hypotheses, design.hypotheses, strict=True)
    ]
    return replace(looks, unit=unit_noun(plan), hypotheses=powers)


def _with_rates(hypothesis: Hypothesis, yes_or_no: Set[str]) -> Hypothesis:
    """One number in a `Difference`'s `expect` is a difference in rates."""
    is_open = isinstance(hypothesis, Difference) and hypothesis.metric in yes_or_no and hypothesis.expect is None
    return replace(hypothesis, expect=_MEDIUM_IN_RATES) if is_open else hypothesis


def _as_planned(result: PowerResult, hypothesis: Hypothesis, yes_or_no: Set[str]) -> PowerResult:
    expect = result.hypothesis.expect
    if not (isinstance(hypothesis, Difference) and hypothesis.metric in yes_or_no and expect):
        return result
    effect, scale = expect if isinstance(expect, tuple) else (expect, 1.0)

    def words(difference: float, as_rates: str) -> str:
        basis = f" at a standard deviation of {scale:g}" if isinstance(expect, tuple) else f", {as_rates}"
        return in_points(difference) + basis

    return replace(
        result,
        hypothesis=hypothesis,
        power=None if hypothesis.expect is None else result.power,
        effect_in_words=words(effect, result.effect_in_words),
        detectable_in_words=words((result.detectable or 0) * scale, result.detectable_in_words),
    )
