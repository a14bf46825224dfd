"""A registration's two tables, with what its tripwires found, for whoever takes the rows without the report."""

from dataclasses import dataclass

from goalgraph.results.analysis import analyse_records
from goalgraph.results.copies import copy_keys
from goalgraph.results.shown_settings import has_judge
from goalgraph.results.tables import Tables
from goalgraph.store.folder import Folder
from goalgraph.store.items import StoredItems
from goalgraph.store.records import SessionRecord, marks_of, read_records
from goalgraph.store.registration import read_history
from goalgraph.store.seals import Seals
from goalgraph_analysis import Difference, NonInferior
from goalgraph_analysis.design import Design
from goalgraph_analysis.report.wording import printable
from goalgraph_analysis.results import Analysis


@dataclass(frozen=True)
class Export:
    """`tables` makes the rows of `records`. `warning` says why they are not yet, or not, a result."""

    tables: Tables
    records: list[SessionRecord]
    warning: str | None
    analysis: Analysis


def read_export(folder: Folder) -> Export:
    history = read_history(folder)
    plan = history[-1].plan
    records = read_records(folder, plan)
    found = Seals(folder, marks_of(records)).audit()
    analysis = analyse_records(folder, history, records, found.changes)
    tripped = _tripped(analysis)
    exploratory = all(each.verdict == "exploratory" for each in analysis.hypotheses) and bool(analysis.hypotheses)
    exploratory, items = exploratory or analysis.design.exploratory, StoredItems(folder, plan)
    tables = Tables(
        plan,
        items,
        tripped,
        copy_keys(plan, records),
        exploratory=exploratory,
        is_judged=has_judge(plan, records),
        ranges=_ranges(analysis.design),
    )
    due, name = sum(record.is_due(plan) for record in records), f"'{folder.study}' ({folder.name})"
    warnings = [
        f"In the store, {fault}." for fault in (*found.changes, *found.damage, *items.faults(history[-1].format))
    ][:3]
    if tripped:
        named = "; ".join(f"{names} on arm {arm}" for arm, names in tripped.items())
        warnings.append(f"Tripped{' so far' * bool(due)}: {named}. Comparisons with such an arm are not results.")
    elif due:
        warnings.append(f"{name} is unfinished: {due} of {len(records)} sessions are still to play.")
    return Export(tables, records, printable(" ".join(warnings)) or None, analysis)


def _ranges(design: Design) -> dict[str, tuple[float, float]]:
    tested = (each.metric for each in design.hypotheses if isinstance(each, Difference | NonInferior))
    own = {each.metric: each.range for each in design.hypotheses if isinstance(each, Difference) and each.range}
    return {metric: design.ranges[metric] for metric in tested if metric in design.ranges} | own


def _tripped(analysis: Analysis) -> dict[str, str]:
    found = [(each.arm, each.tripwire.condition) for each in analysis.tripwires if each.tripped]
    found += [(each.arm, each.name) for each in analysis.checks if each.state == "tripped"]
    return {arm: "; ".join(dict.fromkeys(name for own, name in found if own == arm)) for arm, _ in found}
