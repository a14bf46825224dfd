"""The progress bar: sessions, tokens, cost and time left."""

import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from threading import Lock

from tqdm import tqdm

from goalgraph.plan.plan import Plan
from goalgraph.runtime.usage import Usage
from goalgraph.store.records import SessionRecord
from goalgraph_analysis.report.wording import printable

_FORMAT = "{percentage:3.0f}% |{bar:20}| {desc} | {elapsed} gone, {remaining} left"
_SECONDS_BETWEEN_LINES = 20
_STEPS = 1000  # of the bar, to a session


class Progress:
    """A terminal gets one line that is redrawn; a log file gets a new line now and then.

    Sessions that run together end together, so counting only them would give no estimate until the end.
    Where an arm has a `max_turns` setting, each turn moves the bar too.
    """

    def __init__(self, plan: Plan, records: Sequence[SessionRecord]) -> None:
        self._lock = Lock()
        self._total = sum(not record.spared for record in records)
        self._ended = sum(not (record.is_due(plan) or record.spared) for record in records)
        self._usage = sum((record.usage for record in records), Usage())
        due = [record for record in records if record.is_due(plan)]
        self._per_turn = {each.assignment.session_id: _steps_per_turn(plan, each) for each in due}
        self._steps_left = {
            each.assignment.session_id: max(0, _STEPS - len(each.rows) * _steps_per_turn(plan, each)) for each in due
        }
        self._first = self._done = self._total * _STEPS - sum(self._steps_left.values())
        self._wait = ""
        self._interactive = sys.stderr.isatty()
        self._started = self._drawn = time.monotonic()
        self._draw()

    def add_usage(self, usage: Usage) -> None:
        with self._lock:
            self._usage += usage
            self._draw_if_due()

    def add_turn(self, session_id: str) -> None:
        with self._lock:
            self._advance(session_id, self._per_turn[session_id])

    def end_session(self, session_id: str) -> None:
        with self._lock:
            self._ended += 1
            self._advance(session_id, _STEPS)

    def leave_out(self, session_ids: Iterable[str]) -> None:
        with self._lock:
            for each in session_ids:
                self._total -= 1
                self._done -= _STEPS - self._steps_left.pop(each)

    def show_wait(self, words: str) -> None:
        """They stand in the place of the bar, whose estimate means nothing meanwhile. A log gets only what is new."""
        with self._lock:
            is_new, self._wait = words != self._wait, words
            if self._interactive or (is_new and words):
                self._draw()

    def say(self, message: str) -> None:
        """Print a line above the bar. It takes no lock, so a signal handler may call it."""
        _show(("\r\x1b[K" if self._interactive else "") + printable(message) + "\n")

    def close(self) -> None:
        self._draw()
        _show("\n\n" if self._interactive else "\n")

    def _advance(self, session_id: str, steps: int) -> None:
        steps = min(steps, self._steps_left[session_id])
        self._steps_left[session_id] -= steps
        self._done += steps
        self._draw_if_due()

    def _draw_if_due(self) -> None:
        if time.monotonic() - self._drawn >= (0.1 if self._interactive else _SECONDS_BETWEEN_LINES):
            self._draw()

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        tokens = self._usage.input_tokens + self._usage.output_tokens
        line = tqdm.format_meter(
            self._done,
            self._total * _STEPS,
            self._drawn - self._started,
            initial=self._first,
            prefix=f"{self._ended}/{self._total} sessions, {tokens:,} tokens, cost {self._usage.cost_in_words()}",
            bar_format=f"{{desc}} | {{elapsed}} gone, {self._wait}" if self._wait else _FORMAT,
            ascii=not self._interactive,
        )
        # With wrapping off, a narrow terminal cuts the line instead of filling up with copies of it.
        _show(f"\r\x1b[K\x1b[?7l{line}\x1b[?7h" if self._interactive else f"{line}\n")


def _show(text: str) -> None:
    # Ctrl-C also ends a `tee` that reads this, while replies that are paid for have yet to be journalled.
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def _steps_per_turn(plan: Plan, record: SessionRecord) -> int:
    turns = plan.settings_of(record.assignment.arm).get("max_turns")
    return _STEPS // turns if isinstance(turns, int) and turns > 0 else 0
