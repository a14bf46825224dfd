"""One sequence of a session's inputs: its trunk, or a branch. Each is replayed by its own order."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from threading import Lock
from typing import Protocol

from goalgraph.errors import RunError
from goalgraph.models.client import CallError, Request, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.models.keys import redact
from goalgraph.models.structured import parse_against
from goalgraph.seeds import derive_seed
from goalgraph.session import Json
from goalgraph.study.opened_files import Listener, listening
from goalgraph.study.playing.halt import Halt
from goalgraph.study.playing.quarantine import Quarantine
from goalgraph.study.playing.replay import Replay
from goalgraph.study.playing.watchdog import Watchdog
from goalgraph.study.storage.journal import JournalWriter, reply_to_json
from goalgraph.study.storage.usage import Usage


class Watcher(Protocol):
    def add_usage(self, usage: Usage) -> None: ...

    def add_turn(self, session_id: str) -> None: ...

    def tell(self, note: str) -> None: ...


@dataclass(frozen=True)
class Live:
    """What a session needs to go past its journal.

    Attributes:
        on_file: Is told of each file that the subject opens.
        quarantine: Keeps a rehearsal from reaching anything.
    """

    gateway: Gateway
    journal: JournalWriter
    watcher: Watcher | None = None
    watchdog: Watchdog | None = None
    on_file: Listener | None = None
    quarantine: Quarantine | None = None


class Strand:
    """Without `live` it only replays, and halts with StoppedError where its journal ends."""

    def __init__(self, replay: Replay, live: Live | None, seed: int, branch: str = "") -> None:
        self.replay = replay
        self.live = live
        self.seed = seed
        self.branch = branch
        self.halt: Halt | None = None
        self._inputs = 0
        self._branchings = 0
        self._last_step_failed = False
        self._busy = Lock()

    def branches(self, names: list[str]) -> list["Strand"]:
        """Named by how many branchings came before, so that a name may be used again in a loop."""
        self._branchings += 1
        own = [f"{self._branchings}:{name.replace('%', '%25').replace('/', '%2F')}" for name in names]
        paths = [f"{self.branch}/{each}" if self.branch else each for each in own]
        return [Strand(self.replay, self.live, derive_seed(self.seed, "branch", path), path) for path in paths]

    def input(self, kind: str, asked: Json, obtain: Callable[[Live], Json]) -> Json:
        """The next thing learnt from outside: from the journal if it is there, else obtained and journalled."""
        with self.operation():
            entry = self.replay.input(self.branch, self._inputs, kind, asked)
            if entry is None:
                if self._last_step_failed:  # or a run that stops here would take it for the session's end
                    self.write("caught", **self._place())
                if self.live is None or self.live.gateway.stopping.is_set():
                    raise StoppedError
                started = time.monotonic()
                entry = obtain(self.live) if kind == "step" else self._obtain_ourselves(self.live, kind, obtain)
                self._raise_halt()
                if "error" in entry and self.live.gateway.stopping.is_set():
                    raise StoppedError  # Ctrl-C reaches a step's child processes too, so the error may be its doing
                self.write(kind, **self._place(), asked=asked, seconds=round(time.monotonic() - started, 3), **entry)
            self._inputs += 1
            self._last_step_failed = "error" in entry
            return entry

    def call(self, asked: Json, request_with: Callable[[int], Request]) -> Json:
        """`request_with` takes the call's sampling seed."""

        failures: list[str] = []

        def on_failure(reason: str) -> None:
            failures.append(reason)
            self.write("failure", **self._place(), reason=reason)

        def obtain(live: Live) -> Json:
            request = request_with(derive_seed(self.seed, "call", self._inputs))
            reply = live.gateway.complete(request, on_failure, live.watcher.tell if live.watcher else lambda note: None)
            if live.watcher is not None:
                live.watcher.add_usage(Usage.of(reply))
                if reply.fallback and failures:
                    live.watcher.tell(f"Fell back to {reply.fallback} after {failures[0]}")
            structured = request.schema is not None and not reply.tool_calls
            fits = {"fits": parse_against(reply.text, asked["schema"]) is not None} if structured else {}
            return {"seed": request.seed, "reply": reply_to_json(reply), **fits}

        return self.input("call", asked, obtain)

    def write(self, kind: str, **fields: object) -> None:
        if self.live is not None:
            self.live.journal.write(kind, **fields)

    @contextmanager
    def operation(self) -> Iterator[None]:
        """One at a time, since replay goes by their order."""
        with self.unscorable():
            if not self._busy.acquire(blocking=False):
                raise RuntimeError(
                    "a session does one thing at a time: do not use it inside a step or from two threads. "
                    "For calls at once, use session.in_parallel, and in each branch the session that it is given"
                )
            self.pause_clock()
            try:
                yield
            finally:
                self.start_clock()
                self._busy.release()

    @contextmanager
    def unscorable(self, *passing: type[Exception]) -> Iterator[None]:
        """Any failure in here, but for those `passing`, halts this operation and every later one."""
        self._raise_halt()
        try:
            with listening(None):
                yield
        except passing:
            raise
        except Exception as error:
            self.halt = Halt(error)
            raise self.halt from None

    @contextmanager
    def subjects_code(self, step: str | None = None) -> Iterator[None]:
        """What runs in here is timed, and the files that it opens are seen. No `except:` there gets past a halt."""
        self.start_clock(step)
        try:
            with listening(self._see_file if self.live and self.live.on_file else None):
                yield
        except Halt as halt:
            self.halt = self.halt or halt
        finally:
            self.pause_clock()
            self._raise_halt()

    def start_clock(self, step: str | None = None) -> None:
        if self.live is not None and self.live.watchdog is not None:
            self.live.watchdog.start(self.branch, step)

    def pause_clock(self) -> None:
        if self.live is not None and self.live.watchdog is not None:
            self.live.watchdog.pause(self.branch)

    def _see_file(self, path: str, writes: bool) -> None:
        assert self.live is not None and self.live.on_file is not None
        with self.unscorable():
            self.live.on_file(path, writes)

    def _raise_halt(self) -> None:
        if self.live is not None and self.live.watchdog is not None and self.live.watchdog.hang is not None:
            self.halt = self.halt or Halt(self.live.watchdog.hang)
        if self.halt is not None:
            raise self.halt

    def _obtain_ourselves(self, live: Live, kind: str, obtain: Callable[[Live], Json]) -> Json:
        try:
            with live.quarantine.lifted() if live.quarantine and kind == "nearest" else nullcontext():
                return obtain(live)
        except (CallError, RunError, StoppedError):
            raise
        except Exception as error:
            raise RunError(redact(f"GoalGraph could not serve a session: {type(error).__name__}: {error}")) from None

    def _place(self) -> Json:
        return {"branch": self.branch, "ordinal": self._inputs} if self.branch else {"ordinal": self._inputs}
