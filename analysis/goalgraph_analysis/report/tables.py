"""The tables that every format shares."""

from collections.abc import Sequence
from functools import partial

from goalgraph_analysis.report import wording
from goalgraph_analysis.report.content import Report, Table
from goalgraph_analysis.report.wording import number, requirement
from goalgraph_analysis.results import Analysis, Check, HypothesisResult, Sample, TripwireResult

AGREEMENT_KEY = (
    "Sessions were drawn at random and labelled blind to their arm and score. A judge that errs more in one arm "
    "makes a difference of its own, which the corrected test takes out."
)


def with_dead_marked(table: Table, analysis: Analysis) -> Table:
    """A table has its arms in a column named `arm`, among its first two, or else across its header."""
    name = partial(wording.arm_name, analysis=analysis)
    if "arm" not in table.header[:2] or set(table.header[1:]) <= set(analysis.flow):
        return Table([*table.header[:1], *map(name, table.header[1:])], table.rows)
    place = table.header.index("arm")
    return Table(table.header, [[*row[:place], name(row[place]), *row[place + 1 :]] for row in table.rows])


def verdict_table(report: Report) -> Table:
    analysis = report.analysis
    rows = [
        [wording.heading(each, report), wording.verdict(each), *_figures(each, analysis)]
        for each in analysis.hypotheses
    ]
    return Table(["hypothesis", "verdict", "test", "effect", "interval", "p", "adjusted p"], rows)


def _figures(result: HypothesisResult, analysis: Analysis) -> list[str]:
    hypothesis, comparison = result.hypothesis, result.comparison
    if comparison is None:
        return [wording.name_of_test(result.decided_by), *"----"]
    clusters = f", {wording.counted(comparison.clusters, 'cluster')}" if comparison.clusters else ""
    return [
        wording.name_of_test(result.decided_by) + clusters,
        wording.effect_size(hypothesis, comparison.effect) + _stop(result, analysis),
        f"{wording.effect_span(hypothesis, comparison.ci)} ({wording.confidence(analysis, result)})",
        wording.p_value(comparison.p),
        wording.p_value(result.p_adjusted),
    ]


def _stop(result: HypothesisResult, analysis: Analysis) -> str:
    if not (result.look and result.look.early):
        return ""
    caution = ", probably overstated" * wording.is_overstated(result, analysis.design.alpha)
    return f" (at look {result.look.number}{caution})"


def tripwire_table(analysis: Analysis) -> Table:
    rows = [
        [each.tripwire.condition, each.arm, _held(each), requirement(each.tripwire), _state(each, analysis)]
        for each in analysis.tripwires
    ]
    return with_dead_marked(Table(["tripwire", "arm", "sessions", "required", "state"], rows), analysis)


def _held(result: TripwireResult) -> str:
    return f"{result.held} of {result.sessions}" + (f", {result.unknown} unknown" if result.unknown else "")


def _state(result: TripwireResult, analysis: Analysis) -> str:
    return _so_far("tripped" if result.tripped else "held", analysis) if result.sessions else "no data"


def _so_far(state: str, analysis: Analysis) -> str:
    unsettled = analysis.status == "incomplete" and state in ("held", "weak", "tripped")
    return (state.upper() if state == "tripped" else state) + " so far" * unsettled


def check_table(analysis: Analysis, checks: Sequence[Check]) -> Table:
    header = ["automatic tripwire", "arm", "state", "sessions", "looks for"]
    return with_dead_marked(Table(header, check_rows(analysis, checks)), analysis)


def check_rows(analysis: Analysis, checks: Sequence[Check]) -> list[list[str]]:
    """Automatic tripwires, the tripped ones first."""
    return [
        [
            each.name,
            each.arm,
            _so_far(each.state, analysis) if each.sessions or each.state != "held" else "no data",
            f"{each.held} of {each.sessions}" * bool(each.sessions),
            each.expects + f" ({each.note})" * bool(each.note),
        ]
        for each in sorted(checks, key=lambda check: (check.state != "tripped", check.state == "held"))
    ]


def split_checks(analysis: Analysis) -> tuple[list[Check], list[Check]]:
    """Those that call for a look, and those that plainly held."""
    held = [each for each in analysis.checks if each.state == "held" and each.sessions]
    return [each for each in analysis.checks if each.state != "held" or not each.sessions], held


def flow_table(analysis: Analysis) -> Table:
    header = ["arm", "assigned", "analysed", "lost", *["spared"] * bool(analysis.looks)]
    if any(flow.unfinished for flow in analysis.flow.values()):
        header.append("unfinished")
    rows = [[arm, *(str(getattr(flow, name)) for name in header[1:])] for arm, flow in analysis.flow.items()]
    return with_dead_marked(Table(header, rows), analysis)


def means_table(analysis: Analysis) -> Table:
    rows = [[name, *(_mean(each) for each in by_arm.values())] for name, by_arm in analysis.outcomes.items()]
    unit = analysis.design.unit
    arms = [wording.described(arm, arm, analysis) for arm in analysis.design.arms]
    return Table(["mean per session" + f", by {unit}" * (unit != "session"), *arms], rows)


def _mean(sample: Sample) -> str:
    lacking = 0 < sample.sessions < sample.assigned
    return number(sample.mean) + f" (n={sample.sessions:,} of {sample.assigned:,})" * lacking


def agreement_table(analysis: Analysis) -> Table:
    rows = [
        [
            name,
            wording.arm_name(arm, analysis),
            f"{each.labelled:,}" + f" of {each.drawn:,}" * (each.labelled < each.drawn),
            f"{each.agreed / each.labelled:.0%} [{each.ci.low:.0%}, {each.ci.high:.0%}]",
            f"{each.too_high:,}",
            f"{each.labelled - each.agreed - each.too_high:,}",
            number(each.bias),
        ]
        for name, by_arm in analysis.agreement.items()
        for arm, each in by_arm.items()
    ]
    agreed = f"agreed [{wording.confidence(analysis)} interval]"
    return Table(["judge", "arm", "labelled", agreed, "too high", "too low", "score less label"], rows)
