"""Gives a caller's process back as it was. A command owns its process, and need not."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from goalgraph._util.environment import SWITCHES
from goalgraph._util.hashes import code_hashes


@contextmanager
def process_restored() -> Iterator[None]:
    """Its import path, our libraries' variables, and its limit on open files."""
    path, variables = list(sys.path), {name: os.environ.get(name) for name, _ in SWITCHES}
    with ExitStack() as stack:
        if sys.platform != "win32":
            import resource

            stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE))
        try:
            yield
        finally:
            sys.path[:] = path
            for name, value in variables.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


@contextmanager
def neighbours_afresh(file: Path) -> Iterator[None]:
    """Meanwhile the modules beside a file are imported anew, since the plan holds them as they are now on disk."""
    try:
        tops = {name.partition("/")[0].removesuffix(".py") for name in code_hashes([file]) if name != file.name}
    except (SyntaxError, ValueError):  # loading it will say so
        tops = set()

    def take_out() -> dict[str, ModuleType]:
        found = [name for name in list(sys.modules) if name.partition(".")[0] in tops and _is_in(name, file.parent)]
        return {name: sys.modules.pop(name) for name in found}

    callers = take_out()
    try:
        yield
    finally:
        take_out()
        sys.modules.update(callers)


def _is_in(name: str, folder: Path) -> bool:
    """A library of the same name wins over a neighbour, and stays."""
    members = getattr(sys.modules.get(name), "__dict__", {})
    place = members.get("__file__") or next(iter(members.get("__path__") or ()), None)
    return place is not None and Path(place).resolve().is_relative_to(folder) and "site-packages" not in place
