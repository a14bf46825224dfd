"""Checks a registration's files against their hashes, its figures against its rows, and its rows by replay."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goalgraph._util.hashes import code_hashes, file_sha256, lines_sha256
from goalgraph.errors import BadInputError, RunError
from goalgraph.plan.changes import plan_changes
from goalgraph.plan.prepare import PreparedStudy, as_registered, prepare
from goalgraph.plan.sweep import is_of_agent, prepare_again
from goalgraph.results.preregistration import conflict_with_page, posted_page
from goalgraph.results.report import RULES, build_report
from goalgraph.runner.findings import Finding
from goalgraph.runner.register import SOURCE
from goalgraph.runner.stamps import check_stamps
from goalgraph.runner.worker import replay_failures, rescoring_failures
from goalgraph.runtime.opened_files import OpenedFiles
from goalgraph.runtime.play import Ending
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.items import StoredItems
from goalgraph.store.logs import amendments_in_words
from goalgraph.store.message_files import file_faults
from goalgraph.store.records import SessionRecord, inputs_of, marks_of, read_records
from goalgraph.store.registration import Registration, package_hashes, read_history, typed_overrides
from goalgraph.store.seals import Seals, noted
from goalgraph.study import find_study, load_study
from goalgraph.version import __version__
from goalgraph_analysis.report import wording
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.content import Report

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

# A report must have these. Whatever else it has is compared too, but for what goes by the folder or is prose.
_FIGURES = (
    *("fingerprint", "status", "arms", "hypotheses", "tripwires", "means"),
    *("main_effects", "repeats", "agreement", "looks"),
)
_NO_FIGURES = ("study", "name", "rules", "cautions", "deviations")
_MAX_NAMED = 20
_OUTSIDE = (
    ("run", "run a program"),
    ("endpoint", "served an agent through an endpoint"),
    ("folder", "used files in session.folder"),
    ("hang", "hung until limits.seconds"),
)


def check_store(folder: Folder, study: str, roots: Sequence["Certificate"] = ()) -> Iterator[Finding]:
    """`roots` are the certificates to check its timestamps against."""
    return check_records(folder, roots, lambda history, records: [replay(folder, history, records, study)])


def check_records(
    folder: Folder,
    roots: Sequence["Certificate"],
    further: Callable[[Sequence[Registration], Sequence[SessionRecord]], Iterable[Finding]],
) -> Iterator[Finding]:
    """All that reading the store can show, and then the `further` checks."""
    try:
        try:
            history = read_history(folder)
        except RunError:
            yield _hashes(folder, [])  # which say whether the plan was edited or damaged
            raise
        records = read_records(folder, history[-1].plan)
        yield _hashes(folder, records, StoredItems(folder, history[-1].plan).faults(history[-1].format))
        yield from _registration(folder, history)
        yield from check_stamps(folder, history, roots)
        report = build_report(folder, records)
        yield _figures(folder, report)
        yield from _verdicts(report)
        yield from further(history, records)
        yield from _not_replayed(records)
    except RunError as error:
        yield Finding("reading", "stopped", [str(error)])
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        yield Finding("reading", "stopped", [f"a file of the store is malformed ({error!r})"])


def _hashes(folder: Folder, records: Sequence[SessionRecord], of_items: Sequence[str] = ()) -> Finding:
    seals = Seals(folder, marks_of(records))
    found = seals.audit()
    faults = [*found.changes, *found.damage] if folder.seals.exists() else [f"{folder.seals.name} was removed"]
    if folder.seals.exists() and seals.has_unsealed_run:
        faults.append("the last run has not ended, or was killed; running it again seals what it wrote")
    derived = json.loads(folder.derived.read_bytes()) if folder.derived.exists() else {}
    if not derived and folder.report.exists():
        faults.append(f"{folder.derived.name} was removed")
    for name, sha256 in derived.items():
        path = folder.path / name
        if not path.is_file() or (lines_sha256(path) != sha256 and file_sha256(path) != sha256):
            faults.append(f"{name} was {'edited' if path.is_file() else 'removed'}")
    faults += [*file_faults(folder), *of_items]
    return Finding("hashes", "the plan, the journals and the reports are as they were written", faults)


def _registration(folder: Folder, history: Sequence[Registration]) -> Iterator[Finding]:
    first, last = history[0], history[-1]
    amended = f", and {last.fingerprint} as amended" * (len(history) > 1)
    yield Finding("fingerprint", f"{first.fingerprint}{' as first frozen' * bool(amended)}{amended}")
    if posted_page(folder).is_file():
        conflict = conflict_with_page(folder, first.fingerprint)
        summary = f"it began as the plan in {posted_page(folder)}, and was AMENDED" * bool(amended)
        yield Finding(
            "registration", summary or f"this is the plan in {posted_page(folder)}", [conflict] if conflict else []
        )
    for number, text in enumerate(amendments_in_words(last), 1):
        yield Finding(f"amendment {number}", text)


def _verdicts(report: Report) -> Iterator[Finding]:
    for result in report.analysis.hypotheses:
        verdict = wording.verdict(result) + " (simulated)" * report.simulated
        yield Finding("verdict", " ".join([f"{verdict}, for {wording.claim_made(result)}.", *result.reasons]))


def _figures(folder: Folder, report: Report) -> Finding:
    if not folder.results.exists():
        return Finding("figures", "there is no report yet")
    stored, fresh = json.loads(folder.results.read_bytes()), json.loads(json.dumps(report_as_json(report)))
    if stored.get("rules") == RULES:
        names = (name for name in dict.fromkeys([*_FIGURES, *stored]) if name not in _NO_FIGURES)
        faults = [fault for name in names for fault in _differences(name, stored.get(name), fresh.get(name))]
        return Finding("figures", "each was recomputed from the rows", faults)
    faults = list(_differences("report", _conclusions(stored), _conclusions(fresh)))
    advice = "it was written under earlier rules of analysis, so run goalgraph report for today's figures"
    return Finding("figures", f"the report's counts and verdicts hold; {advice}", faults and [*faults, advice])


def _conclusions(results: Json) -> Json:
    verdicts = [{"verdict": each["verdict"]} for each in results["hypotheses"]]
    return {name: results[name] for name in ("fingerprint", "status", "arms")} | {"hypotheses": verdicts}


def _differences(place: str, stored: Any, fresh: Any) -> Iterator[str]:
    """A later release may report more, so only what was stored is compared."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key, value in stored.items():
            yield from _differences(f"{place}.{key}", value, fresh.get(key))
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, (old, new) in enumerate(zip(stored, fresh, strict=True)):
            yield from _differences(f"{place}[{index}]", old, new)
    elif stored != fresh and not (type(stored) is type(fresh) is float and math.isclose(stored, fresh, abs_tol=1e-12)):
        yield f"{place} was reported as {stored!r:.80}, and the rows give {fresh!r:.80}"


def replay(folder: Folder, history: Sequence[Registration], records: Sequence[SessionRecord], study: str) -> Finding:
    registration = history[-1]
    if not is_of_agent(registration.plan) and (obstacle := _obstacle(folder, registration, records, study)):
        return obstacle
    own_faults, faults = _replay_faults(folder, registration, records, study)
    if faults and not own_faults and history[0].package_sha256 != package_hashes():
        needed = f"GoalGraph {history[0].version} with the code hash {history[0].package_sha256['code'][:12]}"
        return Finding("replay", f"NOT DONE: it needs {needed}. With this one, {faults[0]}", was_made=False)
    replayed = [record for record in records if record.started and not record.damaged_line and not record.outside]
    played = wording.counted(len(replayed), "session")
    scored = f", and {count:,} scored again" if (count := sum(bool(each.scoring) for each in records)) else ""
    return Finding("replay", f"{played} played again from the journal{scored}, with no model", own_faults + faults)


def has_no_file(registration: Registration) -> bool:
    """Whether its subject was in a notebook or a function."""
    return bool(registration.code) and not registration.source_sha256


def needs_a_file(registration: Registration) -> bool:
    """Whether it has the hash of a study file. A notebook's study of the built-in agent has none."""
    has_hash = bool(registration.source_sha256) or any(name.endswith(".py") for name in registration.plan.files)
    return has_hash and not has_no_file(registration)


def _obstacle(
    folder: Folder, registration: Registration, records: Sequence[SessionRecord], study: str
) -> Finding | None:
    """Why the study's file cannot be run, if it cannot."""
    if has_no_file(registration):
        why = "the study was given to goalgraph.run from a notebook or a function, so no file can load its subject"
        return Finding("replay", f"NOT DONE: {why}. Its code is in {folder.record}, to read.", was_made=False)
    try:
        path = find_study(study).resolve()
    except BadInputError as error:
        return Finding("replay", f"NOT DONE: it needs the study file. {error}", was_made=False)
    if changed := changed_files(folder, registration, records, path):
        faults = [f"the file {name} differs from the registration" for name in changed]
        return Finding("replay", "", [*faults, "so none of the study's code was run"])
    return None


def _not_replayed(records: Sequence[SessionRecord]) -> Iterator[Finding]:
    for cause, why in _OUTSIDE:
        own = [each for each in records if cause == next((name for name, _ in _OUTSIDE if name in each.outside), None)]
        if not own:
            continue
        names = [record.assignment.session_id for record in own]
        if len(names) > _MAX_NAMED:
            by_arm, started = (Counter(each.assignment.arm for each in some if each.started) for some in (own, records))
            whole = [arm for arm, count in by_arm.items() if count == started[arm]]
            names = [f"all of {arm}" for arm in whole]
            names += [record.assignment.session_id for record in own if record.assignment.arm not in whole]
        yield Finding(
            "not replayed",
            f"{wording.counted(len(own), 'session')} cannot be replayed, having {why}. The journals' hashes, and the "
            f"figures from their rows, are checked above. They are: {', '.join(names)}",
        )


def changed_files(
    folder: Folder, registration: Registration, records: Sequence[SessionRecord], path: Path
) -> list[str]:
    """Found by reading alone: a reviewer should run only the code that was registered."""
    read = OpenedFiles(path, inputs_of(records, registration.opened))
    return changed_code(folder, registration, path) + read.changed()


def changed_code(folder: Folder, registration: Registration, path: Path) -> list[str]:
    """Of the study file and the modules beside it."""
    try:
        whole, binding = code_hashes([path], whole=True), code_hashes([path])
    except (MemoryError, RecursionError, SyntaxError, ValueError):
        return [path.name]
    frozen = registration.source_sha256 or registration.plan.files
    now = whole if registration.source_sha256 else binding
    is_known = not frozen or now == noted(folder, SOURCE)
    gone = [name for name in registration.source_sha256 if name not in now]
    return [] if is_known else [name for name, sha256 in now.items() if frozen.get(name) != sha256] or gone


def prepare_as_registered(folder: Folder, registration: Registration, study: str) -> PreparedStudy:
    """It runs the study file."""
    plan, overrides = registration.plan, typed_overrides(folder, registration)
    if plan.kind == "sweep":
        return as_registered(prepare_again(plan, overrides, study), plan)
    return as_registered(prepare(load_study(study), overrides, plan.kind), plan)


def _replay_faults(
    folder: Folder, registration: Registration, records: Sequence[SessionRecord], study: str
) -> tuple[list[str], list[str]]:
    """Those in the user's own files, and those that another version of GoalGraph could also explain."""
    plan = registration.plan
    try:
        prepared = prepare_as_registered(folder, registration, study)
    except BadInputError as error:
        fault = [f"the study no longer loads: {error}"]
        return (fault, []) if registration.version == __version__ else ([], fault)
    if changes := [f"{change} differs from the registration" for change in plan_changes(plan, prepared.plan)]:
        is_own = registration.version == __version__ or any(change.startswith("the ") for change in changes)
        return (changes, []) if is_own else ([], changes)
    prepared = replace(prepared, plan=plan)
    failures = chain(replay_failures(prepared, folder, records), rescoring_failures(prepared, folder, records))
    return [], list(map(_in_brief, failures))


def _in_brief(failure: Ending) -> str:
    return f"{failure.reason.splitlines()[0]} {failure.summary}".strip()
