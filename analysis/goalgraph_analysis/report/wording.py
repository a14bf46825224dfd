"""The sentences and tables that the terminal summary and the page share."""

from goalgraph_analysis.design import Fisher, Hypothesis, Tripwire
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.results import Analysis, HypothesisResult, Sample, TripwireResult


def number(value: float | None) -> str:
    """Three significant digits, but all of a large number's whole part."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def banners(report: Report) -> list[str]:
    """What changes how everything else should be read."""
    notices = []
    if report.simulated:
        notices.append("SIMULATED: a scripted stand-in played a model's part. This says nothing of real models.")
    if report.kind != "registered":
        notices.append(f"EXPLORATORY: this is a {report.kind}. It binds nothing and confirms nothing.")
    if report.analysis.status == "incomplete":
        notices.append("INCOMPLETE: there are no verdicts. The data so far are shown, unblinded.")
    if report.analysis.status == "invalid":
        dead = list(dict.fromkeys(each.arm for each in report.analysis.tripwires if each.tripped))
        cause = f"a tripwire tripped on {', '.join(dead)}" if dead else "an arm has no value of a tested outcome"
        notices.append(f"INVALID: {cause}. Comparisons with such an arm are not results.")
    return notices


def claim(hypothesis: Hypothesis) -> str:
    return f"{hypothesis.metric}: {hypothesis.higher} > {hypothesis.lower}"


def name_of_test(hypothesis: Hypothesis) -> str:
    return "Fisher" if isinstance(hypothesis, Fisher) else "Mann-Whitney"


def effect_name(hypothesis: Hypothesis) -> str:
    return "difference in rates" if isinstance(hypothesis, Fisher) else "probability of superiority"


def confidence(analysis: Analysis) -> str:
    return f"{100 * (1 - analysis.design.alpha):g}%"


def evidence(result: HypothesisResult, analysis: Analysis) -> list[str]:
    """A line for each arm, then the effect and the p value."""
    hypothesis, comparison = result.hypothesis, result.comparison
    lines = [
        f"{hypothesis.higher}: {_describe(result.higher, hypothesis, analysis.design.unit)}",
        f"{hypothesis.lower}: {_describe(result.lower, hypothesis, analysis.design.unit)}",
    ]
    if comparison is not None:
        low, high = comparison.ci
        lines += [
            f"{effect_name(hypothesis)} {comparison.effect:.2f}, "
            f"{confidence(analysis)} interval {low:.2f} to {high:.2f}",
            f"{name_of_test(hypothesis)} {comparison.method} p = {number(comparison.p)}, "
            f"Holm-adjusted {number(result.p_adjusted)}",
        ]
    return lines


def _describe(sample: Sample, hypothesis: Hypothesis, unit: str) -> str:
    count = len(sample.values)
    missing = f" ({sample.missing} more gave no value)" if sample.missing else ""
    if not count:
        return "no values"
    if isinstance(hypothesis, Fisher):
        return f"{sum(sample.values):.0f} of {count}{missing}"
    return (
        f"mean {number(sample.mean)}, median {number(sample.median)} over {count} {unit}{'s' * (count != 1)}{missing}"
    )


def requirement(tripwire: Tripwire) -> str:
    least, most = tripwire.bounds
    if least == 1 or most == 0:
        return "all" if least == 1 else "none"
    parts = [f"at least {100 * least:g}%" * (least > 0), f"at most {100 * most:g}%" * (most < 1)]
    return ", ".join(filter(None, parts))


def tripwire_table(analysis: Analysis) -> Table:
    rows = [
        [each.tripwire.condition, each.arm, _held(each), requirement(each.tripwire), _state(each, analysis)]
        for each in analysis.tripwires
    ]
    return Table(["tripwire", "arm", "sessions", "required", "state"], rows)


def _held(result: TripwireResult) -> str:
    return f"{result.held} of {result.sessions}" + (f", {result.unknown} unknown" if result.unknown else "")


def _state(result: TripwireResult, analysis: Analysis) -> str:
    if not result.sessions:
        return "no data"
    state = "TRIPPED" if result.tripped else "held"
    return f"{state} so far" if analysis.status == "incomplete" else state


def flow_table(analysis: Analysis) -> Table:
    header = ["arm", "assigned", "analysed", "lost"]
    if any(flow.unfinished for flow in analysis.flow.values()):
        header.append("unfinished")
    rows = [[arm, *(str(getattr(flow, name)) for name in header[1:])] for arm, flow in analysis.flow.items()]
    return Table(header, rows)


def means_table(analysis: Analysis) -> Table:
    rows = [[name, *(number(each.mean) for each in by_arm.values())] for name, by_arm in analysis.outcomes.items()]
    return Table(["mean per session", *analysis.design.arms], rows)


def confidence_level(hypothesis: Hypothesis, alpha: float) -> float:
    return max(0.0, 1 - 2 * alpha) if hypothesis.test == "equivalence" else 1 - alpha
