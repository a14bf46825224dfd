"""The tables of pass@k and pass^k."""

from collections.abc import Sequence

from goalgraph_analysis.featured import featured_outcomes
from goalgraph_analysis.report import wording
from goalgraph_analysis.report.content import Table
from goalgraph_analysis.results import Analysis, Interval, PassRate

_USUAL = (1, 10, 5, 100, 2, 50, 20, 3, 4, 8, 6, 7, 9)  # values of k, the most often published first


def pass_tables(analysis: Analysis, widest: int = 8) -> dict[str, Table]:
    """For the featured yes-or-no outcomes, or else the first. Each has at most `widest` values of k."""
    featured = [name for name in featured_outcomes(analysis.design, analysis.outcomes) if name in analysis.repeats]
    return {name: _table(analysis, name, widest) for name in featured or list(analysis.repeats)[:1]}


def brief_pass_table(analysis: Analysis, outcome: str) -> Table:
    """A row an arm, at the largest k."""
    last = {arm: rates[-1] for arm, rates in analysis.repeats[outcome].items()}
    rows = [
        [wording.described(arm, arm, analysis), _rate(each.any, each.any_ci, each), _rate(each.all, each.all_ci, each)]
        for arm, each in last.items()
    ]
    k = max(each.k for each in last.values())
    return Table(["arm", f"pass@{k}", f"pass^{k}"], rows)


def _table(analysis: Analysis, outcome: str, widest: int) -> Table:
    by_arm = analysis.repeats[outcome]
    most = max(map(len, by_arm.values()))
    shown = sorted([most, *(k for k in _USUAL if k < most)][:widest])
    rows = []
    for arm, every in by_arm.items():
        rates: Sequence[PassRate] = [every[k - 1] for k in shown]
        name = wording.described(arm, arm, analysis)
        rows.append([name, "pass@k", *(_rate(each.any, each.any_ci, each) for each in rates)])
        rows.append([name, "pass^k", *(_rate(each.all, each.all_ci, each) for each in rates)])
    return Table(["arm", "rate", *(f"k={k}" for k in shown)], rows)


def _rate(rate: float | None, ci: Interval | None, of: PassRate) -> str:
    if rate is None or ci is None:
        return "no values"
    size = f" (n={of.items:,} of {of.items + of.missing:,})" * bool(of.missing)
    return f"{rate:.3f} [{ci.low:.2f}, {ci.high:.2f}]{size}"


def pass_key(analysis: Analysis) -> str:
    return (
        "pass@k is the chance that at least one of k repeats of an item succeeds, and pass^k that all k do. Each is "
        f"a mean over the items that have k values, with Wilson's {wording.confidence(analysis)} interval"
        f"{', which allows for their clusters' * analysis.design.has_clusters}. They are descriptive."
    )
