"""Checks a registration's files against their hashes, its figures against its rows, and its rows by replay."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from goalgraph.code_hashes import file_sha256
from goalgraph.errors import BadInputError, RunError
from goalgraph.study.experiment import prepare, without_later_settings
from goalgraph.study.output.reporting import build_report
from goalgraph.study.plan import plan_changes
from goalgraph.study.playing.attempt import SubjectError, replay_failures
from goalgraph.study.storage.posted import conflict_with_page, posted_page
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.registration import Registration, package_hashes, read_history
from goalgraph.study.storage.seals import has_unsealed_run, tampering_with
from goalgraph.study.storage.store import Folder
from goalgraph.study.study_file import find_study, load_study
from goalgraph.version import __version__
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.wording import counted

_FIGURES = ("fingerprint", "status", "arms", "hypotheses", "tripwires", "means")


@dataclass(frozen=True)
class Finding:
    """One check. `summary` says what was done, or why it could not be."""

    name: str
    summary: str
    faults: list[str]


def verify(folder: Folder, study: str) -> Iterator[Finding]:
    try:
        yield _hashes(folder)
        history = read_history(folder)
        if posted_page(folder).is_file():
            conflict = conflict_with_page(folder, history[0].fingerprint)
            yield Finding("registration", f"this is the plan in {posted_page(folder)}", [conflict] if conflict else [])
        yield _figures(folder)
        yield _replay(folder, history, study)
    except RunError as error:
        yield Finding("reading", "stopped", [str(error)])
    except (KeyError, TypeError, ValueError) as error:
        yield Finding("reading", "stopped", [f"a file of the store is malformed ({error!r})"])


def _hashes(folder: Folder) -> Finding:
    faults = tampering_with(folder) if folder.seals.exists() else [f"{folder.seals.name} was removed"]
    if folder.seals.exists() and has_unsealed_run(folder):
        faults.append("the last run has not ended, or was killed; running it again seals what it wrote")
    derived = json.loads(folder.derived.read_bytes()) if folder.derived.exists() else {}
    if not derived and folder.report.exists():
        faults.append(f"{folder.derived.name} was removed")
    for name, sha256 in derived.items():
        path = folder.path / name
        if not path.is_file() or file_sha256(path) != sha256:
            faults.append(f"{name} was {'edited' if path.is_file() else 'removed'}")
    return Finding("hashes", "the plan, the journals and the reports are as they were written", faults)


def _figures(folder: Folder) -> Finding:
    if not folder.results.exists():
        return Finding("figures", "there is no report yet", [])
    stored = json.loads(folder.results.read_bytes())
    fresh = json.loads(json.dumps(report_as_json(build_report(folder))))
    faults = [fault for name in _FIGURES for fault in _differences(name, stored.get(name), fresh[name])]
    return Finding("figures", "each was recomputed from the rows", faults)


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


def _replay(folder: Folder, history: Sequence[Registration], study: str) -> Finding:
    registration = history[-1]
    records = read_records(folder, registration.plan)
    try:
        find_study(study)
    except BadInputError as error:
        return Finding("replay", f"NOT DONE: it needs the study file. {error}", [])
    own_faults, faults = _replay_faults(folder, registration, records, study)
    if faults and not own_faults and history[0].package_sha256 != package_hashes():
        needed = f"GoalGraph {history[0].version} with the code hash {history[0].package_sha256['code'][:12]}"
        return Finding("replay", f"NOT DONE: it needs {needed}. With this one, {faults[0]}", [])
    played = counted(sum(record.started for record in records), "session")
    return Finding("replay", f"{played} played again from the journal, with no model", own_faults + faults)


def _replay_faults(
    folder: Folder, registration: Registration, records: Sequence[SessionRecord], study: str
) -> tuple[list[str], list[str]]:
    """Those in the user's own files, and those that another version of GoalGraph could also explain."""
    plan = registration.plan
    try:
        experiment = without_later_settings(prepare(load_study(study), registration.overrides, plan.kind), plan)
    except BadInputError as error:
        fault = [f"the study no longer loads: {error}"]
        return (fault, []) if registration.version == __version__ else ([], fault)
    if changes := [f"{change} differs from the registration" for change in plan_changes(plan, experiment.plan)]:
        is_own = registration.version == __version__ or any(change.startswith("the ") for change in changes)
        return (changes, []) if is_own else ([], changes)
    return [], [_in_brief(each) for each in replay_failures(replace(experiment, plan=plan), folder, records)]


def _in_brief(failure: RunError) -> str:
    lines = str(failure).splitlines()
    return f"{lines[0]} {lines[-1]}" if isinstance(failure, SubjectError) else lines[0]
