"""A chat's steps, a line each."""

import json
import os
from itertools import accumulate
from pathlib import Path

from goalgraph.errors import RunError
from goalgraph.web.chats.storage.files import writable
from goalgraph.web.chats.storage.records import Step


class StepFile:
    """A step is on the disk before `append` returns. A line without its end was never acknowledged, and is dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        *lines, _unfinished = path.read_bytes().split(b"\n") if path.exists() else [b""]
        self.steps = [self._read(line, number) for number, line in enumerate(lines, 1)]
        self._ends = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def append(self, step: Step) -> Step:
        """Returns it as it will read back."""
        fields = writable(step.model_dump(exclude_defaults=True))
        line = json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        stored = self._read(line, len(self.steps) + 1)
        self._write(self._ends[-1], line)
        self._ends.append(self._ends[-1] + len(line))
        self.steps.append(stored)
        return stored

    def keep(self, count: int) -> None:
        self._write(self._ends[count], b"")
        del self.steps[count:], self._ends[count + 1 :]

    def _write(self, at: int, content: bytes) -> None:
        with self._path.open("ab") as file:
            file.truncate(at)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def _read(self, line: bytes, number: int) -> Step:
        try:
            return Step.model_validate(json.loads(line))
        except ValueError:
            raise RunError(f"Line {number} of {self._path} is damaged. Restore the file from a copy.") from None
