"""JSON of any size, a value at a time. Streaming parsers refuse the NaN that evaluation tools write."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, TextIO

import numpy as np

from goalgraph_analysis.tabular.errors import TableError

MAX_VALUE_CHARACTERS = 30_000_000
_WINDOW = 1_000_000
_LONGEST_TOKEN = 16  # a fault this near the end of the window may only be a token cut in two
_BLANK = re.compile(r"[ \t\r\n\ufeff]*")
_TOO_LONG = object()


class JsonStream:
    """A cursor in JSON text. Whatever `members` or `elements` stops at must be read or skipped before the next."""

    def __init__(self, file: TextIO, parse_int: Callable[[str], Any] | None = None) -> None:
        self._file, self._decoder = file, json.JSONDecoder(parse_int=parse_int)
        self._text, self._at, self._ended = "", 0, False
        self._lines_passed = self._characters_passed = 0

    @property
    def offset(self) -> int:
        return self._characters_passed + self._at

    def peek(self) -> str:
        """The first character of what comes next, or nothing at the end."""
        self._fill(_WINDOW)
        blank = _BLANK.match(self._text, self._at)
        self._at = blank.end() if blank else self._at
        if self._at == len(self._text) and not self._ended:
            raise self._fault(f"over {_WINDOW:,} blanks in a row")
        return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        wanted = _WINDOW
        while (found := self._decode(wanted)) is _TOO_LONG:
            if wanted == MAX_VALUE_CHARACTERS:
                raise TableError(
                    f"Line {self._line(self._at)} has a value of over {wanted:,} characters, which is the limit."
                )
            wanted = min(4 * wanted, MAX_VALUE_CHARACTERS)
        return found

    def pick(self, keys: Collection[str]) -> dict[str, Any]:
        """These members of an object, however long the others are."""
        if self.peek() != "{":
            raise self._fault(f"an object is expected, not {self.peek()!r}")
        if (whole := self._decode(_WINDOW)) is not _TOO_LONG:
            return {key: whole[key] for key in keys if key in whole}
        found = {}
        for key in self.members():
            if key in keys:
                found[key] = self.value()
            else:
                self.skip()
        return found

    def skip(self) -> None:
        """A long value is passed by counting its quotes and brackets, so it is never held."""
        self.peek()
        if self._decode(_WINDOW) is not _TOO_LONG:
            return
        depth = quotes = 0
        while True:
            self._fill(_WINDOW)
            piece = self._text[self._at : self._at + _WINDOW].encode("ascii", "replace")
            piece = piece.replace(b"\\\\", b"__").replace(b'\\"', b"__").removesuffix(b"\\")
            if not piece:
                raise _cut_short()
            codes = np.frombuffer(piece, np.uint8)
            places = np.flatnonzero((codes == ord('"')) | (codes | 32 == ord("{")) | (codes | 32 == ord("}")))
            marks = codes[places] | 32  # which makes square brackets curly
            quoted = (quotes + np.cumsum(marks == ord('"'))) % 2
            depths = depth + np.cumsum(((marks == ord("{")).astype(int) - (marks == ord("}"))) * (1 - quoted))
            if len(ends := np.flatnonzero((depths == 0) & (quoted == 0))):
                self._at += int(places[ends[0]]) + 1
                return
            if len(places):
                depth, quotes = depths[-1], quoted[-1]
            self._at += len(piece)

    def members(self) -> Iterator[str]:
        """Stops at each value of an object, and gives its key."""
        for _ in self._parts("{", "}"):
            if self.peek() != '"':
                raise self._fault("a key is expected")
            key = self.value()
            self._take(":")
            yield key

    def elements(self) -> Iterator[int]:
        """Stops at each value of an array, and gives its number from 1."""
        return self._parts("[", "]")

    def records(self) -> Iterator[int]:
        """Stops at each value of JSON Lines, or of arrays one after another."""
        number = 0
        while first := self.peek():
            for _ in self.elements() if first == "[" else [0]:
                number += 1
                yield number

    def _parts(self, opening: str, closing: str) -> Iterator[int]:
        self._take(opening)
        number = 0
        while self.peek() != closing:
            if number:
                self._take(",")
            number += 1
            yield number
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"{mark!r} is expected")
        self._at += 1

    def _decode(self, wanted: int) -> Any:
        self._fill(wanted)
        try:
            found, self._at = self._decoder.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            runs_on = error.msg.startswith("Unterminated") or error.pos >= len(self._text) - _LONGEST_TOKEN
            if runs_on and not self._ended:
                return _TOO_LONG
            self._at = error.pos
            runs_on &= self._text[error.pos : error.pos + 1] not in ("]", "}")  # as after a last comma
            raise _cut_short() if runs_on else self._fault(error.msg.removesuffix(" at").lower()) from None
        except (RecursionError, ValueError):
            raise self._fault("it is nested too deeply, or has a number of thousands of digits") from None
        return found

    def _fill(self, wanted: int) -> None:
        if self._ended or (lacking := wanted - len(self._text) + self._at) <= 0:
            return
        more = self._file.read(lacking + _WINDOW)
        self._lines_passed, self._characters_passed = self._line(self._at) - 1, self.offset
        self._text, self._at, self._ended = self._text[self._at :] + more, 0, len(more) < lacking + _WINDOW

    def _line(self, place: int) -> int:
        return self._lines_passed + self._text.count("\n", 0, place) + 1

    def _fault(self, what: str) -> TableError:
        if self._ended and self._at == len(self._text):
            return _cut_short()
        return TableError(f"Line {self._line(self._at)} is not the JSON that it should be: {what}. Get a whole copy.")


def _cut_short() -> TableError:
    return TableError("Its JSON is cut short or broken at the end. Get a whole copy, once its writer has finished.")
