"""The files outside the store that a registration was made from, by the names that a bundle's lab gives them."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from goalgraph._util.files import own_or_shipped, shipped_folder
from goalgraph._util.hashes import code_hashes
from goalgraph._util.paths import files_under, here_or_bundled, in_working_folder, path_sha256, portable_name
from goalgraph.errors import BadInputError
from goalgraph.items import Items
from goalgraph.plan.changes import plan_changes
from goalgraph.plan.named_files import named_files
from goalgraph.plan.plan import DEFINITION
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.plan.sweep import is_of_agent
from goalgraph.runner.verify import changed_files, has_no_file, needs_a_file, prepare_as_registered
from goalgraph.runtime.opened_files import OpenedFiles, listening
from goalgraph.session import declaration_of
from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord, inputs_of
from goalgraph.store.registration import Registration
from goalgraph.study import StudyFile, find_study, load_study
from goalgraph.version import __version__

_WORKFLOW = ".grooph.json"


@dataclass
class Lab:
    """
    Attributes:
        home: The study file's folder, if there is such a file.
        by_bytes: The files that settings name, of which the plan has a hash of the very bytes.
        left_out: In words, what the plan has the hash of and the bundle lacks.
    """

    home: Path | None
    files: dict[str, Path] = field(default_factory=dict)
    study_file: str | None = None
    data_set: str | None = None
    by_bytes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def add(self, path: Path, name: str | None = None) -> str:
        """A file or a folder. Returns its name."""
        name = name or self._name(Path(os.path.normpath(path.absolute())))
        for each in files_under(path):
            self.files[posixpath.normpath(f"{name}/{each.relative_to(path).as_posix()}")] = each
        return posixpath.normpath(name)

    def add_opened(self, names: Iterable[str]) -> None:
        """By their names in `OpenedFiles`."""
        for name in names:
            self.add(self.home / name if self.home and not name.startswith("./") else own_or_shipped(name))

    def _name(self, path: Path) -> str:
        is_away = self.home is not None and not in_working_folder(self.home) and not in_working_folder(path)
        for studies in (shipped_folder("studies"), *([self.home] if self.home and is_away else [])):
            if path.is_relative_to(studies):
                return f"studies/{path.relative_to(studies).as_posix()}"
        return in_working_folder(path) or portable_name(path, path_sha256(path))


def gather_lab(folder: Folder, registration: Registration, records: Sequence[SessionRecord], study: str) -> Lab:
    """It runs the study file, to see what that reads.

    Args:
        folder: The registration's.
        registration: As last amended.
        records: Its sessions, which say what files they read.
        study: The name or path of its file.

    Returns:
        The files.

    Raises:
        BadInputError: The files here no longer give the registered plan.
    """
    path = _study_file(registration, study)
    if path and (changed := changed_files(folder, registration, records, path)):
        raise _no_longer(folder, [f"the file {name}" for name in changed])
    lab = Lab(path.parent if path else None)
    for each in (each for each in files_under(Path("conf")) if each.suffix == ".yaml"):
        lab.add(each)
    lab.add_opened(inputs_of(records, registration.opened))
    if path is None and not is_of_agent(registration.plan):
        _add_without_a_file(lab, folder, registration)
        return lab
    prepared = _prepare_and_add_what_is_read(lab, folder, registration, path, study)
    changes = plan_changes(registration.plan, prepared.plan)
    if changes and (registration.version == __version__ or any(each.startswith("the ") for each in changes)):
        raise _no_longer(folder, changes)
    _add_named(lab, prepared)
    if path:
        _add_study(lab, path, load_study(study))
    held = {posixpath.basename(name) for name in lab.files}
    installed = (name for name in registration.plan.files if posixpath.basename(name) not in held)
    lab.left_out += [
        f"{name}, which is installed and not beside the study" for name in installed if name.endswith(".py")
    ]
    return lab


def _study_file(registration: Registration, study: str) -> Path | None:
    if has_no_file(registration) or is_of_agent(registration.plan):
        return None
    try:
        return find_study(study).resolve()
    except BadInputError:
        if needs_a_file(registration):
            raise
        return None


def _add_without_a_file(lab: Lab, folder: Folder, registration: Registration) -> None:
    """Only the plan can say what a notebook's study read."""
    plan = registration.plan
    used = f"; the code that was used of it is in {folder.record.name}" * bool(registration.code)
    lab.left_out.append(f"the notebook or script that gave the study{used}")
    for name in (name for name in (*plan.files, *plan.contents) if not name.startswith(DEFINITION)):
        if own_or_shipped(name).exists():
            lab.add(own_or_shipped(name))
        else:
            lab.left_out.append(name)


def _prepare_and_add_what_is_read(
    lab: Lab, folder: Folder, registration: Registration, path: Path | None, study: str
) -> PreparedStudy:
    """Such as a task or a memory of the user's own, and a workflow's document wherever that is."""
    opened, workflows = OpenedFiles(path, {}, folder.store), set()

    def see(name: str, writes: bool) -> None:
        opened.see(name, writes)
        workflows.update([name] * name.endswith(_WORKFLOW))

    with listening(see):
        prepared = prepare_as_registered(folder, registration, study)
    lab.add_opened(opened.hashes)
    for name in workflows:
        lab.add(Path(name))
    return prepared


def _add_named(lab: Lab, prepared: PreparedStudy) -> None:
    declaration = declaration_of(prepared.subject)
    named = (named_files(settings, declaration).values() for settings in prepared.settings.values())
    for file in dict.fromkeys(file for own in named for files in own for file in files):
        if file.is_model:
            lab.left_out.append(f"the model {file.name}")
            continue
        name = lab.add(file.path, file.name)
        if prepared.plan.contents.get(name) == path_sha256(file.path):
            lab.by_bytes.append(name)


def _add_study(lab: Lab, path: Path, file: StudyFile) -> None:
    lab.study_file = lab.add(path)
    lab.add_opened([*code_hashes([path]), *file.opened])
    for given in file.study.inputs:
        lab.add(here_or_bundled(path.parent / Path(given).expanduser()))
    items = file.study.items
    if isinstance(items, Items) and isinstance(items.source, str | os.PathLike):
        lab.data_set = lab.add(here_or_bundled(path.parent / Path(items.source).expanduser()))


def _no_longer(folder: Folder, changes: Sequence[str]) -> BadInputError:
    listed = "".join(f"  {line}\n" for line in changes)
    return BadInputError(
        f"A bundle holds what was registered, and '{folder.study}' ({folder.name}) has changed since:\n{listed}"
        "Put that back as it was, or record the change with goalgraph amend."
    )
