"""Writes a package into a project's folder."""

import os
from pathlib import Path

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.files import save
from goalgraph.workflow.packages.package import Package

_MAX_NAME = 255


def write_package(package: Package, folder: Path, *, overwrite: bool = False) -> list[Path]:
    """Checks every path, and only then writes.

    Args:
        package: What to write.
        folder: The project's folder, which is made if need be.
        overwrite: Whether a file with other content may be replaced.

    Returns:
        The files that were written, which leaves out those that were already right.
    """
    wanted = {folder / name: text.encode(errors="backslashreplace") for name, text in package.files.items()}
    try:
        for path in wanted:
            _check_place(path, folder)
        changed = [path for path, content in wanted.items() if not path.exists() or path.read_bytes() != content]
        if not overwrite and (taken := [str(path) for path in changed if path.exists()]):
            advice = "Nothing was written. Add --overwrite to replace these files, which differ from the package's:"
            raise BadInputError("\n  ".join([advice, *taken]))
        for path in changed:
            _check_writable(path)
    except OSError as error:
        raise BadInputError(f"Cannot use {error.filename}: {error.strerror}. Nothing was written.") from error
    for count, path in enumerate(changed):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, wanted[path])
        except (OSError, BadInputError) as error:
            done = f"Only {count} of {len(changed)} files were written; export again when that is mended."
            raise BadInputError(f"Cannot write {path}: {error.__cause__ or error}. {done}") from error
    return changed


def leftovers(package: Package, folder: Path) -> list[Path]:
    """Files in `folder` that are named like this graph's agents, and are not in the package."""
    return sorted(set(folder.glob(package.agent_pattern)) - {folder / name for name in package.files})


def _check_place(path: Path, folder: Path) -> None:
    if any(len(part) > _MAX_NAME for part in path.parts):
        raise BadInputError(f"{path} has too long a name. Shorten the graph's id or the node's. Nothing was written.")
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise BadInputError(f"A link leads {path} out of {folder}. Choose another output. Nothing was written.")
    nearest = _nearest(path)
    if not (nearest.is_file() if nearest == path else nearest.is_dir()):
        kind = "an ordinary file" if nearest == path else "a folder"
        raise BadInputError(f"{nearest} is not {kind}. Move it, or choose another output. Nothing was written.")


def _check_writable(path: Path) -> None:
    for each in (_nearest(path), _nearest(path.parent)):
        if not os.access(each, os.W_OK):
            raise BadInputError(f"{each} is read-only. Choose another output. Nothing was written.")


def _nearest(path: Path) -> Path:
    """The path, or the closest folder above it that is there."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each))
