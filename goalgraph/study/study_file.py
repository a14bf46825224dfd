"""Finds a study file and runs it."""

import inspect
from dataclasses import dataclass, field
from pathlib import Path

from goalgraph.errors import BadInputError, hint
from goalgraph.shipped_files import search_path, shipped_folder
from goalgraph.study.definition import Study
from goalgraph.study.opened_files import OpenedFiles, listening
from goalgraph.user_files import run_file


@dataclass(frozen=True)
class StudyFile:
    """`opened` has the hash of each file that was read while this one ran."""

    name: str
    docstring: str
    study: Study
    path: Path | None = None
    opened: dict[str, str] = field(default_factory=dict)


def study_name(name_or_path: str) -> str:
    return Path(name_or_path).name.removesuffix(".py")


def load_study(name_or_path: str) -> StudyFile:
    path = find_study(name_or_path)
    opened = OpenedFiles(path.resolve(), {})
    with listening(opened.see):
        module = run_file(path, "goalgraph_study")
    study = getattr(module, "study", None)
    if not isinstance(study, Study):
        raise BadInputError(f"{path} defines no study. It needs a line like: study = Study(arms=...)")
    docstring = inspect.cleandoc(module.__doc__ or "").strip()
    if not docstring:
        raise BadInputError(
            f"{path} has no docstring, and the docstring is the pre-registration. Open the file with one "
            "that gives the question, the hypotheses, the outcomes and the sample size."
        )
    return StudyFile(study_name(str(path)), docstring, study, path.resolve(), opened.hashes)


def find_study(name_or_path: str) -> Path:
    given = Path(name_or_path).expanduser()
    folders = search_path("studies")
    if given.is_file():
        return given
    if given.name != name_or_path:
        raise BadInputError(f"There is no study file at {given}.")
    name = study_name(name_or_path)
    for folder in (Path(), *folders):
        if (folder / f"{name}.py").is_file():
            return folder / f"{name}.py"
    names = {path.stem for folder in folders for path in folder.glob("[!.]*.py")}
    raise BadInputError(f"There is no study '{name_or_path}' here or in studies/. {hint(name, names)}")


def lab_elsewhere(name_or_path: str) -> Path | None:
    """The lab folder that holds this study, if that is not the working folder, whose settings and store apply."""
    given = Path(name_or_path).expanduser()
    folder = given.resolve().parent
    is_there = given.is_file() or (folder / f"{given.name}.py").is_file()
    if not is_there or folder.name != "studies" or folder in (Path("studies").resolve(), shipped_folder("studies")):
        return None
    lab = folder.parent
    return lab if any((lab / name).is_dir() for name in ("conf", "registrations", "mlruns")) else None
