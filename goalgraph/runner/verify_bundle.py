"""Checks a bundle by reading it. Its code is run only for a replay that was asked for."""

import json
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from goalgraph._util.hashes import content_sha256, digest, file_sha256, lines_sha256
from goalgraph._util.paths import BY_CONTENT, path_sha256
from goalgraph._util.process import neighbours_afresh, process_restored
from goalgraph._util.zips import is_safe_name
from goalgraph.errors import BadInputError
from goalgraph.items import Items, read_items
from goalgraph.plan.plan import Plan, is_code
from goalgraph.results.preregistration import conflict_with_page, posted_page
from goalgraph.results.report import write_report
from goalgraph.runner.findings import Finding
from goalgraph.runner.verify import changed_code, check_records, needs_a_file, replay
from goalgraph.runtime.journal import read_bytes
from goalgraph.store.bundles import Bundle, reporting_code_sha256
from goalgraph.store.folder import LAB
from goalgraph.store.records import SessionRecord, inputs_of, marks_of
from goalgraph.store.registration import Registration
from goalgraph.store.seals import Seals
from goalgraph_analysis.report.wording import counted

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_READ = (".html", ".md", ".tex", ".svg", ".txt")  # by people


def check_bundle(bundle: Bundle, roots: Sequence["Certificate"] = (), *, replays: bool = False) -> Iterator[Finding]:
    """
    Args:
        bundle: As it was opened.
        roots: The reviewer's certificates, for its timestamps.
        replays: Whether to run its code too.

    Returns:
        Each check, naming files as the zip does.
    """
    faults = [*bundle.faults(), *bundle.changed_places()]
    yield Finding("manifest", f"its {counted(len(bundle.manifest.files), 'file')} have the hashes listed", faults)

    def within(text: str) -> str:
        return text.replace(f"{bundle.root}/", "").replace(f"{bundle.root}\\", "")

    for each in check_records(bundle.folder, roots, partial(_rest, bundle, replays, is_whole=not faults)):
        yield replace(each, summary=within(each.summary), faults=list(map(within, each.faults)))


def _rest(
    bundle: Bundle, replays: bool, history: Sequence[Registration], records: Sequence[SessionRecord], *, is_whole: bool
) -> Iterator[Finding]:
    folder = bundle.folder
    seal, report = Seals(folder, marks_of(records)).audit().digest, folder.report.with_suffix(".md")
    faults = [f"{report.name} was made from other data"] * (seal.encode() not in read_bytes(report))
    faults += ["the manifest is of another plan"] * (bundle.manifest.fingerprint != history[-1].fingerprint)
    yield Finding("seal", f"{seal}, of the plan and all the data. Compare it with the one that was published", faults)
    yield from [_reports(bundle, records)] if is_whole else ()
    if posted_page(own := replace(folder, bundle=None)).is_file():
        conflict = conflict_with_page(own, history[0].fingerprint)
        yield Finding("your page", f"it began as the plan in {posted_page(own)}", [conflict] if conflict else [])
    changed = [f"{name} is not what was registered" for name in _changed_in_lab(bundle, history[-1], records)]
    yield Finding("code and inputs", "they have the hashes that were registered; only --replay checks conf/", changed)
    if not replays:
        yield Finding("replay", "not asked for, so none of the bundle's code was run. To run it, add --replay")
    elif changed or not is_whole:
        yield Finding("replay", "NOT DONE: the bundle was changed, so none of its code was run", was_made=False)
    else:
        yield _replay(bundle, history, records)


def _reports(bundle: Bundle, records: Sequence[SessionRecord]) -> Finding:
    """The figures in `results.json` are compared apart, since their last digits may differ between machines."""
    if bundle.manifest.reported_by != reporting_code_sha256():
        why = "other code of GoalGraph's made them. To read ones that follow from the data, run goalgraph report on it"
        return Finding("reports", f"not compared, since {why}")
    folder, place = bundle.folder, f"{bundle.folder.path.relative_to(bundle.root).as_posix()}/"
    held = {
        name: lines_sha256(bundle.root / name)
        for name in bundle.names
        if name.startswith(place) and name.endswith(_READ)
    }
    folder.derived.unlink(missing_ok=True)  # so that nothing is taken as made already
    write_report(folder, records)
    made = {place + name: sha256 for name, sha256 in json.loads(folder.derived.read_bytes()).items()}
    faults = [f"{name} does not follow from the data" for name, sha256 in held.items() if made.get(name) != sha256]
    return Finding("reports", "made anew, they and the transcripts and SVG plots are the same", faults)


def _changed_in_lab(bundle: Bundle, registration: Registration, records: Sequence[SessionRecord]) -> Iterator[str]:
    manifest, plan, lab = bundle.manifest, registration.plan, bundle.root / LAB
    home = posixpath.dirname(manifest.study_file or "")
    if manifest.study_file and (lab / manifest.study_file).is_file():
        changed = changed_code(bundle.folder, registration, lab / manifest.study_file)
        yield from (posixpath.join(LAB, home, name) for name in changed)
    elif needs_a_file(registration):
        yield "the study file, which is missing,"
    for name, sha256 in plan.files.items():
        is_elsewhere = not manifest.study_file and name.startswith(BY_CONTENT)  # and so left out
        # Python that the study file does not import is an input; or else an installed subject, which is not here.
        is_input = bool(registration.source_sha256) and name not in registration.source_sha256
        is_input &= posixpath.normpath(f"{LAB}/{home}/{name}") in bundle.names
        if is_input or not (is_code(name) or is_elsewhere):
            yield from _differing(bundle, posixpath.join(home, name), sha256, file_sha256)
    for name, sha256 in inputs_of(records, registration.opened).items():
        yield from _differing(bundle, name if name.startswith("./") else f"{home}/{name}", sha256, content_sha256)
    for name in manifest.by_bytes:
        if not is_safe_name(name) or not (lab / name).exists() or path_sha256(lab / name) != plan.contents.get(name):
            yield f"{LAB}/{name}"
    if manifest.data_set and not _gives_the_items(lab / manifest.data_set, plan):
        yield f"{LAB}/{manifest.data_set}"


def _differing(bundle: Bundle, name: str, sha256: str, hash_of: Callable[[Path], str]) -> list[str]:
    """A file from outside the author's lab is in a folder that is named by a hash."""
    name = posixpath.normpath(f"{LAB}/{name}")
    if name in bundle.manifest.files and name in bundle.names:
        return [name] * (hash_of(bundle.root / name) != sha256)
    ending = f"/{posixpath.basename(name)}"
    copies = [each for each in bundle.names if each.startswith(f"{LAB}/") and each.endswith(ending)]
    if any(hash_of(bundle.root / each) == sha256 for each in copies):
        return []
    return [next((each for each in copies if each.startswith(f"{LAB}/{BY_CONTENT}")), name)]


def _gives_the_items(path: Path, plan: Plan) -> bool:
    source = plan.item_source or {}
    try:
        items = Items(path, id=source.get("id"), cluster=source.get("cluster"), sample=source.get("sample"))
        found = read_items(items, path.parent, plan.seed)
    except BadInputError:
        return False
    return (digest(found.values), found.source) == (plan.items_sha256, plan.item_source)


def _replay(bundle: Bundle, history: Sequence[Registration], records: Sequence[SessionRecord]) -> Finding:
    (lab := bundle.root / LAB).mkdir(exist_ok=True)
    path = lab / bundle.manifest.study_file if bundle.manifest.study_file else None
    with chdir(lab), process_restored(), neighbours_afresh(path) if path else nullcontext():
        return replay(bundle.folder, history, records, str(path or bundle.manifest.study))
