"""The lines that the developer view shows."""

import time
from collections import deque

from goalgraph._util.environment import redact
from goalgraph.web.chats.storage.files import writable

_MAX_LINES = 2000


class Log:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_MAX_LINES)

    def note(self, text: str) -> None:
        """Later lines are indented, so that no one's text can pass for an entry."""
        entry = "\n    ".join(writable(redact(text)).splitlines())
        self._lines.append(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {entry}")

    def lines(self) -> list[str]:
        return list(self._lines)

    def clear(self) -> None:
        self._lines.clear()
