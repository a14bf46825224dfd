"""Hands the sessions' records to the analysis package, under the design that was frozen before they existed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf

import pandas as pd

from goalgraph.plan.plan import Plan
from goalgraph.results.copies import copy_keys
from goalgraph.results.frames import frame_of
from goalgraph.results.scorers import SCORER_FIXED
from goalgraph.results.tripwires import check_arms, dead_arm_stop, doubts_about
from goalgraph.runtime.usage import LEFT_TO_THE_SUBJECT, Usage
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.labels import read_samples
from goalgraph.store.prior import prior_of
from goalgraph.store.records import LAST_LOOKS, SessionRecord, blank_records, looks_ended
from goalgraph.store.registration import CRASH_FIXED, Prior, Registration
from goalgraph.store.scores import amended, standing_scorers
from goalgraph.store.seals import read_log
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.columns import flipped_column, length_column
from goalgraph_analysis.design import Design
from goalgraph_analysis.looks import Findings, open_arms
from goalgraph_analysis.results import Analysis, Check, HypothesisResult


def analyse_records(
    folder: Folder, history: Sequence[Registration], records: Sequence[SessionRecord], changes: Sequence[str]
) -> Analysis:
    """`changes` are those made to the store outside a run."""
    unseen = [each for each in history if not each.has_seen_data][-1]
    then, now = unseen.plan, history[-1].plan
    prior = unseen.prior or prior_of(folder, then, unseen.frozen_at)
    stains = list(_stains(prior, changes)) if now.kind == "registered" else []
    reasons = [*_moves_of_the_bar(unseen, history[-1]), *_unchecked_edits(history[-1], records), *stains]
    reasons += [*_relabellings(folder, then), *_resumptions(folder, records)]
    registered, added = _designs(then, now, records)
    registered = replace(registered, exploratory=registered.exploratory or bool(reasons))
    analysis = _analyse(_with_first_cells(then, now), registered, records)
    results = [_with_prior(each, prior, reasons) for each in analysis.hypotheses]
    for each in _late_results(now, added, records):  # apart, so that they do not raise the bar for the registered ones
        is_rescored = each.hypothesis.metric in map(amended, records[0].mended)
        why = "Its scorer was changed" if is_rescored else "It was added"
        results.append(_with_prior(each, prior, [f"{why} once there were data.", *reasons]))
    if (then.replicates, then.looks) != (now.replicates, now.looks):
        at_size = {
            _claim(each): _with_prior(each, prior, stains) for each in _at_registered_size(then, records, stains)
        }
        results = [replace(each, as_registered=at_size.get(_claim(each))) for each in results]
    return replace(analysis, hypotheses=results)


def arms_needed(history: Sequence[Registration], records: Sequence[SessionRecord], look: int) -> set[str]:
    """By the look after this one."""
    then, now = [each for each in history if not each.has_seen_data][-1].plan, history[-1].plan
    plan, design = _with_first_cells(then, now), _designs(then, now, records)[0]
    records = [each for each in records if each.look <= look]
    design, tested = _with_scores(design, records), _watching(plan, design)
    sessions, turns = frame_of(_session_rows(plan, records)), _turns(plan, design, records)
    return open_arms(design, sessions, turns, look, partial(_findings, tested, design, records))


def _findings(plan: Plan, design: Design, records: Sequence[SessionRecord], look: int) -> Findings:
    """In the sessions that a look covers, so that later ones never change what it decided."""
    seen = [each for each in records if each.look <= look]
    checks = check_arms(plan, seen, spoils=lambda name, hypothesis: False)
    return Findings(checks, doubts_about(plan, seen), _known_ranges(plan, design, seen))


def _with_first_cells(then: Plan, now: Plan) -> Plan:
    """A level that is added later is no part of a registered mean over levels."""
    return now.model_copy(update={"cells": then.cells})


def _late_results(plan: Plan, design: Design, records: Sequence[SessionRecord]) -> Iterator[HypothesisResult]:
    """Each is tested on the looks that all of its arms were played to, in a family with those that reached as many."""
    ends = {each.assignment.arm: each.look for each in reversed(records) if each.spared}
    families = defaultdict(list)
    for hypothesis in design.hypotheses:
        families[min(ends.get(arm, inf) for arm in hypothesis.arms)].append(hypothesis)
    for end, family in families.items():
        seen = [each for each in records if each.look < end]
        own = replace(design, hypotheses=tuple(family))
        yield from _analyse(plan, own, seen, is_late=True).hypotheses


def _at_registered_size(plan: Plan, records: Sequence[SessionRecord], stains: Sequence[str]) -> list[HypothesisResult]:
    played = {record.assignment: record for record in records}
    first = [replace(played.get(each.assignment, each), look=each.look) for each in blank_records(plan)]
    return _analyse(plan, replace(plan.design(), exploratory=bool(stains)), first).hypotheses


def _claim(result: HypothesisResult) -> tuple[str, tuple[str, ...]]:
    return result.hypothesis.metric, result.hypothesis.arms


def _designs(then: Plan, now: Plan, records: Sequence[SessionRecord]) -> tuple[Design, Design]:
    """What was registered before any data, and what was added since, which is exploratory.

    A hypothesis that was removed once there were data is still reported. One on a mended outcome is tested on
    both of its editions.
    """
    design, mended = now.design(), records[0].mended
    standing = standing_scorers(now, (each for record in records for each in record.scorings))
    first = tuple(
        each
        for each in then.tests()
        # Once items are repeated, the plan has a test of their rates in place of one of yeses and noes.
        if set(each.arms) <= set(now.arms) and (now.unit == "session" or not each.binary)
    )
    late_tripwires = tuple(each for each in design.tripwires if each not in then.design().tripwires)
    tested = [replace(each, expect=None) for each in first]
    late = (replace(each, metric=amended(each.metric)) if each.metric in mended else each for each in design.hypotheses)
    added = tuple(each for each in late if replace(each, expect=None) not in tested)
    ranges = {amended(name) if name in mended else name: each for name, each in now.ranges().items()}
    return (
        replace(
            design,
            hypotheses=first,
            late_tripwires=late_tripwires,
            ranges=then.model_copy(update={"scorers": standing}).ranges(),
        ),
        replace(design, hypotheses=added, exploratory=True, ranges=ranges, looks=()),
    )


def _moves_of_the_bar(unseen: Registration, latest: Registration) -> Iterator[str]:
    """What was amended once there were data, and leaves nothing confirmatory."""
    then, now = unseen.plan, latest.plan
    changes = [change for each in latest.amendments[len(unseen.amendments) :] for change in each.changes]
    for what, was_moved in (
        ("The sample size", then.replicates != now.replicates),
        ("The number of looks", then.looks != now.looks),
        ("Alpha", then.alpha != now.alpha),
        (
            "A tripwire",
            any(each not in now.tripwires for each in then.tripwires) or set(now.waivers) - set(then.waivers),
        ),
        ("The unit", then.replicates == now.replicates and then.design().unit != now.design().unit),
        ("Which items count as alike", then.item_clusters != now.item_clusters or _is_regrouped(then, now)),
        ("An input file", any(each.startswith("the file ") and not each.endswith(".py") for each in changes)),
    ):
        if was_moved:
            yield f"{what} was changed once there were data."


def _is_regrouped(then: Plan, now: Plan) -> bool:
    """Naming another field as the id can make equal items distinct."""
    return then.item_source != now.item_source and then.item_units() != now.item_units()


def _unchecked_edits(latest: Registration, records: Sequence[SessionRecord]) -> Iterator[str]:
    """An amendment replays each session to show that new code leaves it as it was. These it cannot."""
    finished = [record for record in records if record.finished]
    for amendment in latest.amendments if any(record.outside for record in finished) else ():
        is_of_code = any(each.startswith(("the file ", "the subject's code")) for each in amendment.changes)
        is_midway = 0 < amendment.sessions_finished < len(finished)
        if is_of_code and is_midway and not amendment.reason.startswith((CRASH_FIXED, SCORER_FIXED)):
            yield "The code was changed midway, and the earlier sessions cannot be replayed to show that they stand."
            return


def _relabellings(folder: Folder, plan: Plan) -> Iterator[str]:
    """Holm's adjustment passes a changed p on to the other hypotheses, so none of them stays confirmatory."""
    for name, sample in read_samples(folder).items():
        if sample.departures and any(each["metric"] == name for each in plan.hypotheses):
            yield f"Once labels of {name} had been read, {' and '.join(sample.departures)}."


def _resumptions(folder: Folder, records: Sequence[SessionRecord]) -> Iterator[str]:
    """Whoever has seen a stop can choose whether to amend the plan so that it is taken back."""
    stops = (entry.get(LAST_LOOKS) or {} for entry in read_log(folder.notes))
    reached = {each.assignment.arm: each.look for each in records if each.has_ended}
    for arm, look in (each for stop in stops for each in stop.items()):
        if reached.get(arm, 0) > look > 0:
            yield f"{arm} had stopped at look {look}, and was then played further."
            return


def _stains(prior: Prior, changes: Sequence[str]) -> Iterator[str]:
    if prior.pilots:
        yield f"Its items had been piloted, in {', '.join(prior.pilots)}, and the design may have been chosen on them."
    if changes:
        yield f"Data that had been seen were changed, or deleted and drawn again: {changes[0]}."


def _with_prior(result: HypothesisResult, prior: Prior, reasons: Sequence[str]) -> HypothesisResult:
    """`reasons` say why all of the verdicts are exploratory. An earlier try makes only this one so."""
    claim = (result.hypothesis.metric, sorted(result.hypothesis.arms))
    tries = [each for each in prior.tries if (each.metric, each.arms) == claim]
    if any(each.counts for each in tries):
        reasons = [*reasons, "These arms had met these items before it was frozen, so it is a further try."]
    return replace(
        result,
        verdict="exploratory" if reasons and result.verdict not in (None, "invalid") else result.verdict,
        reasons=(*reasons, *result.reasons),
        earlier=tuple(dict.fromkeys(f"Tried before, in {each.registration}: {each.verdict}." for each in tries)),
    )


def _analyse(plan: Plan, design: Design, records: Sequence[SessionRecord], *, is_late: bool = False) -> Analysis:
    """The registered verdicts do not wait for a scorer that came later."""
    read, stopped_dead = plan.columns_read(), dead_arm_stop(plan, records) is not None
    ended = not any(record.is_due(plan) if is_late else record.is_awaited(plan) for record in records)
    tested = _watching(plan, design)
    measured = records[0].measured()
    outcomes = sorted(dict.fromkeys(name for record in records for name in record.results()), key=measured.__contains__)
    idle = {"tokens_estimated", *(_never_measured(records) - read), *(_in_the_export_only(records[0]) - read)}
    design = _with_scores(design, records)
    idle |= {column(name) for name in design.preferences for column in (flipped_column, length_column)}
    checks = check_arms(tested, records, spoils=(lambda name, hypothesis: False) if ended else None)
    analysis = analyse(
        replace(design, ranges=_known_ranges(plan, design, records)),
        frame_of(_session_rows(plan, records)),
        _turns(plan, design, records),
        outcomes=[name for name in outcomes if name not in idle],
        ended=ended,
        checks=checks,
        doubts=doubts_about(tested, records),
        stopped_dead=stopped_dead or _spoilt_by_losses(plan, records, checks),
        looks_ended=looks_ended(plan, records) if design.looks else 0,
        findings=partial(_findings, tested, design, records),
    )
    if spoilt := {(name, each.hypothesis) for each in analysis.hypotheses for name in each.spoilt_by}:
        return replace(analysis, checks=check_arms(tested, records, spoils=lambda *which: which in spoilt))
    return analysis


def _watching(plan: Plan, design: Design) -> Plan:
    """Tripwires must watch what is tested here, which an amendment may have taken out of the plan."""
    return plan.model_copy(update={"hypotheses": [each.as_json() for each in design.hypotheses] or plan.hypotheses})


def _turns(plan: Plan, design: Design, records: Sequence[SessionRecord]) -> pd.DataFrame:
    read = plan.columns_read()
    return frame_of(
        [
            {"session_id": record.assignment.session_id, **{name: row[name] for name in read.intersection(row)}}
            for record in records
            for row in (record.rows if design.tripwires else ())
        ]
    )


def _known_ranges(plan: Plan, design: Design, records: Sequence[SessionRecord]) -> dict[str, tuple[float, float]]:
    stated = {name: each for name, each in design.ranges.items() if name not in records[0].own_names}
    return _ranges(plan, records) | stated


def _with_scores(design: Design, records: Sequence[SessionRecord]) -> Design:
    """By what the scorers gave, since the plan does not know the outcomes of the user's own, nor of those amended."""
    found = {
        (name, each.role, bool(each.details)): None for record in records for name, each in record.scores().items()
    }
    return replace(
        design,
        scored=tuple(dict.fromkeys(name for name, *_ in found)),
        judged=tuple(dict.fromkeys(name for name, role, is_pair in found if is_pair or role not in ("", "actor"))),
        preferences=tuple(dict.fromkeys(name for name, _, is_pair in found if is_pair)),
    )


def _never_measured(records: Sequence[SessionRecord]) -> set[str]:
    """Most studies have no reasoning, cache or refusal, and their reports are spared those columns of zeros."""
    seen = {name for record in records for name, value in record.measured().items() if value}
    return {name for name in records[0].measured() if name.removeprefix("measured.") in LEFT_TO_THE_SUBJECT} - seen


def _in_the_export_only(record: SessionRecord) -> set[str]:
    """Of each role's use, a report shows the cost, if there are several."""
    of_roles = {name for role in record.roles for name in Usage().columns_of(role)}
    of_roles = {f"measured.{name}" if name in record.own_names else name for name in of_roles}
    shown = {f"{role}_cost" for role in record.roles if len(record.roles) > 1}
    return of_roles - shown


def _session_rows(plan: Plan, records: Sequence[SessionRecord]) -> list[Json]:
    """Equal items go by the index of the first of them."""
    units, copies = plan.item_units(), copy_keys(plan, records)
    rows: Iterator[Json] = (record.as_analysed() | {"copy_key": copies.get(record.assignment)} for record in records)
    if plan.looks:
        rows = (row | {"look": record.look} for row, record in zip(rows, records, strict=True))
    if clusters := plan.item_clusters:
        rows = (row if row["item_index"] is None else row | {"cluster": clusters[row["item_index"]]} for row in rows)
    return [row if row["item_index"] is None else row | {"item_index": units[row["item_index"]]} for row in rows]


def _ranges(plan: Plan, records: Sequence[SessionRecord]) -> dict[str, tuple[float, float]]:
    """Where `max_turns` bounds a session, it bounds a whole number that never passes the session's turns too."""
    limits = [settings.get("max_turns") for settings in plan.arms.values()]
    if not all(type(limit) is int for limit in limits):
        return {}
    most = max(filter(None, limits), default=0)
    results = [(record.results(), len(record.rows)) for record in records if record.finished]
    return {
        metric: (0, most)
        for metric in {each["metric"] for each in plan.hypotheses}
        if most and all(type(own.get(metric)) is int and 0 <= own[metric] <= turns <= most for own, turns in results)
    }


def _spoilt_by_losses(plan: Plan, records: Sequence[SessionRecord], checks: Sequence[Check]) -> bool:
    """Lopsided losses make a run invalid even when it cannot be tested: retries are due, or an arm lost all."""
    lopsided = any(check.name == "lopsided_losses" and check.state == "tripped" for check in checks)
    all_tried = all(record.finished or record.lost or record.spared for record in records)
    emptied = set(plan.arms) - {record.assignment.arm for record in records if record.finished}
    return lopsided and all_tried and (bool(emptied) or any(record.is_due(plan) for record in records))
