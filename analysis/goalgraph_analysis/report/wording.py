"""The sentences that every format shares."""

from collections.abc import Iterable, Iterator

from goalgraph_analysis.design import Tripwire
from goalgraph_analysis.floats import as_float
from goalgraph_analysis.hypotheses import Difference, Equivalence, Hypothesis, Interaction, NonInferior
from goalgraph_analysis.report.content import Report
from goalgraph_analysis.results import Analysis, Comparison, HypothesisResult, Interval, Sample

_MAX_NAMED = 4


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out so that they cannot steer a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def number(value: float | None) -> str:
    """Three significant digits, but all of a large number's whole part, so far as a float holds it."""
    if value is None:
        return "-"
    value = as_float(value)
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def p_value(p: float | None) -> str:
    """A p too small for a float is still not 0."""
    return "<1e-300" if p is not None and p < 1e-300 else number(p)


def identity(report: Report) -> list[str]:
    """Which of a study's registrations this is."""
    hashed = "file" if report.kind == "analysis" else "plan"
    return list(filter(None, [report.name, report.fingerprint and f"{hashed} {report.fingerprint[:12]}"]))


def banners(report: Report) -> list[str]:
    """What changes how everything else should be read."""
    notices = []
    if report.analysis.status == "invalid":
        notices.append(_why_invalid(report.analysis))
    if report.analysis.status == "incomplete":
        notices.append("INCOMPLETE: there are no verdicts. The data so far are shown, unblinded.")
    if report.simulated:
        notices.append("SIMULATED: a scripted stand-in played a model's part. This says nothing of real models.")
    if report.kind == "analysis":
        notices.append("EXPLORATORY: no registered plan stands behind this analysis, so it confirms nothing.")
    elif report.kind != "registered":
        notices.append(f"EXPLORATORY: this is a {report.kind}. It binds nothing and confirms nothing.")
    if report.deviations:
        notices.append(f"DEVIATED: {counted(len(report.deviations), 'departure')} from the plan, listed below.")
    return notices


def _why_invalid(analysis: Analysis) -> str:
    tripped = [(each.arm, each.tripwire.condition) for each in analysis.tripwires if each.tripped]
    tripped += [(each.arm, each.name) for each in analysis.checks if each.state == "tripped"]
    arms, names = (list(dict.fromkeys(each[place] for each in tripped)) for place in (0, 1))
    if tripped:
        more = f"; and {len(names) - _MAX_NAMED} more" * (len(names) > _MAX_NAMED)
        cause = f"a tripwire tripped on {', '.join(arms)} ({'; '.join(names[:_MAX_NAMED])}{more})"
    elif analysis.stopped_dead:
        cause = "an arm was dead"
    elif doubts := dict.fromkeys(name for each in analysis.hypotheses for name in each.spoilt_by):
        cause = f"a result could be an artefact ({'; '.join(doubts)})"
    elif any(not sample.sessions for each in analysis.hypotheses for sample in each.samples.values()):
        cause = "an arm has no value of a tested outcome"
    else:
        cause = "a test could not be made"
    if analysis.stopped_dead:
        return f"INVALID: {cause}. The run was stopped before the rest was spent, so there are no verdicts."
    if tripped and all(each.spoils is None for each in analysis.checks if each.state == "tripped"):
        return f"INVALID: {cause}. Comparisons with such an arm are not results."
    return f"INVALID: {cause}. Comparisons marked invalid are not results."


def marked(text: str, arm: str, analysis: Analysis) -> str:
    """`text`, which is about `arm`, with a mark if a tripwire has tripped on that."""
    return f"{text} (DEAD{' so far' * (analysis.status == 'incomplete')})" if arm in analysis.dead_arms else text


def arm_name(arm: str, analysis: Analysis) -> str:
    return marked(arm, arm, analysis)


def disagreements_key(analysis: Analysis) -> str:
    levels = " Of two levels, any two cells that are otherwise alike are compared." * bool(analysis.design.cells)
    return (
        "These are the extremes, and no evidence of how large an effect is. Each way, they are those with the widest "
        "gap between two compared arms, in the mean over any repeats; equal gaps are drawn with the study's seed."
        f"{levels} Long texts lose their middle."
    )


def stopped_sooner(analysis: Analysis) -> dict[str, int]:
    """The last look of each arm that stopped while another went on."""
    if analysis.looks is None:
        return {}
    latest = max(analysis.looks.last_look.values())
    return {arm: last for arm, last in analysis.looks.last_look.items() if last < latest and analysis.flow[arm].spared}


def described(text: str, arm: str, analysis: Analysis) -> str:
    """`text`, among the figures of all the arms, with a mark too if this one played fewer blocks than others."""
    last = stopped_sooner(analysis).get(arm)
    return marked(f"{text} (to look {last})" if last else text, arm, analysis)


def heading(result: HypothesisResult, report: Report) -> str:
    """A claim alone would read as the finding."""
    hypothesis = result.hypothesis
    if report.kind == "analysis":
        return claim(hypothesis, " against ")
    return claim_made(result) + " (the prediction)" * (result.verdict not in ("supported", "equivalent"))


def claim_made(result: HypothesisResult) -> str:
    blocks = "clusters" if result.comparison and result.comparison.clusters else "blocks"
    judge = ", by an unchecked judge" * (result.judge == "unchecked")
    return claim(result.hypothesis) + f" in most {blocks}" * result.in_most_blocks + judge


def claim(hypothesis: Hypothesis, relation: str = " > ") -> str:
    arms = hypothesis.named
    if isinstance(hypothesis, NonInferior):
        worse = "below" if hypothesis.better == "higher" else "above"
        return f"{hypothesis.metric}: {arms[0]} less than {hypothesis.within:g} {worse} {arms[1]}"
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean":
        passes = "pass@k" if hypothesis.repeats == "any" else "pass^k"
        return f"{hypothesis.metric} ({passes}): {arms[0]}{relation}{arms[1]}"
    if isinstance(hypothesis, Equivalence):
        return f"{hypothesis.metric}: {arms[0]} within {hypothesis.within:g} of {arms[1]}"
    if isinstance(hypothesis, Interaction):
        return f"{hypothesis.metric}: ({arms[0]} - {arms[1]}){relation}({arms[2]} - {arms[3]})"
    return f"{hypothesis.metric}: {arms[0]}{relation}{arms[1]}"


def verdict(result: HypothesisResult) -> str:
    return result.verdict or "no verdict"


def name_of_test(test: str) -> str:
    return {
        "fisher": "Fisher",
        "mann_whitney": "Mann-Whitney",
        "brunner_munzel": "Brunner-Munzel",
        "paired_ranks": "Paired ranks",
        "mcnemar": "McNemar",
        "sign_flip": "Sign-flip",
        "difference": "Sign-flip",
        "non_inferior": "Non-inferiority",
        "equivalence": "TOST",
        "interaction": "Interaction",
        "prediction_powered": "Prediction-powered",
    }[test]


def effect_name(result: HypothesisResult) -> str:
    is_corrected = result.decided_by == "prediction_powered"
    if result.tally:
        return "corrected " * is_corrected + "share of wins less losses"
    if is_corrected:
        return "corrected difference" + " of differences" * isinstance(result.hypothesis, Interaction)
    return {
        **dict.fromkeys(("mann_whitney", "brunner_munzel", "paired_ranks"), "probability of superiority"),
        **dict.fromkeys(("sign_flip", "difference", "non_inferior"), "mean difference"),
        "equivalence": "difference in means",
        "interaction": "difference of differences",
    }.get(result.decided_by, "difference in rates")


def confidence_level(result: HypothesisResult, alpha: float) -> float:
    """Of its effect's interval, which with looks is at the nominal level of its own."""
    level = result.look.level if result.look else alpha
    return max(0.0, 1 - 2 * level) if isinstance(result.hypothesis, Equivalence) else 1 - level


def confidence(analysis: Analysis, result: HypothesisResult | None = None) -> str:
    """Of a result's effect, or else of descriptive intervals."""
    alpha = analysis.design.alpha
    return _percent(confidence_level(result, alpha) if result else 1 - alpha, bool(result and result.look))


def _percent(level: float, is_nominal: bool) -> str:
    """A nominal level is rounded, to two digits of what it leaves out."""
    return f"{100 - float(f'{100 * (1 - level):.2g}'):.10g}%" if is_nominal else f"{100 * level:g}%"


def is_overstated(result: HypothesisResult, alpha: float) -> bool:
    """A study stops early for success when chance has favoured it."""
    is_significant = result.p_adjusted is not None and result.p_adjusted <= alpha
    return bool(result.look and result.look.early and is_significant and result.verdict != "inconclusive")


def look_line(result: HypothesisResult, analysis: Analysis) -> str:
    """Empty without looks."""
    if result.look is None or result.comparison is None:
        return ""
    where = f"look {result.look.number} of {len(analysis.design.looks)}"
    if is_overstated(result, analysis.design.alpha):
        what = "the likeness" if result.hypothesis.claims_likeness else "the effect"
        return f"from an early stop, at {where}, so {what} is probably overstated; p and the interval allow for that"
    return f"from {where}; p and the interval allow for the looks"


def effect_size(hypothesis: Hypothesis, value: float) -> str:
    """Effects on a fixed scale get two decimals, unless that would hide them; the others are in the metric's units."""
    value = 0.0 if abs(value) < 1e-14 else value
    fixed = (hypothesis.binary or hypothesis.test == "mann_whitney") and not 0 < abs(value) < 0.005
    return f"{value:.2f}" if fixed else number(value)


def effect_span(hypothesis: Hypothesis, interval: Interval) -> str:
    return " to ".join(effect_size(hypothesis, end) for end in interval) if interval.bounded else "unbounded"


def evidence(result: HypothesisResult, analysis: Analysis) -> list[str]:
    """The verdict's reasons, each arm, the effect, the p value, what losses could change, and earlier results."""
    effect = [effect_line(result, analysis), look_line(result, analysis)]
    lines = [*arm_lines(result, analysis), *effect, *lines_of_test(result), worst_case(result)]
    return list(filter(None, [*result.reasons, *lines, *history(result, analysis)]))


def history(result: HypothesisResult, analysis: Analysis) -> list[str]:
    """The result at the registered size, and those of earlier tries."""
    first = result.as_registered
    if first is None:
        return list(result.earlier)
    sizes = " and ".join(dict.fromkeys(f"{len(sample.values):,}" for sample in first.samples.values()))
    p = f", {_p_equals(first.comparison.p)}, Holm-adjusted {p_value(first.p_adjusted)}" if first.comparison else ""
    line = f"At the registered size: {verdict(first)}, n = {sizes} {analysis.design.unit}s an arm{p}."
    return [line, *result.earlier]


def _p_equals(p: float) -> str:
    return f"p = {p_value(p)}".replace("= <", "< ")


def arm_lines(result: HypothesisResult, analysis: Analysis) -> list[str]:
    whose = ", as judged" * bool(result.uncorrected)
    return [
        f"{side_name(side, result.hypothesis, analysis)}{whose}: {_describe(sample, result, analysis)}"
        for side, sample in result.samples.items()
    ]


def side_name(side: str, hypothesis: Hypothesis, analysis: Analysis) -> str:
    """A level is marked if any of its arms is dead."""
    arms = hypothesis.sides[side]
    return marked(side, next((arm for arm in arms if arm in analysis.dead_arms), arms[0]), analysis)


def effect_line(result: HypothesisResult, analysis: Analysis) -> str:
    hypothesis, comparison = result.hypothesis, result.comparison
    if comparison is None:
        return ""
    return (
        f"{effect_name(result)} {effect_size(hypothesis, comparison.effect)}, "
        f"{confidence(analysis, result)} interval {effect_span(hypothesis, comparison.ci)}"
    )


def lines_of_test(result: HypothesisResult) -> list[str]:
    comparison = result.comparison
    if comparison is None:
        return []
    test = (
        f"{_test_and_p(result.decided_by, comparison, bool(result.look))}, Holm-adjusted {p_value(result.p_adjusted)}"
    )
    pairs = f"paired in {counted(comparison.pairs, 'block')}" if comparison.pairs else ""
    clusters = f"allowing for {counted(comparison.clusters, 'cluster')}" if comparison.clusters else ""
    t = "" if comparison.t is None else f"t({comparison.df:.1f}) = {comparison.t:.2f}"
    span = " to ".join(map(number, comparison.range or ()))
    unseen = "unseen clusters" if comparison.method == "bounded" else "one more value in each arm,"
    added = span and f"allows for {unseen} at the adverse end of the range {span}"
    lines = [test, ", ".join(filter(None, [t, pairs, clusters])), added, comparison.note, _named(result)]
    return list(filter(None, [*lines, *_of_the_judge(result)]))


def _of_the_judge(result: HypothesisResult) -> Iterator[str]:
    if own := result.uncorrected:
        effect = f"{effect_size(result.hypothesis, own.effect)} ({effect_span(result.hypothesis, own.ci)})"
        yield f"the judge's scores alone give {effect}, {_p_equals(own.p)}, which does not decide"
    if tally := result.tally:
        (first, second), pairs = result.samples, tally.wins + tally.ties + tally.losses
        yield f"{first} won {tally.wins:,}, {second} won {tally.losses:,}, and {tally.ties:,} of {pairs:,} pairs tied"
        yield f"the order of the answers changed the judge's mind in {tally.flipped:,} ({tally.flipped / pairs:.0%})"
        mine, theirs = tally.characters
        yield f"mean characters: {mine:,.0f} in {first} and {theirs:,.0f} in {second}, a gap of {mine - theirs:+,.0f}"


def _test_and_p(test: str, comparison: Comparison, is_repeated: bool = False) -> str:
    names = {"welch": "Welch", "adjusted_welch": "adjusted Welch", "paired_t": "paired t", "clustered_t": "clustered t"}
    names["prediction_powered"] = "t"
    method = names.get(comparison.method, comparison.method) + ", repeated" * is_repeated
    return f"{name_of_test(test)} {method} {_p_equals(comparison.p)}"


def _named(result: HypothesisResult) -> str:
    named = result.named
    if named is None or result.decided_by == result.hypothesis.test:
        return ""
    z = "" if named.z is None else f", z = {named.z:.3f} (tie-corrected, no continuity correction)"
    looks = " or allow for looks" * bool(result.look)
    return f"{_test_and_p(result.hypothesis.test, named)}{z}, which does not decide{looks}"


def worst_case(result: HypothesisResult) -> str:
    bounds = result.bounds
    if bounds is None:
        return ""
    p = f"adjusted p {p_value(bounds.p_adjusted.low)} to {p_value(bounds.p_adjusted.high)}"
    if not bounds.missing:
        return f"with the other hypotheses' losses set to their extremes, {p}"
    extremes = f"to {number(bounds.filled_with.low)} or {number(bounds.filled_with.high)}" if bounds.filled_with else ""
    return (
        f"{counted(bounds.missing, 'lost or missing value')} "
        f"{'could carry p across alpha' if bounds.could_overturn else 'would not overturn this'}: "
        f"set {extremes or 'lowest or highest'}, "
        f"effect {effect_span(result.hypothesis, bounds.effect)}, {p}"
    )


def _describe(sample: Sample, result: HypothesisResult, analysis: Analysis) -> str:
    count, hypothesis = len(sample.values), result.hypothesis
    level = _percent(1 - result.look.level, is_nominal=True) if result.look else confidence(analysis)
    why = "had no value or no partner" if analysis.design.pairs(hypothesis) else "gave no value"
    missing = f" ({sample.missing} more {why})" if sample.missing else ""
    if sample.sessions < sample.assigned and sample.sessions > count + sample.missing:
        missing += f" (from {sample.sessions:,} of {sample.assigned:,} sessions)"
    if not count:
        return "no values"
    if sample.clusters:
        missing = f" in {counted(sample.clusters, 'cluster')}{missing}"
    if sample.rate and sample.ci:
        interval = f"{level} Wilson interval {sample.ci.low:.2f} to {sample.ci.high:.2f}"
        return f"{sum(sample.values):.0f} of {count}{missing}, {interval}"
    unit = "block" if hypothesis.names_levels and analysis.design.unit == "session" else analysis.design.unit
    units = counted(count, "unit" if sample.copies[0] else unit)
    if isinstance(hypothesis, Difference | NonInferior) and sample.ci:
        interval = f"{level} interval {number(sample.ci.low)} to {number(sample.ci.high)}"
        return f"mean {number(sample.mean)} over {units}{missing}, {interval}"
    return f"mean {number(sample.mean)}, median {number(sample.median)} over {units}{missing}"


def requirement(tripwire: Tripwire) -> str:
    least, most = tripwire.bounds
    if least == 1 or most == 0:
        return "all" if least == 1 else "none"
    parts = [f"at least {100 * least:g}%" * (least > 0), f"at most {100 * most:g}%" * (most < 1)]
    return ", ".join(filter(None, parts))
