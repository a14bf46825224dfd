"""A bundle's layout and manifest, and opening one. All that it holds is a stranger's, and is only ever read as data."""

import json
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import goalgraph_analysis
from goalgraph._util.files import newer_format
from goalgraph._util.hashes import PACKAGE, digest, file_sha256, lines_sha256
from goalgraph._util.zips import is_safe_name, unpack
from goalgraph.errors import BadInputError, RunError
from goalgraph.plan.checks import MAX_SESSIONS
from goalgraph.store.folder import LAB, OTHERS, Folder
from goalgraph.store.registration import read_history
from goalgraph.store.seals import read_log

BUNDLE_FORMAT = 1
MANIFEST, PLACES, VERSIONS, README = "bundle.json", "places.json", "versions.txt", "README.txt"
STORE = "store"
_REPORTING = (".py", ".jinja", ".html", ".css")
_MAX_PLACES = 3  # that are named in one file
_MARK = 8  # characters for each place


class Manifest(BaseModel):
    """
    Attributes:
        reported_by: The hash of the code that made its reports, if that can make the same from the bundle alone.
        study_file: Its name in the lab. A notebook has none, nor has a sweep of the built-in agent.
        data_set: The name in the lab of the file that the items were read from.
        by_bytes: The names in the lab of files that settings name, where the plan's hash is of their very bytes.
        files: The SHA-256 of every other file in the zip.
    """

    format: int
    version: str
    study: str
    name: str
    fingerprint: str
    reported_by: str | None = None
    study_file: str | None
    data_set: str | None
    by_bytes: list[str]
    files: dict[str, str]


@dataclass(frozen=True)
class Bundle:
    """It is unpacked in `root`, which lasts as long as its `folder` is in use."""

    root: Path
    manifest: Manifest
    folder: Folder
    names: list[str]

    def faults(self) -> list[str]:
        """Where it is not what its manifest says."""
        listed, found = self.manifest.files, set(self.names) - {MANIFEST}
        edited = [name for name in sorted(found & listed.keys()) if file_sha256(self.root / name) != listed[name]]
        return [
            *(f"{name} was edited" for name in edited),
            *(f"{name} was removed" for name in sorted(listed.keys() - found)),
            *(f"{name} was added" for name in sorted(found - listed.keys())),
        ]

    def changed_places(self) -> Iterator[str]:
        """The lines and fields that differ from when it was made. This finds a change; the hashes prove it."""
        with suppress(OSError, AttributeError, TypeError, ValueError, RecursionError):
            recorded = json.loads((self.root / PLACES).read_bytes())
            for name in sorted(recorded.keys() & set(self.names)):
                then, now = _by_place(recorded[name]), _by_place(places_in(name, (self.root / name).read_bytes()))
                changed = [place for place in now | then if then.get(place) != now.get(place)]
                rest = [f"{len(changed) - _MAX_PLACES:,} more"] * (len(changed) > _MAX_PLACES)
                if changed and now:
                    yield f"{name} differs at {', '.join(changed[:_MAX_PLACES] + rest)}"


@cache
def reporting_code_sha256() -> str:
    """Of both of our packages, with their templates."""
    roots = (PACKAGE, Path(goalgraph_analysis.__file__).parent)
    files = ((root, path) for root in roots for path in root.rglob("[!.]*.*") if path.suffix in _REPORTING)
    named = ((f"{root.name}/{path.relative_to(root).as_posix()}", path) for root, path in files)
    return digest({name: lines_sha256(path) for name, path in named if not name.startswith("goalgraph/shipped/")})


def is_bundle(study: str) -> bool:
    return study.lower().endswith(".zip")


def places_in(name: str, data: bytes) -> str | dict[str, str]:
    """A short checksum of each line of a log, or of each field of a plan."""
    if name.endswith(".jsonl"):
        return "".join(f"{zlib.crc32(line):0{_MARK}x}" for line in data.splitlines())
    with suppress(ValueError):
        return {place: digest(value)[:_MARK] for place, value in _fields("", json.loads(data))}
    return {}


def _fields(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _fields(f"{place}.{key}" if place else key, each)
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        for index, each in enumerate(value):
            yield from _fields(f"{place}[{index}]", each)
    else:
        yield place, value


def _by_place(places: str | dict[str, str]) -> dict[str, str]:
    if isinstance(places, dict):
        return places
    return {f"line {at // _MARK + 1}": places[at : at + _MARK] for at in range(0, len(places), _MARK)}


def open_bundle(path: Path) -> Bundle:
    """Unpack it into a temporary folder.

    Args:
        path: The zip.

    Returns:
        The bundle, whose hashes have yet to be checked.

    Raises:
        BadInputError: It is malformed, over a limit, or no bundle.
        RunError: It is in a newer format.
    """
    if not path.is_file():
        raise BadInputError(f"There is no bundle at {path}.")
    root = Path(tempfile.mkdtemp(prefix="goalgraph-bundle-")).resolve()
    try:
        names = unpack(path, root)
        manifest = _read_manifest(path, root)
        folder = Folder(root / STORE, manifest.study, manifest.name, bundle=path)
        if fault := next(_out_of_bounds(manifest, folder, names), None):
            raise BadInputError(f"{path} is refused: {fault}.")
    except BaseException:
        shutil.rmtree(root, ignore_errors=True)
        raise
    weakref.finalize(folder, shutil.rmtree, root, ignore_errors=True)
    return Bundle(root, manifest, folder, names)


def folder_in(path: Path) -> Folder:
    """A bundle's registration, to read. Its own reports are dropped, since anyone may have written them."""
    bundle = open_bundle(path)
    if faults := bundle.faults():
        raise RunError(f"In {path}, {faults[0]}. For more, run: goalgraph verify {path}")
    folder = bundle.folder
    for each in folder.path.iterdir():
        if each.is_dir() and each not in (folder.sessions, folder.blocks, folder.files):
            shutil.rmtree(each)
        elif each.is_file() and (each.suffix not in (".json", ".jsonl") or each in (folder.derived, folder.results)):
            each.unlink()
    return folder


def _read_manifest(path: Path, root: Path) -> Manifest:
    try:
        fields = json.loads((root / MANIFEST).read_bytes())
        if fields["format"] > BUNDLE_FORMAT:
            raise newer_format(path, f"{fields['version']!r:.40}")
        return Manifest(**fields)
    except (OSError, KeyError, TypeError, ValueError, RecursionError):
        raise BadInputError(f"{path} is no bundle: it has no {MANIFEST} that goalgraph bundle wrote.") from None


def _out_of_bounds(manifest: Manifest, folder: Folder, names: list[str]) -> Iterator[str]:
    """What would have a reader look outside the bundle, load what is no study, or never end."""
    place = f"{manifest.study}/{manifest.name}"
    own = (f"{LAB}/", f"{STORE}/studies/{place}/", f"{STORE}/{OTHERS}/studies/{manifest.study}/")
    for name in (place, *filter(None, [manifest.study_file, manifest.data_set])):
        if not is_safe_name(name) or place.count("/") != 1:
            yield f"its manifest names {name!r:.200}, which is not a plain name within it"
    for name in names:
        if name not in (MANIFEST, PLACES, VERSIONS, README) and not name.startswith(own):
            yield f"{name!r:.200} has no place in a bundle"
    if not folder.registration.is_file():
        yield f"it lacks {STORE}/studies/{place}/{folder.registration.name}"
    try:
        yield from _too_far_or_too_many(folder)
    except (AttributeError, OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        yield f"its plan, seals or notes are malformed ({type(error).__name__})"


def _too_far_or_too_many(folder: Folder) -> Iterator[str]:
    derived = json.loads(folder.derived.read_bytes()) if folder.derived.exists() else {}
    hashed = [*derived, *(name for entry in read_log(folder.seals) for name in entry["files"])]
    yield from (f"it has a hash of {name!r:.200}, which is outside it" for name in hashed if not is_safe_name(name))
    with suppress(RunError):  # whatever reads the plan will say so
        for plan in (each.plan for each in read_history(folder)):
            sizes = [len(plan.arms) * max(plan.replicates, 1) * max(plan.item_count or 1, 1)]
            if sum(map(abs, [*sizes, *(stage.sessions for stage in plan.stages.values())])) > MAX_SESSIONS:
                yield f"its plan has more than {MAX_SESSIONS:,} sessions"
            if not plan.arms:
                yield "its plan has no arm"
