"""The hashes that bind a plan to the user's files: the subject's code, and its inputs."""

import inspect
from functools import partial
from pathlib import Path
from typing import Any

from goalgraph.code_hashes import code_hashes, file_sha256
from goalgraph.errors import BadInputError
from goalgraph.study.study_file import StudyFile


def subject_hashes(file: StudyFile) -> dict[str, str]:
    """With the default subject, a study file's whole effect is in the plan already."""
    if file.study.subject is None or file.path is None:
        return {}
    try:
        return code_hashes([_own_subject_file(file) or file.path, file.path])
    except (OSError, SyntaxError) as error:
        raise BadInputError(f"Cannot hash the subject's code: {error}") from None


def input_hashes(file: StudyFile) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for given in file.study.inputs:
        path = (file.path.parent if file.path else Path()) / Path(given).expanduser()
        files = sorted(each for each in (path.rglob("*") if path.is_dir() else [path]) if each.is_file())
        files = [each for each in files if not any(part.startswith(".") for part in each.relative_to(path).parts)]
        if not files:
            raise BadInputError(f"Study: the input {given} is missing or empty. It is looked for at {path}.")
        hashes |= {(Path(given) / each.relative_to(path)).as_posix(): file_sha256(each) for each in files}
    return hashes


def function_of(subject: Any) -> Any:
    """The function or class behind a partial or a callable object."""
    if isinstance(subject, partial):
        return function_of(subject.func)
    return inspect.unwrap(subject) if hasattr(subject, "__qualname__") else type(subject)


def _own_subject_file(file: StudyFile) -> Path | None:
    """None for GoalGraph's subjects, whose code is noted beside the plan so that an upgrade does not change it."""
    if file.study.subject is None or file.path is None:
        return None
    try:
        home = Path(inspect.getfile(function_of(file.study.subject))).resolve()
    except TypeError:
        return file.path
    if home.is_relative_to(Path(__file__).resolve().parents[1]) and home != file.path:
        return None
    return home if home.is_file() else file.path
