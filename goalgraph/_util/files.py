"""Files: those that ship with GoalGraph, those that it stores, and a user's Python."""

import os
import shutil
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from uuid import uuid4

from goalgraph._util.hashes import PACKAGE
from goalgraph.errors import BadInputError, RunError


def shipped_folder(name: str) -> Path:
    in_wheel = PACKAGE / "shipped" / name
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / name


def search_path(name: str) -> list[Path]:
    """The working folder's own folder of this name, if it has one, then ours."""
    folders = dict.fromkeys([Path(name).resolve(), shipped_folder(name)])
    return [folder for folder in folders if folder.is_dir()]


def own_or_shipped(name: str) -> Path:
    """A user's file. One under `studies/` that the working folder lacks may be ours, as a shipped study's input is."""
    path = Path(name).expanduser()
    ours = shipped_folder("studies").parent / path
    return ours if path.parts[:1] == ("studies",) and not path.exists() and ours.exists() else path


def write_whole(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """A reader finds the old file or the new one, never a part; if `durable`, even after a power cut."""
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def newer_format(path: Path, version: object) -> RunError:
    return RunError(f"{path} was written by GoalGraph {version}, in a newer format. Upgrade to read it.")


def run_file(path: Path, module_name: str) -> ModuleType:
    module = ModuleType(module_name)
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


def files_in(folder: str) -> dict[str, Path]:
    """The public Python files in a folder of the working folder, by name."""
    return {
        path.stem: path.resolve() for path in sorted(Path(folder).glob("*.py")) if not path.stem.startswith(("_", "."))
    }


def class_in(path: Path, base: type) -> type:
    """The one public subclass of `base` that the file defines."""
    return _class_in(path, base, path.read_bytes())


@cache
def _class_in(path: Path, base: type, source: bytes) -> type:
    """Run once for each `source`, not once a session."""
    module = run_file(path, f"goalgraph_{base.__name__.lower()}_{path.stem}")
    defined = [
        value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == module.__name__
        if not name.startswith("_")
    ]
    if len(defined) != 1:
        raise BadInputError(
            f"{path} must define one public subclass of goalgraph.{base.__name__}, and it has {len(defined)}."
        )
    return defined[0]


def _explain(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path.resolve())]
    if isinstance(error, SyntaxError) and not lines:
        advice = " Save the file as UTF-8." if "codec" in error.msg or "null bytes" in error.msg else ""
        return f"{path}, line {error.lineno or 1}: {error.msg}.{advice}"
    place = f"{path}, line {lines[-1]}" if lines else str(path)
    kind = "" if isinstance(error, BadInputError | ValueError) else f"{type(error).__name__}: "
    return f"{place}: {kind}{error}"
