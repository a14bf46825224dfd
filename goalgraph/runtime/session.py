"""The `Session` that a subject gets. Each of its inputs comes from its journal, or is obtained and written there."""

from __future__ import annotations

import errno
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from random import Random
from threading import Lock, Semaphore
from typing import Any, Protocol, TypeVar, cast

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed, digest
from goalgraph._util.structured import closes_its_first_bracket, parse_against
from goalgraph.errors import RunError, hint
from goalgraph.models.calls import CallError, Request, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import models_of
from goalgraph.runtime import arguments
from goalgraph.runtime.guards import Halt, Quarantine, Watchdog, in_thread
from goalgraph.runtime.journal import JournalWriter, reply_from_json, reply_to_json
from goalgraph.runtime.message_files import FileHasher
from goalgraph.runtime.opened_files import Listener, listening
from goalgraph.runtime.outbox import Outbox
from goalgraph.runtime.replay import DivergedError, Replay, describe_error, recreate_error
from goalgraph.runtime.usage import Usage, answering_columns, beside_measured
from goalgraph.session import Config, Json, Match, Reply, Session, Subject, plain

T = TypeVar("T")


@dataclass(frozen=True)
class Assignment:
    """One session to play. A block is one replicate of one item: its arms share `block_seed`.

    In a stage, `arm` is the stage's name and `replicate` the session's place in it.
    """

    session_id: str
    arm: str
    replicate: int
    item_index: int | None
    seed: int
    block_seed: int


@dataclass(frozen=True)
class SessionSpec:
    """
    Attributes:
        columns_read: The outcomes and turn columns that verdicts depend on, which a replay must reproduce.
        check_outcomes: Takes the outcomes and the names in the turn rows; raises ValueError if they will not do.
        attempts: How many it has in all, which a final refusal uses up.
    """

    subject: Subject
    settings: Json
    assignment: Assignment
    item: Any = None
    inherit: Callable[[str, str | None], bytes | None] = lambda name, stage: None
    columns_read: Set[str] = frozenset()
    check_outcomes: Callable[[Json, set[str]], None] | None = None
    attempts: int = 1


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
        outbox: Takes the calls that are to go in a batch.
    """

    gateway: Gateway
    journal: JournalWriter
    watcher: Watcher | None = None
    watchdog: Watchdog | None = None
    on_file: Listener | None = None
    quarantine: Quarantine | None = None
    outbox: Outbox | None = None


def run_subject(spec: SessionSpec, entries: list[Json], live: Live | None) -> Json:
    """Run the subject to its end, and return its outcomes. Raises Halt, or whatever the subject raises."""
    trunk = Branch(Replay(entries, spec.columns_read), live, spec.assignment.seed)
    session = JournalledSession(spec, trunk, _Reading())
    return live.watchdog.watch(session.finish) if live and live.watchdog else session.finish()


class JournalledSession:
    def __init__(self, spec: SessionSpec, branch: Branch, reading: _Reading) -> None:
        settings = plain(spec.settings)  # copies, so that no session can change another's
        block_seed = spec.assignment.block_seed
        self._block_seed = derive_seed(block_seed, "branch", branch.path) if branch.path else block_seed
        self.config = Config(settings, reading.settings)
        self.replicate = spec.assignment.replicate
        self.item = plain(spec.item)
        self.rng = Random(branch.seed)
        self.block_rng = Random(self._block_seed)
        self._spec = spec
        self._branch = branch
        self._reading = reading
        self._models = models_of(settings)
        self._turns = 0
        self._turn_columns: set[str] = set()
        self._turn_replies: list[tuple[str, Reply]] = []
        self._steps: Counter[str] = Counter()
        # What a branch records and attaches waits for the join, so that its order never depends on timing.
        self._held: list[Callable[[JournalledSession], None]] = []

    @property
    def arm(self) -> str:
        self._reading.arm = True
        return self._spec.assignment.arm

    def finish(self) -> Json:
        returned = self._run(self._spec.subject)
        with self._branch.operation():
            outcomes = arguments.plain_columns({} if returned is None else returned, vars(self._spec.assignment))
            self._branch.replay.check_end(outcomes)
            if self._spec.check_outcomes is not None:
                self._spec.check_outcomes(outcomes, self._turn_columns)
            if not self._branch.replay.has_ended:
                self._branch.write("end", outcomes=outcomes, **self._reading.as_json())
        return outcomes

    def ask(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        **parameters: Any,
    ) -> Reply:
        with self._branch.unscorable():
            if role not in self._models:
                raise ValueError(f"there is no model block '{role}' in the settings. {hint(role, self._models)}")
            asked = arguments.plain_call(role, messages, schema, tools, parameters)
            model, session_id = self._models[role], self._spec.assignment.session_id
            arguments.check_parameters(model, asked)
            entry = self._branch.call(asked, lambda seed: Request(model, seed=seed, session_id=session_id, **asked))
            reply = reply_from_json(entry["reply"])
            self._turn_replies.append((role, reply))
            if schema is None or entry.get("fits") is False:
                return reply
            return replace(reply, data=parse_against(reply.text, asked["schema"]))

    def nearest(self, text: str, candidates: Sequence[str], k: int = 1) -> list[Match]:
        if not candidates:
            return []

        def search(live: Live) -> Json:
            return {"matches": [asdict(each) for each in live.gateway.embedder.nearest(text, candidates, k)]}

        asked = {"text": text, "candidates": digest(list(candidates)), "k": k}
        return [Match(**each) for each in self._branch.input("nearest", asked, search)["matches"]]

    def rank(self, texts: Sequence[str], candidates: Sequence[str], k: int = 1) -> list[list[tuple[int, float]]]:
        if not texts or not candidates:
            return [[] for _ in texts]

        def search(live: Live) -> Json:
            return {"ranks": live.gateway.embedder.rank(texts, candidates, k)}

        joined = "\0".join(candidates).encode(errors="surrogatepass")  # JSON would take longer than the search
        asked = {"texts": list(texts), "candidates": hashlib.sha256(joined).hexdigest(), "k": k}
        return [list(map(tuple, ranked)) for ranked in self._branch.input("nearest", asked, search)["ranks"]]

    def step(self, name: str, function: Callable[[], T]) -> T:
        if not isinstance(name, str) or not callable(function):
            raise TypeError('step takes a name and a function, such as step("clock", lambda: time.time())')
        self._steps[name] += 1
        raised: list[Exception] = []

        def run(live: Live) -> Json:
            if live.quarantine is not None:
                live.quarantine.admit_step(name)
            try:
                with self._own_randomness(name), self._branch.subjects_code(name):
                    result = function()
            except Exception as error:
                if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE):
                    raise  # the other sessions' doing, not the tool's
                raised.append(error)
                return {"error": describe_error(error)}
            return {"result": plain(result, infinite=True)}

        # Replay skips the function, so the journal must remember what it read.
        entry = self._branch.input("step", {"name": name}, lambda live: run(live) | self._reading.as_json())
        self._reading.settings.update(entry["read"])
        if entry["read_arm"]:
            self._reading.arm = True
        if "error" in entry:
            raise raised[0] if raised else recreate_error(entry["error"])
        return cast(T, entry["result"])

    def in_parallel(
        self, branches: Mapping[str, Callable[[Session], T]], *, at_once: int | None = None
    ) -> dict[str, T]:
        arguments.check_branches(branches, at_once)
        with self._branch.operation():
            sessions = [
                JournalledSession(self._spec, each, self._reading) for each in self._branch.branches([*branches])
            ]
            plays = [partial(each._run, play) for each, play in zip(sessions, branches.values(), strict=True)]
            live = self._branch.live
            futures = _play_all(plays, at_once or len(plays), may_be_left=bool(live and live.watchdog))
        errors = [error for each in futures if (error := each.exception()) is not None]
        if halts := [each for each in errors if isinstance(each, Halt)]:
            self._branch.halt = next(
                (each for each in halts if isinstance(each.cause, DivergedError | RunError)), halts[0]
            )
            raise self._branch.halt
        self._turn_replies += [reply for each in sessions for reply in each._turn_replies]
        if errors:
            raise errors[0]
        for release in (release for each in sessions for release in each._held):
            release(self)
        return {name: future.result() for name, future in zip(branches, futures, strict=True)}

    def record(self, /, **row: Any) -> None:
        known = vars(self._spec.assignment) | ({} if self._branch.path else {"turn": self._turns + 1})
        self._add_row(arguments.plain_columns(row, known), self._turn_replies)
        self._turn_replies = []

    def attach(self, name: str, data: Any) -> None:
        self._add_attachment(name, arguments.attachment_content(name, data))

    def inherit(self, name: str, *, stage: str | None = None) -> bytes | None:
        with self._branch.unscorable(ValueError):
            return self._spec.inherit(name, stage)

    def _run(self, play: Callable[[Session], T]) -> T:
        live = self._branch.live
        with live.quarantine.imposed() if live and live.quarantine else nullcontext(), self._branch.subjects_code():
            return play(self)

    def _add_row(self, own: Json, replies: list[tuple[str, Reply]]) -> None:
        branch = self._branch
        with branch.operation():
            if branch.path:
                self._held.append(lambda parent: parent._add_row(own, replies))
                return
            usage = sum((Usage.of(reply) for _, reply in replies), Usage())
            measured = usage.columns() | answering_columns(replies)
            whole = {"turn": self._turns + 1, **beside_measured(own, measured, self._spec.columns_read)}
            if not branch.replay.has_row(whole):
                branch.write("row", row=whole)
                if branch.live is not None and branch.live.watcher is not None:
                    branch.live.watcher.add_turn(self._spec.assignment.session_id)
            self._turns += 1
            self._turn_columns.update(whole)

    def _add_attachment(self, name: str, content: Json) -> None:
        branch = self._branch
        with branch.operation():
            if branch.path:
                self._held.append(lambda parent: parent._add_attachment(name, content))
            elif branch.replay.attachments.get(name) != content and not branch.replay.has_ended:
                branch.write("attachment", name=name, content=content)
                branch.replay.attachments[name] = content

    @contextmanager
    def _own_randomness(self, name: str) -> Iterator[None]:
        """Replay skips a step, so what it draws must not move the streams that the subject draws from."""
        streams = ((self.rng, self._branch.seed), (self.block_rng, self._block_seed))
        states = [stream.getstate() for stream, _ in streams]
        for stream, seed in streams:
            stream.seed(derive_seed(seed, "step", name, self._steps[name]))
        try:
            yield
        finally:
            for (stream, _), state in zip(streams, states, strict=True):
                stream.setstate(state)


class Branch:
    """Without `live` it only replays, and halts with StoppedError where its journal ends."""

    def __init__(self, replay: Replay, live: Live | None, seed: int, path: str = "") -> None:
        self.replay = replay
        self.live = live
        self.seed = seed
        self.path = path
        self.halt: Halt | None = None
        self._inputs = 0
        self._branchings = 0
        self._last_step_failed = False
        self._hasher = FileHasher()
        self._busy = Lock()

    def branches(self, names: list[str]) -> list[Branch]:
        """Named by how many branchings came before, so that a name may be used again in a loop."""
        self._branchings += 1
        own = [f"{self._branchings}:{name.replace('%', '%25').replace('/', '%2F')}" for name in names]
        paths = [f"{self.path}/{each}" if self.path else each for each in own]
        return [Branch(self.replay, self.live, derive_seed(self.seed, "branch", path), path) for path in paths]

    def input(self, kind: str, asked: Json, obtain: Callable[[Live], Json]) -> Json:
        """The next thing learnt from outside: from the journal if it is there, else obtained and journalled."""
        with self.operation():
            entry = self.replay.input(self.path, self._inputs, kind, asked)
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
        whole, (asked, files) = asked, self._hasher.set_aside(asked)

        def on_failure(reason: str) -> None:
            failures.append(reason)
            self.write("failure", **self._place(), reason=reason)

        def obtain(live: Live) -> Json:
            if files:  # first, so that a full disk wastes no reply
                live.journal.keep(files)
            request = request_with(derive_seed(self.seed, "call", self._inputs))
            if live.outbox is not None and live.outbox.takes(request.settings):
                raise live.outbox.leave(self._place(), whole, request.seed)
            reply = live.gateway.complete(request, on_failure, live.watcher.tell if live.watcher else lambda note: None)
            if live.watcher is not None:
                live.watcher.add_usage(Usage.of(reply))
                if reply.fallback and failures:
                    live.watcher.tell(f"Fell back to {reply.fallback} after {failures[0]}")
            return answer_fields(request, reply)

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
            self.live.watchdog.start(self.path, step)

    def pause_clock(self) -> None:
        if self.live is not None and self.live.watchdog is not None:
            self.live.watchdog.pause(self.path)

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
        return {"branch": self.path, "ordinal": self._inputs} if self.path else {"ordinal": self._inputs}


@dataclass
class _Reading:
    """What the subject has looked at, in any branch."""

    settings: set[str] = field(default_factory=set)
    arm: bool = False

    def as_json(self) -> Json:
        return {"read": sorted(self.settings), "read_arm": self.arm}


def answer_fields(request: Request, reply: Reply) -> Json:
    """What a `call` entry holds of its reply."""
    fits = {} if request.schema is None or reply.tool_calls else {"fits": _fits(reply, request.schema)}
    return {"seed": request.seed, "reply": reply_to_json(reply), **fits}


def _fits(reply: Reply, schema: Json) -> bool:
    """What is left whole inside JSON that was cut off is not the answer, even if it has the answer's shape."""
    is_whole = reply.finish_reason == "stop" or closes_its_first_bracket(reply.text)
    return is_whole and parse_against(reply.text, schema) is not None


def _play_all(plays: Sequence[Callable[[], T]], at_once: int, *, may_be_left: bool) -> list[Future[T]]:
    places, futures = Semaphore(at_once), []
    for play in plays:
        places.acquire()
        futures.append(in_thread(play, daemon=may_be_left))
        futures[-1].add_done_callback(lambda _: places.release())
    wait(futures)
    return futures
