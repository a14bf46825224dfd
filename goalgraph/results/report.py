"""Builds a registration's report from its frozen plan and its journals, and from nothing else."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from goalgraph._util.files import write_whole
from goalgraph._util.hashes import lines_sha256
from goalgraph._util.values import show
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import equal_items_note
from goalgraph.plan.settings import shared_settings
from goalgraph.results.analysis import analyse_records
from goalgraph.results.description import difference_table, items_in_words, size_in_words
from goalgraph.results.disagreements import disagreements
from goalgraph.results.methods_paragraph import SEAL, methods_files
from goalgraph.results.own_agents import abandonment_cautions, limit_cautions
from goalgraph.results.paper_folder import write_paper
from goalgraph.results.plan_versions import plan_versions
from goalgraph.results.preregistration import render_record
from goalgraph.results.scorers import scorer_cautions, scorer_facts
from goalgraph.results.shown_settings import is_of_agent, shown_arms
from goalgraph.results.transcript import format_transcript
from goalgraph.runtime.journal import artifacts_in, read_bytes, read_lines
from goalgraph.runtime.usage import Usage
from goalgraph.store.folder import Folder, folders_of
from goalgraph.store.items import StoredItems
from goalgraph.store.labels import read_samples
from goalgraph.store.logs import deviations
from goalgraph.store.prior import reported_verdicts
from goalgraph.store.records import (
    CRASHED,
    SCORER_CRASHED,
    SessionRecord,
    entries_of,
    finished_in,
    marks_of,
    read_records,
)
from goalgraph.store.registration import Registration, read_history, registrations_of
from goalgraph.store.seals import Seals
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import ArmDesign, Report, Table
from goalgraph_analysis.report.figures import draw_figures, figure_files
from goalgraph_analysis.report.latex import render_latex
from goalgraph_analysis.report.markdown import render_markdown
from goalgraph_analysis.report.page import render_page
from goalgraph_analysis.report.wording import counted, number
from goalgraph_analysis.results import Analysis

# Goes up when the same rows would give other figures, so that `verify` can tell an earlier report from a false one.
RULES = 3
_MAX_REASONS = 5
# So that the page stays under 5 MB at any size.
_MAX_LISTED, _MAX_CELLS, _MAX_FAULTS = 1_000, 50_000, 50
_MAX_PICTURE_BYTES = 800_000  # for the sample pictures, and again for the designs
_TRANSCRIPTS = "transcripts"
_MAX_PICTURES = 8
_MAX_ITEM_COLUMNS, _LONGEST_FIELD = 8, 60
_DESIGN_PICTURE, _DESIGN_TEXT = "design.svg", "design.txt"


def write_report(folder: Folder, records: Sequence[SessionRecord] | None = None, *, with_pdfs: bool = False) -> Report:
    """Write every file that derives from the plan and the journals, and the hash of each.

    A run leaves out the plots' PDFs, since it would have to wait for their library to load.
    """
    history = read_history(folder)
    records = records or read_records(folder, history[-1].plan)
    report = build_report(folder, records)
    figures = draw_figures(report.analysis)
    texts = {
        folder.record: render_record(folder),
        folder.report: render_page(report, figures),
        folder.report.with_suffix(".md"): render_markdown(report),
        folder.report.with_suffix(".tex"): render_latex(report),
        folder.results: json.dumps(report_as_json(report) | {"rules": RULES}, indent=2) + "\n",
    }
    for path, text in texts.items():
        write_whole(path, text)
    recorded = _recorded_hashes(folder)
    for_a_paper = {f"{name}.svg": svg for name, svg in figure_files(report, figures).items()}
    for_a_paper |= methods_files(report, history, records)
    hashes = {path.name: lines_sha256(path) for path in texts}
    hashes |= write_paper(folder, for_a_paper, recorded, with_pdfs=with_pdfs)
    hashes |= _write_transcripts(folder, report, records, recorded)
    write_whole(folder.derived, json.dumps(hashes, indent=2) + "\n")
    return report


def _recorded_hashes(folder: Folder) -> dict[str, str]:
    with suppress(OSError, TypeError, ValueError):
        return dict(json.loads(folder.derived.read_bytes()))
    return {}


def _write_transcripts(
    folder: Folder, report: Report, records: Sequence[SessionRecord], recorded: dict[str, str]
) -> dict[str, str]:
    """Returns the hash of each. One that is as we left it, and names its journal as that is now, is not made again."""
    (folder.path / _TRANSCRIPTS).mkdir(exist_ok=True)
    hashes = {}
    for record in (each for each in records if each.assignment.session_id in report.transcripts):
        name = report.transcripts[record.assignment.session_id]
        path, source = folder.path / name, f"\n== from the journal with SHA-256 {record.mark and record.mark.sha256}\n"
        is_current = name in recorded and read_bytes(path).endswith(source.encode())
        if is_current and lines_sha256(path) == recorded[name]:
            hashes[name] = recorded[name]
        else:
            write_whole(path, format_transcript(read_lines(folder.journal(record.assignment.session_id))) + source)
            hashes[name] = lines_sha256(path)
    return hashes


def build_report(
    folder: Folder, records: Sequence[SessionRecord] | None = None, analysis: Analysis | None = None
) -> Report:
    """From `records` and their `analysis`, if those are at hand already."""
    history = read_history(folder)
    registration = history[-1]
    plan = registration.plan
    records = records or read_records(folder, plan)
    found = Seals(folder, marks_of(records)).audit()
    analysis = analysis or analyse_records(folder, history, records, found.changes)
    played = [record for record in records if not record.spared]
    listed = played[: min(_MAX_LISTED, _MAX_CELLS // (3 + len(analysis.outcomes)))]
    started = [record.assignment.session_id for record in listed if record.started]
    tampering = _at_most([f"The store was changed outside a run: {fault}." for fault in found.changes])
    items, arms = StoredItems(folder, plan), shown_arms(plan, records)
    faults = [*found.damage, *items.faults(registration.format)]
    damage = _at_most([f"In the store, {fault}." for fault in faults] + _salvages(records))
    return Report(
        study=plan.study,
        name=folder.name,
        kind=plan.kind,
        fingerprint=registration.fingerprint,
        preregistration=plan.preregistration,
        simulated=plan.simulated,
        analysis=analysis,
        facts=_facts(history, records) | {SEAL: found.digest},
        differences=difference_table(arms),
        shared_settings=Table(["setting", "value"], [[k, show(v)] for k, v in shared_settings(arms).items()]),
        spending=_spending(plan, records),
        sessions=_session_table(listed, list(analysis.outcomes), items),
        unlisted=len(played) - len(listed),
        cautions=[
            *_loss_cautions(plan, records),
            *_crashes(records),
            *scorer_cautions(plan, records),
            *_unread_labels(folder),
            *limit_cautions(plan, records),
            *abandonment_cautions(plan, records),
            *_misfits(plan, records),
            *_clashes(records),
            *_design_cautions(plan),
            *([equal_items_note(plan, items.values)] if plan.has_equal_items() else []),
            *_unreadable_siblings(folder),
        ],
        deviations=deviations(folder, history) + tampering + damage,
        transcripts={session_id: f"{_TRANSCRIPTS}/{session_id}.txt" for session_id in started},
        related=_related(folder),
        pictures=sample_pictures(folder, plan, records),
        designs=arm_designs(folder, plan, records),
        versions=plan_versions(history),
        disagreements=disagreements(folder, plan, records, analysis, items),
    )


def _at_most(faults: list[str]) -> list[str]:
    rest = len(faults) - _MAX_FAULTS
    return faults[:_MAX_FAULTS] + [f"There are {rest:,} more of this kind."] * (rest > 0)


def _facts(history: Sequence[Registration], records: Sequence[SessionRecord]) -> dict[str, str]:
    first, plan = history[0], history[-1].plan
    facts = {
        "Frozen": f"{first.registered_at:%Y-%m-%d %H:%M:%S} UTC, by GoalGraph {first.version}",
        "Fingerprint": first.fingerprint,
        **({"Fingerprint as amended": plan.fingerprint} if len(history) > 1 else {}),
        "Subject": plan.subject,
        "Size": size_in_words(plan),
        "Seed": str(plan.seed),
        "Lost sessions": f"tried up to {plan.attempts} times, then counted and left out",
    }
    for name, stage in plan.stages.items():
        shared = shared_settings(plan.arms)
        own = [f"{key}={show(value)}" for key, value in stage.settings.items() if value != shared.get(key, "")]
        facts[f"Stage {name}"] = ", ".join([f"{counted(stage.sessions, 'session')} before the arms", *own])
    if plan.item_source:
        facts["Items"] = items_in_words(plan)
    if plan.items_sha256:
        facts["Items' SHA-256"] = plan.items_sha256
    registered = [each for each in history if not each.has_seen_data][-1].plan
    return facts | scorer_facts(registered, plan) | _who_answered(records)


def _who_answered(records: Sequence[SessionRecord]) -> dict[str, str]:
    answered = {
        (role, name + " (a fall-back)" * bool(fallback))
        for record in records
        for role, *fallback, model in (*record.answered_by, *record.fell_back)
        for name in record.names_of(role, model)
    }
    marks = Counter(pair for record in records for pair in record.system_fingerprints)
    facts = {}
    for role in sorted({role for role, _ in answered}):
        facts[f"Answered as {role}"] = "; ".join(sorted(name for each, name in answered if each == role))
        own = [f"{mark} in {counted(count, 'session')}" for (each, mark), count in marks.most_common() if each == role]
        if len(own) > 1:
            rest = [f"{len(own) - _MAX_REASONS:,} more"] * (len(own) > _MAX_REASONS)
            facts[f"System fingerprints as {role}"] = "; ".join(own[:_MAX_REASONS] + rest)
    return facts


def _spending(plan: Plan, records: Sequence[SessionRecord]) -> Table:
    rows = []
    for arm in (*plan.stages, *plan.arms):
        own = [record for record in records if record.assignment.arm == arm]
        usage = sum((record.usage for record in own), Usage())
        about = "about " if usage.estimated_calls else ""
        reasoning = f"{usage.reasoning_tokens:,}"
        if usage.uncounted_reasoning:
            reasoning = f"{reasoning} + unknown" if usage.reasoning_tokens else "unknown"
        tokens = (f"{about}{usage.input_tokens:,}", f"{usage.cached_tokens:,}", f"{about}{usage.output_tokens:,}")
        flawed = (usage.empty_replies, usage.cut_off_replies, usage.refused_replies, usage.filtered_replies)
        odd = (*flawed, usage.fenced_replies, usage.reasoned_replies, sum(record.failed_calls for record in own))
        rows.append([arm, f"{usage.calls:,}", *tokens, reasoning, usage.cost_in_words(), *map(str, odd)])
    token_names = ["tokens in", "of them cached", "tokens out", "of them reasoning"]
    odd_names = ["empty", "cut off", "refused", "filtered", "fenced", "with reasoning", "failed attempts"]
    return Table(["arm", "replies", *token_names, "cost", *odd_names], rows)


def _session_table(records: Sequence[SessionRecord], outcomes: list[str], items: StoredItems) -> Table:
    fields, rows = items.distinct_columns()[:_MAX_ITEM_COLUMNS], []
    for record in records:
        item = items.columns(record.assignment.item_index)
        state = "finished" if record.finished else "lost" if record.lost else "unfinished"
        values = map(record.results().get, outcomes)
        cells = [show(value) if isinstance(value, bool) else number(value) for value in values]
        about = [_shortened(item.get(name)) for name in fields]
        rows.append([record.assignment.session_id, record.assignment.arm, state, *cells, *about])
    return Table(["session", "arm", "state", *outcomes, *fields], rows)


def _shortened(value: object) -> str:
    text = "" if value is None else " ".join(show(value).split())
    return text if len(text) <= _LONGEST_FIELD else f"{text[:_LONGEST_FIELD]}…"


def _loss_cautions(plan: Plan, records: Sequence[SessionRecord]) -> list[str]:
    reasons = Counter((record.assignment.arm, record.losses[-1]) for record in records if record.lost)
    cautions = [
        f"Arm {arm} lost {counted(count, 'session')} to {reason}"
        for (arm, reason), count in reasons.most_common(_MAX_REASONS)
    ]
    if len(reasons) > _MAX_REASONS:
        cautions.append("There were other reasons for losses: see lost_reason in the export.")
    if again := sum(record.lost and record.is_due(plan) for record in records):
        cautions.append(
            f"The same command will try {counted(again, 'lost session')} again, up to {plan.attempts} times in all."
        )
    return cautions


def _unread_labels(folder: Folder) -> list[str]:
    return [
        f"Of {name}, {counted(len(each.drafts), 'label')} made in the browser had yet to be used. "
        "Finish on the labelling page, or run goalgraph label."
        for name, each in read_samples(folder).items()
        if each.drafts
    ]


def _crashes(records: Sequence[SessionRecord]) -> list[str]:
    errors = Counter((SCORER_CRASHED if each.has_ended else CRASHED, each.crash) for each in records if each.crash)
    return [f"{who} {counted(count, 'session')}: {error}" for (who, error), count in errors.most_common(_MAX_REASONS)]


def _misfits(plan: Plan, records: Sequence[SessionRecord]) -> list[str]:
    """Keeping to a schema is part of what an actor is tested on, so these trip nothing."""
    arms = Counter(
        each.assignment.arm
        for each in records
        if ("actor", "unusable") in {(call.role, call.flaw) for call in each.calls}
    )
    if not arms:
        return []
    where = ", ".join(f"{counted(count, 'session')} of {arm}" for arm, count in arms.items())
    advice = " A model that grades must be asked as the judge, so that its failures are not scored."
    is_ours = is_of_agent(plan) or plan.subject == "play_workflow"  # these choose for themselves whom to ask
    return [f"A reply of the actor's missed its schema in {where}.{advice * (not is_ours)}"]


def _salvages(records: Sequence[SessionRecord]) -> list[str]:
    """Of journals that were damaged before any report was made of them."""
    lines = [(each, line, "was") for each in records for line in each.salvaged_lines]
    lines += [(each, each.damaged_line, "will be") for each in records if each.damaged_line and not each.lost]
    return [
        f"Line {line} of {record.assignment.session_id}.jsonl was damaged; the session {tense} played on from there."
        for record, line, tense in lines
    ]


def _clashes(records: Sequence[SessionRecord]) -> list[str]:
    measured = records[0].measured()
    names = {name for record in records for name in measured.keys() & (record.outcomes or {})}
    return [
        f"'{name}' is the subject's own outcome, which the plan tests. What GoalGraph measured is measured.{name}."
        if name in records[0].tested
        else f"'{name}' is as GoalGraph measured it. The subject's outcome of that name is own.{name}."
        for name in sorted(names)
    ]


def _design_cautions(plan: Plan) -> list[str]:
    if plan.item_count and plan.replicates > 1 and plan.hypotheses and plan.design().unit == "session":
        return ["Each item is repeated, and the tests count every session: they speak of these items, not of new ones."]
    return []


def _related(folder: Folder) -> list[str]:
    readable = registrations_of(folder.store, folder.study)
    return [
        f"{other.name}: {'registered' if each.plan.kind == 'registered' else f'exploratory {each.plan.kind}'} on "
        f"{each.registered_at:%Y-%m-%d %H:%M} UTC, plan {each.fingerprint[:12]}, {size_in_words(each.plan)}"
        + ", simulated" * each.plan.simulated
        + ("" if other.runs.exists() else ", never started")
        + "".join(f"; {result['metric']}: {result['verdict']}" for result in reported_verdicts(other))
        for other, each in readable.items()
        if other != folder
    ]


def _unreadable_siblings(folder: Folder) -> list[str]:
    readable = registrations_of(folder.store, folder.study)
    names = [other.name for other in folders_of(folder.store, folder.study) if other not in readable]
    return [
        f"This study's registration '{name}' is damaged or in a newer format, and was passed over." for name in names
    ]


def sample_pictures(folder: Folder, plan: Plan, records: Sequence[SessionRecord]) -> dict[str, bytes]:
    """The SVG artifacts of each arm's first finished session, by caption."""
    pictures = {
        f"{arm}: {name} of {record.assignment.session_id}": content
        for arm in plan.arms
        for record in finished_in(arm, records)[:1]
        for name, content in _artifacts_of(folder, record).items()
        if name.endswith(".svg") and name != _DESIGN_PICTURE
    }
    room = _MAX_PICTURE_BYTES // min(len(pictures) or 1, _MAX_PICTURES)
    return dict(islice(((caption, svg) for caption, svg in pictures.items() if len(svg) <= room), _MAX_PICTURES))


def arm_designs(folder: Folder, plan: Plan, records: Sequence[SessionRecord]) -> dict[str, ArmDesign]:
    """From each arm's first finished session or, while there is none, its first started one."""
    designs = {}
    for arm in plan.arms:
        started = [each for each in records if each.assignment.arm == arm and each.started]
        for record in (finished_in(arm, started) or started)[:1]:
            artifacts = _artifacts_of(folder, record)
            picture, text = artifacts.get(_DESIGN_PICTURE, b""), artifacts.get(_DESIGN_TEXT, b"")
            if 0 < len(picture) + 2 * len(text) <= _MAX_PICTURE_BYTES // len(plan.arms):
                designs[arm] = ArmDesign(record.assignment.session_id, picture, text.decode(errors="replace"))
    return designs


def _artifacts_of(folder: Folder, record: SessionRecord) -> dict[str, bytes]:
    return artifacts_in(entries_of(folder, record))
