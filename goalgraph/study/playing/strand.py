"""One sequence of a session's inputs: its trunk, or a branch. Each is replayed by its own order."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Protocol

from goalgraph.errors import RunError
from goalgraph.models.client import CallError, Request, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.models.structured import parse_against
from goalgraph.seeds import derive_seed
from goalgraph.session import Json
from goalgraph.study.playing.replay import DivergedError, Replay
from goalgraph.study.storage.journal import JournalWriter, reply_to_json
from goalgraph.study.storage.usage import Usage


class Halt(BaseException):
    """Unwinds a subject. It is no Exception, so `except Exception` cannot score a failure as an answer."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


class Watcher(Protocol):
    def add_usage(self, usage: Usage) -> None: ...

    def add_turn(self, session_id: str) -> None: ...

    def tell(self, note: str) -> None: ...


@dataclass(frozen=True)
class Live:
    """What a session needs to go past its journal."""

    gateway: Gateway
    journal: JournalWriter
    watcher: Watcher | None = None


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
                entry = obtain(self.live)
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
        """One at a time, since replay goes by their order. A failure halts this one and every later one."""
        if self.halt is not None:
            raise self.halt
        if not self._busy.acquire(blocking=False):
            raise RuntimeError(
                "a session does one thing at a time: do not use it inside a step or from two threads. "
                "For calls at once, use session.in_parallel, and in each branch the session that it is given"
            )
        try:
            yield
        except (CallError, DivergedError, RunError, StoppedError) as error:
            self.halt = Halt(error)
            raise self.halt from None
        finally:
            self._busy.release()

    def _place(self) -> Json:
        return {"branch": self.branch, "ordinal": self._inputs} if self.branch else {"ordinal": self._inputs}
