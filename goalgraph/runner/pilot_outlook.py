"""What a study's latest pilot says of its plan: the size that each hypothesis needs, and the likely cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from math import isfinite

import pandas as pd

from goalgraph.models.batches import SHARE_OF_PRICE, can_be_batched
from goalgraph.models.settings import models_of
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.plan.settings import differing_settings
from goalgraph.results.description import counts_items, unit_noun
from goalgraph.results.shown_settings import has_judge, shown
from goalgraph.runtime.usage import Usage
from goalgraph.store.folder import Folder
from goalgraph.store.prior import reported_verdicts
from goalgraph.store.records import SessionRecord, finished_in, read_records
from goalgraph.store.registration import registrations_of
from goalgraph.store.seals import read_log
from goalgraph_analysis.floats import as_float
from goalgraph_analysis.hypotheses import Difference, Hypothesis
from goalgraph_analysis.pilot_power import PilotSize, Planned, size_from_pilot
from goalgraph_analysis.pilot_variance import pilot_variance
from goalgraph_analysis.report.wording import counted

_MAX_NAMED = 4


@dataclass(frozen=True)
class Pilot:
    """`changes` has, for each of the study's arms and stages that the pilot did not play as it now is, what differs."""

    folder: Folder
    plan: Plan
    records: list[SessionRecord]
    changes: dict[str, list[str]]


@dataclass(frozen=True)
class PilotOutlook:
    """
    Attributes:
        notes: Which pilot this is, and how far it can be trusted; or why none is used.
        sizes: For each hypothesis that it can size.
        unsized: For the others, why not.
        likely: The use of each arm and stage that it played as they now are, at the planned size.
        yes_or_no: The outcomes that were so in it.
    """

    notes: list[str] = field(default_factory=list)
    sizes: dict[Hypothesis, PilotSize] = field(default_factory=dict)
    unsized: dict[Hypothesis, str] = field(default_factory=dict)
    likely: dict[str, Usage] = field(default_factory=dict)
    yes_or_no: Set[str] = frozenset()


def pilot_outlook(prepared: PreparedStudy) -> PilotOutlook:
    plan = prepared.plan
    found = {} if plan.kind == "sweep" else registrations_of(prepared.store, plan.study)
    plans = {folder: each.plan for folder, each in reversed(found.items()) if each.plan.kind == "pilot"}
    pilot = _best_pilot(plan, {folder: each for folder, each in plans.items() if not each.simulated})
    if pilot is None:
        is_simulated = all(each.simulated for each in plans.values())
        note = "Every pilot so far was simulated" if is_simulated else "No real pilot has finished a session"
        advice = "One on real models would give the size needed and the likely cost."
        return PilotOutlook([f"{note}, so none is used. {advice}"] * bool(plans))
    yes_or_no = yes_or_no_outcomes(pilot.records)
    results = {each: _size(plan, pilot, each, each.metric in yes_or_no) for each in plan.tests()}
    return PilotOutlook(
        notes=list(_notes(plan, pilot)),
        sizes={each: result for each, result in results.items() if isinstance(result, PilotSize)},
        unsized={each: result for each, result in results.items() if isinstance(result, str)},
        likely=_likely_use(prepared, pilot),
        yes_or_no=yes_or_no,
    )


def yes_or_no_outcomes(records: Sequence[SessionRecord]) -> set[str]:
    """Those that were true or false wherever they had a value."""
    finished = (record.results() for record in records if record.finished)
    kinds = {(name, isinstance(value, bool)) for own in finished for name, value in own.items() if value is not None}
    return {name for name, _ in kinds if (name, False) not in kinds}


def _best_pilot(plan: Plan, newest_first: Mapping[Folder, Plan]) -> Pilot | None:
    """The latest with data. One of a single block, or with other settings, gives way to an earlier one that is not."""
    changes = {folder: _changes(plan, each) for folder, each in newest_first.items()}

    def flaws(folder: Folder) -> tuple[int, bool]:
        other = newest_first[folder]
        return len(changes[folder]), other.block_count() == 1 or len(other.played_items()) == 1

    for folder in sorted(newest_first, key=flaws):
        records = read_records(folder, newest_first[folder])
        if any(record.finished for record in records):
            return Pilot(folder, newest_first[folder], records, changes[folder])
    return None


def _changes(plan: Plan, pilot: Plan) -> dict[str, list[str]]:
    """An arm inherits from the stages, so a change to one is a change to every arm."""
    is_judged = has_judge(plan) or has_judge(pilot)

    def own(owner: str) -> list[str]:
        if owner not in (*pilot.arms, *pilot.stages):
            return ["having this arm"]
        both = {"now": plan.settings_of(owner), "then": pilot.settings_of(owner)}
        return differing_settings({when: shown(each, is_judged=is_judged) for when, each in both.items()})

    shared = ["the subject"] * (plan.subject != pilot.subject) + ["chain"] * (plan.chain != pilot.chain)
    shared += ["the stages"] * (plan.stages != pilot.stages)
    return {owner: names for owner in (*plan.stages, *plan.arms) if (names := own(owner) + shared)}


def _notes(plan: Plan, pilot: Pilot) -> Iterator[str]:
    finished = sum(record.finished for record in pilot.records)
    yield f"Pilot: {pilot.folder.name}, in which {finished:,} of {counted(len(pilot.records), 'session')} finished."
    if pilot.changes:
        names = _some([*dict.fromkeys(name for own in pilot.changes.values() for name in own)])
        yield f"It is not used for {_some([*pilot.changes])}, where the plan differs from it in {names}. Pilot again."
    if pilot.changes.keys() >= plan.arms.keys():
        return
    edits = ["the code or an input file"] * (plan.files != pilot.plan.files)
    edits += ["the items"] * (plan.items_sha256 != pilot.plan.items_sha256)
    edits += ["the scorers"] * (plan.scorers != pilot.plan.scorers)
    if edits:
        yield f"Since then {' and '.join(edits)} changed, so its figures are only a rough guide."
    if any(each["verdict"] == "invalid" for each in reported_verdicts(pilot.folder)):
        yield "It was invalid, so its figures may be artefacts too. Mend what its report names, and pilot again."


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MAX_NAMED]) + f" and {len(names) - _MAX_NAMED} more" * (len(names) > _MAX_NAMED)


def _size(plan: Plan, pilot: Pilot, hypothesis: Hypothesis, yes_or_no: bool) -> PilotSize | str:
    """Or why the pilot cannot give one."""
    design, metric, noun = plan.design(), hypothesis.metric, unit_noun(plan)
    if not pilot.changes.keys().isdisjoint(hypothesis.arms):
        return "it did not play these arms as they are now"
    if plan.scorers.get(metric) != pilot.plan.scorers.get(metric):
        return f"it did not score {metric} as the plan does"
    if (plan.item_source or {}).get("cluster") != (pilot.plan.item_source or {}).get("cluster"):
        return "its items were not in these clusters"
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean" and pilot.plan.replicates < plan.replicates:
        return f"it played each item fewer than the {plan.replicates} times that this counts"
    sessions = _sessions(plan, pilot, metric)
    if sessions.empty:
        return f"it has no values of {metric}"
    found = pilot_variance(hypothesis, sessions, paired=design.pairs(hypothesis), k=plan.replicates)
    if found is None:
        return f"it has values for fewer than two {'cluster' if design.has_clusters else noun}s"
    if not found.at(1):
        return f"the difference in {metric} never varied in it, which gives no estimate of the variance"
    repeats, sizes = plan.replicates if counts_items(plan) else None, plan.cluster_sizes() * design.has_clusters
    is_rate = yes_or_no or design.needs_yes_or_no(hypothesis)
    return size_from_pilot(Planned(design, hypothesis, plan.units_per_arm(), noun, repeats, sizes, is_rate), found)


def _sessions(plan: Plan, pilot: Pilot, metric: str) -> pd.DataFrame:
    """The pilot's, in the plan's units. A chain's mean is one value, since its sessions are no repeats."""
    items, clusters, rows = pilot.plan.item_units(), pilot.plan.item_clusters, []
    by_item, has_clusters = counts_items(plan), plan.design().has_clusters
    for record in (each for each in pilot.records if each.finished and each.assignment.arm in plan.arms):
        value, at = record.results().get(metric), record.assignment
        if not (isinstance(value, int | float) and isfinite(as_float(value))):
            continue
        index = at.item_index or 0
        block = at.replicate if plan.chain else at.replicate * (len(items) or 1) + index
        row = {"arm": at.arm, "unit": items[index] if by_item and items else block, "value": float(value)}
        rows.append(row | {"cluster": clusters[index]} if has_clusters and clusters else row)
    table = pd.DataFrame(rows)
    return table.groupby(["arm", "unit"], as_index=False).mean() if plan.chain and rows else table


def _likely_use(prepared: PreparedStudy, pilot: Pilot) -> dict[str, Usage]:
    """A finished session's use includes its scorers'."""
    runs, likely = read_log(pilot.folder.runs), {}
    was_batched = bool(runs) and runs[-1]["runner"].get("batch", "off") != "off"
    repricing = SHARE_OF_PRICE ** ((prepared.runner.batch != "off") - was_batched)
    of_scorers = {role for each in prepared.plan.scorers.values() for role in each.roles}
    for owner, planned in Counter(each.arm for each in prepared.plan.assignments()).items():
        if owner in pilot.changes or not (finished := finished_in(owner, pilot.records)):
            continue
        used, models = sum((each.usage for each in finished), Usage()), models_of(prepared.settings[owner])
        batched = {role for role, model in models.items() if role not in of_scorers and can_be_batched(model)}
        share = sum(own.known_cost for each in finished for role, own in each.by_role.items() if role in batched)
        used = used._replace(known_cost=used.known_cost + (repricing - 1) * share)
        likely[owner] = scaled(used, planned / len(finished))
    return likely


def scaled(usage: Usage, factor: float) -> Usage:
    calls, tokens_in, out = (round(factor * each) for each in (usage.calls, usage.input_tokens, usage.output_tokens))
    return Usage(calls, tokens_in, out, known_cost=factor * usage.known_cost, unpriced_calls=usage.unpriced_calls)
