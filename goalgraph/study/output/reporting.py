"""Builds a registration's report from its frozen plan and its journals, and from nothing else."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from goalgraph.code_hashes import file_sha256
from goalgraph.study.integrity.amending import designs_of
from goalgraph.study.integrity.automatic import check_arms, dead_arm_stop
from goalgraph.study.output.echo import count_of, difference_table, shared_settings, size_in_words
from goalgraph.study.output.frames import frame_of
from goalgraph.study.output.readable import render_record
from goalgraph.study.output.tables import column_names
from goalgraph.study.output.transcript import format_transcript
from goalgraph.study.plan import Plan
from goalgraph.study.playing.arguments import attachment_bytes
from goalgraph.study.storage.journal import attachments_in, read_journal
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.registration import Registration, read_history, read_registration, registrations_of
from goalgraph.study.storage.run_log import deviations
from goalgraph.study.storage.seals import seal_digest, tampering_with
from goalgraph.study.storage.store import Folder, write_whole
from goalgraph.study.storage.usage import Usage
from goalgraph.study.sweep import cell_of
from goalgraph.study.values import show
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import ArmDesign, Report, Table
from goalgraph_analysis.report.latex import render_latex
from goalgraph_analysis.report.markdown import render_markdown
from goalgraph_analysis.report.page import render_page
from goalgraph_analysis.report.wording import number
from goalgraph_analysis.results import Analysis, Check

_MOST_REASONS = 5
_MOST_PICTURES = 8
_TRANSCRIPTS = "transcripts"
_DESIGN_PICTURE, _DESIGN_TEXT = "design.svg", "design.txt"


def write_report(folder: Folder) -> Report:
    """Write every file that derives from the plan and the journals, and the hash of each."""
    report = build_report(folder)
    (folder.path / _TRANSCRIPTS).mkdir(exist_ok=True)
    texts = {
        folder.record: render_record(read_registration(folder), folder),
        folder.report: render_page(report),
        folder.report.with_suffix(".md"): render_markdown(report),
        folder.report.with_suffix(".tex"): render_latex(report),
        folder.results: json.dumps(report_as_json(report), indent=2) + "\n",
    }
    transcripts = (
        (folder.path / link, format_transcript(read_journal(folder.journal(session_id))))
        for session_id, link in report.transcripts.items()
    )
    hashes = {}
    for path, text in chain(texts.items(), transcripts):
        write_whole(path, text)
        hashes[path.relative_to(folder.path).as_posix()] = file_sha256(path)
    write_whole(folder.derived, json.dumps(hashes, indent=2) + "\n")
    return report


def build_report(folder: Folder) -> Report:
    history = read_history(folder)
    registration = history[-1]
    plan = registration.plan
    records = read_records(folder, plan)
    registered, added = designs_of(history)
    analysis = _analyse(plan, registered, records)
    if added.hypotheses:  # a family of their own, so that they do not raise the bar for the registered ones
        analysis = replace(analysis, hypotheses=analysis.hypotheses + _analyse(plan, added, records).hypotheses)
    started = [record.assignment.session_id for record in records if record.started]
    tampering = [f"The store was changed outside a run: {fault}." for fault in tampering_with(folder)]
    return Report(
        study=plan.study,
        name=folder.name,
        kind=plan.kind,
        fingerprint=registration.fingerprint,
        preregistration=plan.preregistration,
        simulated=plan.simulated,
        analysis=analysis,
        facts=_facts(registration, records) | {"Seal of plan and data": seal_digest(folder)},
        differences=difference_table(plan.arms),
        shared_settings=Table(["setting", "value"], [[k, show(v)] for k, v in shared_settings(plan.arms).items()]),
        spending=_spending(plan, records),
        sessions=_session_table(records, list(analysis.outcomes)),
        cautions=_loss_cautions(plan, records) + _design_cautions(plan),
        deviations=deviations(folder, history) + tampering,
        transcripts={session_id: f"{_TRANSCRIPTS}/{session_id}.txt" for session_id in started},
        cells={arm: cell_of(arm) for arm in plan.arms} if plan.kind == "sweep" else {},
        related=_related(folder),
        pictures=_pictures(folder, plan, records),
        designs=_arm_designs(folder, plan, records),
    )


def _analyse(plan: Plan, design: Design, records: Sequence[SessionRecord]) -> Analysis:
    results = [record.results() for record in records]
    sessions = [
        {**vars(record.assignment), **result, "finished": record.finished, "lost": record.lost}
        for record, result in zip(records, results, strict=True)
    ]
    read = plan.columns_read()
    turns = [
        {"session_id": record.assignment.session_id, **{name: row[name] for name in read.intersection(row)}}
        for record in records
        for row in record.rows
    ]
    outcomes = column_names([*(record.outcomes or {} for record in records), *results])
    checks = check_arms(plan, records)
    return analyse(
        design,
        frame_of(sessions),
        frame_of(turns),
        outcomes=[name for name in outcomes if name != "tokens_estimated"],
        ended=not any(record.is_due(plan) for record in records),
        checks=checks,
        stopped_dead=_spoilt_by_losses(plan, records, checks) or dead_arm_stop(plan, records) is not None,
    )


def _spoilt_by_losses(plan: Plan, records: Sequence[SessionRecord], checks: Sequence[Check]) -> bool:
    """Lopsided losses make a run invalid even when it cannot be tested: retries are due, or an arm lost all."""
    lopsided = any(check.name == "lopsided_losses" and check.state == "tripped" for check in checks)
    all_tried = all(record.finished or record.lost for record in records)
    emptied = set(plan.arms) - {record.assignment.arm for record in records if record.finished}
    return lopsided and all_tried and (bool(emptied) or any(record.is_due(plan) for record in records))


def _facts(registration: Registration, records: Sequence[SessionRecord]) -> dict[str, str]:
    plan = registration.plan
    facts = {
        "Frozen": f"{registration.registered_at:%Y-%m-%d %H:%M:%S} UTC, by GoalGraph {registration.version}",
        "Fingerprint": registration.fingerprint,
        "Subject": plan.subject,
        "Size": size_in_words(plan),
        "Seed": str(plan.seed),
        "Lost sessions": f"tried up to {plan.attempts} times, then counted and left out",
    }
    for name, stage in plan.stages.items():
        shared = shared_settings(plan.arms)
        own = [f"{key}={show(value)}" for key, value in stage.settings.items() if value != shared.get(key, "")]
        facts[f"Stage {name}"] = ", ".join([f"{count_of(stage.sessions, 'session')} before the arms", *own])
    if plan.items_sha256:
        facts["Items' SHA-256"] = plan.items_sha256
    fell_back = {(role, f"{model} (a fall-back)") for record in records for role, _, model in record.fell_back}
    answered = sorted({pair for record in records for pair in record.answered_by} | fell_back)
    for role in dict.fromkeys(role for role, _ in answered):
        facts[f"Answered as {role}"] = "; ".join(model for each, model in answered if each == role)
    return facts


def _spending(plan: Plan, records: Sequence[SessionRecord]) -> Table:
    rows = []
    for arm in (*plan.stages, *plan.arms):
        own = [record for record in records if record.assignment.arm == arm]
        usage = sum((record.usage for record in own), Usage())
        about = "about " if usage.estimated_calls else ""
        failed = sum(record.failed_calls for record in own)
        odd = (usage.empty_replies, usage.cut_off_replies, usage.fenced_replies, usage.reasoned_replies, failed)
        tokens = (f"{about}{usage.input_tokens:,}", f"{about}{usage.output_tokens:,}")
        rows.append([arm, f"{usage.calls:,}", *tokens, usage.cost_in_words(), *map(str, odd)])
    odd_names = ["empty", "cut off", "fenced", "with reasoning", "failed attempts"]
    return Table(["arm", "replies", "tokens in", "tokens out", "cost", *odd_names], rows)


def _session_table(records: Sequence[SessionRecord], outcomes: list[str]) -> Table:
    rows = []
    for record in records:
        state = "finished" if record.finished else "lost" if record.lost else "unfinished"
        values = map(record.results().get, outcomes)
        cells = [show(value) if isinstance(value, bool) else number(value) for value in values]
        rows.append([record.assignment.session_id, record.assignment.arm, state, *cells])
    return Table(["session", "arm", "state", *outcomes], rows)


def _loss_cautions(plan: Plan, records: Sequence[SessionRecord]) -> list[str]:
    reasons = Counter((record.assignment.arm, record.losses[-1]) for record in records if record.lost)
    cautions = [
        f"Arm {arm} lost {count_of(count, 'session')} to {reason}"
        for (arm, reason), count in reasons.most_common(_MOST_REASONS)
    ]
    if len(reasons) > _MOST_REASONS:
        cautions.append("There were other reasons for losses: see lost_reason in the export.")
    if again := sum(record.lost and record.is_due(plan) for record in records):
        cautions.append(
            f"The same command will try {count_of(again, 'lost session')} again, up to {plan.attempts} times in all."
        )
    return cautions


def _design_cautions(plan: Plan) -> list[str]:
    if plan.item_count and plan.replicates > 1 and plan.hypotheses and plan.unit == "session":
        return ["Each item is repeated, and the tests count every session: they speak of these items, not of new ones."]
    return []


def _pictures(folder: Folder, plan: Plan, records: Sequence[SessionRecord]) -> dict[str, bytes]:
    """The SVG artifacts of each arm's first finished session: picked by place, never by how they look."""
    pictures = {}
    for arm in plan.arms:
        for record in [each for each in records if each.assignment.arm == arm and each.finished][:1]:
            session_id = record.assignment.session_id
            for name, content in attachments_in(read_journal(folder.journal(session_id))).items():
                if name.endswith(".svg") and name != _DESIGN_PICTURE:
                    pictures[f"{arm}: {name} of {session_id}"] = attachment_bytes(content)
    return dict(islice(pictures.items(), _MOST_PICTURES))


def _arm_designs(folder: Folder, plan: Plan, records: Sequence[SessionRecord]) -> dict[str, ArmDesign]:
    """From each arm's first finished session or, while there is none, its first started one."""
    designs = {}
    for arm in plan.arms:
        started = [each for each in records if each.assignment.arm == arm and each.started]
        for record in sorted(started, key=lambda each: not each.finished)[:1]:
            session_id = record.assignment.session_id
            attached = attachments_in(read_journal(folder.journal(session_id)))
            picture, text = (
                attachment_bytes(attached[name]) if name in attached else b""
                for name in (_DESIGN_PICTURE, _DESIGN_TEXT)
            )
            if picture or text:
                designs[arm] = ArmDesign(session_id, picture, text.decode(errors="replace"))
    return designs


def _related(folder: Folder) -> list[str]:
    return [
        f"{other.name}: {'registered' if each.plan.kind == 'registered' else f'exploratory {each.plan.kind}'} on "
        f"{each.registered_at:%Y-%m-%d %H:%M} UTC, plan {each.fingerprint[:12]}, {size_in_words(each.plan)}"
        for other, each in registrations_of(folder.store, folder.study).items()
        if other != folder
    ]
