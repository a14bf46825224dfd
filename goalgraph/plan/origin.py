"""Where a study that is given to `goalgraph.run` comes from, which decides its name and how its code is frozen."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from goalgraph._util.definitions import is_users_file
from goalgraph._util.process import neighbours_afresh
from goalgraph._util.scripts import assigns_study, is_first_run, lines_that_run
from goalgraph._util.used_code import used_code
from goalgraph.errors import BadInputError
from goalgraph.plan.prepare import function_of
from goalgraph.study import Study, StudyFile, find_study, load_study, prose_of


@dataclass(frozen=True)
class Caller:
    """The module that calls `goalgraph.run`, by its variables, and the line of the call."""

    variables: Mapping[str, Any]
    line: int


@contextmanager
def opened_study(study: str | Study, caller: Caller) -> Iterator[StudyFile]:
    """It is to be played before this ends."""
    if not isinstance(study, Study):
        with neighbours_afresh(find_study(study).resolve()):
            yield load_study(study)
        return
    home = _home_of(study, caller)
    path = _file_of(home) if home else None
    if path is None or lines_that_run(_parsed(path)):
        yield _in_program(study, home, caller)
        return
    # It was imported from a study file, and has the plan that the command would give it.
    in_use = used_code(study.subject, path)
    with neighbours_afresh(path):
        file = load_study(str(path))
        if used_code(file.study.subject, path) != in_use:
            raise BadInputError(
                f"The subject is no longer what {path} defines: the file has been edited, or a value changed since it "
                f"was imported. To run the file as it is now, pass its path."
            )
        yield replace(file, study=study)


def _home_of(study: Study, caller: Caller) -> Mapping[str, Any] | None:
    """The variables of the module whose file would give this study to a command, if there is one."""
    for variables in (caller.variables, *(getattr(each, "__dict__", {}) for each in list(sys.modules.values()))):
        if variables.get("study") is study and (path := _file_of(variables)) and assigns_study(_parsed(path)):
            return variables
    path = _script_of(caller)
    return caller.variables if path and is_first_run(_parsed(path), caller.line) else None


def _in_program(study: Study, home: Mapping[str, Any] | None, caller: Caller) -> StudyFile:
    path = _file_of(home) if home else None
    script = path or _script_of(caller)
    prose = prose_of(study, ast.get_docstring(_parsed(script)) if script else None)
    if not prose:
        raise BadInputError(
            'A study needs its pre-registration. Pass Study(plan="...") with the question, the hypotheses, the '
            "outcomes and the sample size."
        )
    subject = function_of(study.subject).__name__ if study.subject else ""
    name = script.stem if script else subject if re.fullmatch(r"\w+", subject) else "study"
    return StudyFile(name, prose, study, path, is_in_program=True)


def _script_of(caller: Caller) -> Path | None:
    return _file_of(caller.variables) if caller.variables.get("__name__") == "__main__" else None


def _file_of(variables: Mapping[str, Any]) -> Path | None:
    path = Path(variables.get("__file__") or "")
    return path.resolve() if path.suffix == ".py" and path.is_file() and is_users_file(str(path)) else None


def _parsed(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise BadInputError(f"{path} has been edited since it was imported, and no longer parses: {error}") from None
