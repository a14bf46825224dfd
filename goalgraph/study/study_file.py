"""Finds a study file and runs it."""

import inspect
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from goalgraph.errors import BadInputError, hint
from goalgraph.study.definition import Study
from goalgraph.study.shipped import search_path


@dataclass(frozen=True)
class StudyFile:
    name: str
    docstring: str
    study: Study


def study_name(name_or_path: str) -> str:
    return Path(name_or_path).name.removesuffix(".py")


def load_study(name_or_path: str) -> StudyFile:
    path = _find(name_or_path)
    module = _execute(path)
    study = getattr(module, "study", None)
    if not isinstance(study, Study):
        raise BadInputError(f"{path} defines no study. It needs a line like: study = Study(arms=...)")
    docstring = inspect.cleandoc(module.__doc__ or "").strip()
    if not docstring:
        raise BadInputError(
            f"{path} has no docstring, and the docstring is the pre-registration. Open the file with one "
            "that gives the question, the hypotheses, the outcomes and the sample size."
        )
    return StudyFile(study_name(str(path)), docstring, study)


def _find(name_or_path: str) -> Path:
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
    names = {path.stem for folder in folders for path in folder.glob("*.py")}
    raise BadInputError(f"There is no study '{name_or_path}' here or in studies/. {hint(name, names)}")


def _execute(path: Path) -> ModuleType:
    module = ModuleType("goalgraph_study")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    # Last, so that the file can import its neighbours without their hiding a library.
    if str(path.resolve().parent) not in sys.path:
        sys.path.append(str(path.resolve().parent))
    try:
        # Compiled afresh: cached bytecode could be of an earlier plan.
        exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise BadInputError(_explain(error, path)) from None
    return module


def _explain(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path.resolve())]
    if isinstance(error, SyntaxError) and not lines:
        advice = " Save the file as UTF-8." if "codec" in error.msg or "null bytes" in error.msg else ""
        return f"{path}, line {error.lineno or 1}: {error.msg}.{advice}"
    place = f"{path}, line {lines[-1]}" if lines else str(path)
    kind = "" if isinstance(error, BadInputError | ValueError) else f"{type(error).__name__}: "
    return f"{place}: {kind}{error}"
