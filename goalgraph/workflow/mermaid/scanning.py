"""Finds the flowchart in a file, and moves through its text."""

import re
from typing import NoReturn

from goalgraph.errors import BadInputError
from goalgraph.workflow.document.issues import printable

MAX_CHARACTERS = 1_000_000

_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+mermaid\b.*\n", re.MULTILINE | re.IGNORECASE)
_SPACES = re.compile(r"[^\S\n]*")


class Scanner:
    def __init__(self, content: bytes | str) -> None:
        self.text, self.at = _text_of(content), 0
        if fence := _FENCE.search(self.text):
            closing = re.compile(rf"^[ \t]*+{fence[1]}", re.MULTILINE).search(self.text, fence.end())
            self.text, self.at = self.text[: closing.start() if closing else None], fence.end()

    @property
    def ended(self) -> bool:
        return self.at >= len(self.text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past the pattern, if it is next but for spaces."""
        spaces = _SPACES.match(self.text, self.at)
        self.at = spaces.end() if spaces else self.at
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def need(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        found = self.take(pattern)
        if found is None:
            rest = self.text[self.at : self.at + 30].partition("\n")[0]
            self.fail(f"expected {expected}, found {repr(rest) if rest else 'the end of the line'}")
        return found

    def fail(self, problem: str) -> NoReturn:
        line = self.text.count("\n", 0, self.at) + 1
        raise BadInputError(printable(f"Cannot import the flowchart. Line {line}: {problem}."))


def _text_of(content: bytes | str) -> str:
    too_long = BadInputError(f"The text has more than {MAX_CHARACTERS:,} characters, which is the limit.")
    if len(content) > 4 * MAX_CHARACTERS + 4:
        raise too_long
    try:
        text = content if isinstance(content, str) else content.decode("utf-8")
    except UnicodeDecodeError as error:
        raise BadInputError(f"Byte {error.start} of the flowchart is not UTF-8 text. Save it as UTF-8.") from None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MAX_CHARACTERS:
        raise too_long
    return text
