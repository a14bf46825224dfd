"""Refuses a file to write that would cost the user an input, or that cannot be made."""

from collections.abc import Sequence
from pathlib import Path

from goalgraph.errors import BadInputError


def check_output(output: Path, inputs: Sequence[Path]) -> None:
    if any(same_file(output, each) for each in inputs):
        raise BadInputError(f"{output} is an input, and an input is never overwritten. Choose another output.")
    if output.is_dir():
        raise BadInputError(f"{output} is a folder. Name a file to write.")
    if not output.parent.is_dir():
        raise BadInputError(f"There is no folder {output.parent} to write {output.name} in.")


def same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)
