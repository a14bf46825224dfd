"""Writes a registration, with all that it was made from, as one zip for a reviewer."""

import hashlib
import json
import platform
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from uuid import uuid4

from goalgraph._util.hashes import file_sha256
from goalgraph._util.paths import files_under
from goalgraph._util.zips import write_zip
from goalgraph.errors import BadInputError
from goalgraph.models.settings import VARIABLE
from goalgraph.results.preregistration import posted_page
from goalgraph.results.report import write_report
from goalgraph.runner.lab_files import Lab, gather_lab
from goalgraph.runner.leaks import Leak, find_leaks
from goalgraph.runner.stamps import posted_token, token_path
from goalgraph.store.bundles import (
    BUNDLE_FORMAT,
    MANIFEST,
    PLACES,
    README,
    STORE,
    VERSIONS,
    Manifest,
    places_in,
    reporting_code_sha256,
)
from goalgraph.store.folder import LAB, OTHERS, Folder, folders_of, locked
from goalgraph.store.prior import prior_of
from goalgraph.store.records import read_records
from goalgraph.store.registration import Registration, read_history, registrations_of
from goalgraph.store.seals import read_log
from goalgraph.version import __version__
from goalgraph_analysis.report.wording import printable

Members = dict[str, Path | bytes]
_MAX_LEAKS = 20  # that are named
_README = f"""This is a pre-registered study, bundled by GoalGraph {__version__}. With GoalGraph installed:

  goalgraph verify FILE.zip            checks its hashes and recomputes its figures, running none of its code
  goalgraph verify FILE.zip --replay   also runs its code, as you, to play and score each session again from its journal
                                       (one that served an outside agent or ran a command is only scored again)
  goalgraph report FILE.zip            makes its report anew
  goalgraph serve FILE.zip             shows its sessions in a browser

{LAB + "/":16}the study's code and inputs, and any page and timestamp that were posted
{STORE + "/studies/":16}the plan, items, journals, labels, seals and reports
{f"{STORE}/{OTHERS}/":16}the plans and results of the study's other registrations and pilots, if any
{VERSIONS:16}what was installed when the bundle was made
{MANIFEST:16}the SHA-256 of every other file
"""


@dataclass(frozen=True)
class Written:
    names: list[str]
    left_out: list[str]


def write_bundle(
    folder: Folder, study: str, output: Path, not_keys: Collection[str] = (), *, keeps_paths: bool = False
) -> Written:
    """Every file goes in as it is, so that each seal and hash still holds. The reports are made anew first.

    Args:
        folder: The registration's.
        study: The name or path of its study file.
        output: The zip to write.
        not_keys: The codes of texts that look like keys, and are none.
        keeps_paths: Whether it may name a home, or a folder of this machine.

    Returns:
        What it holds.

    Raises:
        BadInputError: It would hold a key or a path, or pass a limit, or the study's files have changed.
    """
    with locked(folder):
        history = read_history(folder)
        records = read_records(folder, history[-1].plan)
        lab = gather_lab(folder, history[-1], records, study)
        if output.resolve() in {each.resolve() for each in lab.files.values()}:
            raise BadInputError(f"{output} is an input of the study. Choose another output.")
        write_report(folder, records, with_pdfs=True)
        members: Members = {f"{LAB}/{name}": path for name, path in lab.files.items()}
        members |= _posted(folder, history) | _stored(folder, history) | _others(folder)
        folders = {folder.store, *(each.absolute().parent for each in lab.files.values())}
        leaks = find_leaks(members, _key_variables(folder, history), folders)
        _refuse_keys([each for each in leaks if each.code and each.code not in not_keys])
        _refuse_paths([each for each in leaks if not each.code and not keeps_paths])
        members |= {README: _README.encode(), VERSIONS: _versions().encode(), PLACES: _places(folder, members)}
        members[MANIFEST] = _manifest(folder, history[-1], lab, members)
        draft = output.with_name(f".{uuid4().hex}.draft")
        try:
            write_zip(draft, members)
            draft.replace(output)
        finally:
            draft.unlink(missing_ok=True)
    return Written(sorted(members), lab.left_out)


def _place_of(folder: Folder) -> str:
    return f"{STORE}/studies/{folder.study}/{folder.name}/"


def _posted(folder: Folder, history: Sequence[Registration]) -> Members:
    paths = [posted_page(folder), *(posted_token(folder, amendment) for amendment in range(len(history)))]
    return {f"{LAB}/{path.as_posix()}": path for path in paths if path.is_file()}


def _stored(folder: Folder, history: Sequence[Registration]) -> Members:
    paths = [
        *(each for each in folder.path.glob("[!.]*.json*") if each.suffix in (".json", ".jsonl")),
        *map(folder.journal, folder.session_ids()),
        *(folder.blocks / name for name in folder.block_names()),
        *files_under(folder.files),
        *(folder.path / name for name in json.loads(folder.derived.read_bytes())),
    ]
    members: Members = {each.relative_to(folder.path).as_posix(): each for each in paths if each != folder.paths}
    for amendment in range(len(history)):
        if token := token_path(folder, amendment):
            members[folder.timestamp(amendment).name] = token
    unseen = [each for each in history if not each.has_seen_data][-1]
    if unseen.prior is None:
        members[folder.prior.name] = prior_of(folder, unseen.plan, unseen.frozen_at).model_dump_json(indent=2).encode()
    return {_place_of(folder) + name: content for name, content in members.items()}


def _others(folder: Folder) -> Members:
    """All that the report says of them comes from these."""
    return {
        f"{STORE}/{OTHERS}/studies/{other.study}/{other.name}/{path.name}": path
        for other in registrations_of(folder.store, folder.study)
        for path in (other.registration, *other.path.glob("amendment-*.json"), other.runs, other.results)
        if other != folder and path.is_file()
    }


def _key_variables(folder: Folder, history: Sequence[Registration]) -> set[str]:
    settings = [each.overrides for each in history]
    settings += [own for run in read_log(folder.runs) for own in run["connections"].values()]
    settings += [each.plan.settings_of(owner) for each in history for owner in (*each.plan.arms, *each.plan.stages)]
    given = [(name, str(value)) for own in settings for name, value in own.items() if value]
    in_headers = (each for name, value in given if ".extra_headers" in name for each in VARIABLE.findall(value))
    return {*in_headers, *(value for name, value in given if name.endswith(".api_key_env"))}


def _refuse_keys(keys: Sequence[Leak]) -> None:
    if keys:
        raise BadInputError(
            f"No bundle was written, since it would hold a key:\n{_listed(keys)}"
            "Take it out of your own files, with goalgraph amend if the plan has their hash. A journal cannot be "
            "edited, so revoke a key that is in one. For a revoked key, or text that is none, add --not-a-key CODE."
        )


def _refuse_paths(paths: Sequence[Leak]) -> None:
    if paths:
        raise BadInputError(
            f"No bundle was written, since it would name a home, or a folder of this machine:\n{_listed(paths)}"
            "In your own files, give paths from the study's folder, with goalgraph amend if the plan has their hash. "
            "A plan or a journal cannot be edited: if a reviewer may see these paths, add --keep-paths."
        )


def _listed(leaks: Sequence[Leak]) -> str:
    lines = [
        printable(f"  {each.file}, line {each.line}: {each.what}") + f" (code {each.code})" * bool(each.code) + "\n"
        for each in leaks[:_MAX_LEAKS]
    ]
    return "".join(lines) + f"  and {len(leaks) - _MAX_LEAKS:,} more\n" * (len(leaks) > _MAX_LEAKS)


@cache
def _versions() -> str:
    """Names and versions alone: where each came from may be a path, or an address with a password."""
    found = (each.metadata for each in metadata.distributions())
    versions = {each["Name"].lower(): each["Version"] for each in reversed(list(found)) if each["Name"]}
    lines = [f"{name}=={version}\n" for name, version in sorted((versions | {"goalgraph": __version__}).items())]
    return f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}\n{''.join(lines)}"


def _places(folder: Folder, members: Mapping[str, Path | bytes]) -> bytes:
    plans = tuple(_place_of(folder) + name for name in (folder.registration.name, "amendment-"))
    places = {
        name: places_in(name, content.read_bytes())
        for name, content in sorted(members.items())
        if isinstance(content, Path) and name.startswith(_place_of(folder))
        if name.endswith(".jsonl") or (name.startswith(plans) and name.endswith(".json"))
    }
    return json.dumps(places, indent=0).encode()


def _manifest(folder: Folder, registration: Registration, lab: Lab, members: Mapping[str, Path | bytes]) -> bytes:
    # The report names a damaged registration, which a bundle leaves out.
    has_all = len(registrations_of(folder.store, folder.study)) == len(folders_of(folder.store, folder.study))
    manifest = Manifest(
        format=BUNDLE_FORMAT,
        version=__version__,
        study=folder.study,
        name=folder.name,
        fingerprint=registration.fingerprint,
        reported_by=reporting_code_sha256() if has_all else None,
        study_file=lab.study_file,
        data_set=lab.data_set,
        by_bytes=lab.by_bytes,
        files={
            name: hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else file_sha256(content)
            for name, content in sorted(members.items())
        },
    )
    return (manifest.model_dump_json(indent=2) + "\n").encode()
