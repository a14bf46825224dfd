"""One line of a session's play. Each of its inputs comes from the journal, or is obtained and written there."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Condition, Lock, local
from typing import Protocol, TypeVar

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed
from goalgraph._util.structured import closes_its_first_bracket, parse_against
from goalgraph.errors import LimitReached, RunError
from goalgraph.models.calls import CallError, Fault, Request, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.runtime.activity import Activity
from goalgraph.runtime.guards import Halt, Quarantine, Watchdog, in_thread
from goalgraph.runtime.journal import BY_REQUEST, JournalWriter, reply_to_json
from goalgraph.runtime.limits import Meter, is_limited
from goalgraph.runtime.matching import Slot
from goalgraph.runtime.message_files import FileHasher
from goalgraph.runtime.opened_files import LISTENER, Listener, listening
from goalgraph.runtime.outbox import Outbox
from goalgraph.runtime.replay import Replay
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json, Reply

T = TypeVar("T")
# An agent that is refused so many calls is swallowing its errors, and will not end by itself.
_MAX_REFUSALS = 20
_SECONDS_OF_GRACE = 5.0
_SHORTEST_WAIT = 0.05
_NO_TIME = "limits.seconds ran out before its first call. Raise that, or lower runner.concurrency."
_ONE_AT_A_TIME = (
    "a session does one thing at a time: do not use it inside a step or from two threads. "
    "For calls at once, use session.in_parallel, and in each branch the session that it is given"
)


class Watcher(Protocol):
    def add_usage(self, usage: Usage) -> None: ...

    def add_turn(self, session_id: str) -> None: ...

    def tell(self, note: str) -> None: ...


@dataclass(frozen=True)
class Endpoints:
    """What one process knows of them: the session at each open port, and the arms `probed` for keep-alive."""

    owners: dict[int, str] = field(default_factory=dict)
    probed: set[str] = field(default_factory=set)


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
    endpoints: Endpoints = field(default_factory=Endpoints)


class Branch:
    """Without `live` it only replays, and halts with StoppedError where its journal ends.

    It does one thing at a time, since replay goes by their order, until its session goes by request.
    """

    def __init__(self, replay: Replay, live: Live | None, seed: int, meter: Meter | None, path: str = "") -> None:
        self.replay = replay
        self.live = live
        self.seed = seed
        self.meter = meter
        self.path = path
        self.halt: Halt | None = None
        self._inputs = self._branchings = self.refusals = 0
        self.activity = Activity()
        self._programs: set[object] = set()
        self._last_step_failed = False
        self._hasher = FileHasher()
        self._counting = Lock()
        self._idle = Condition(self._counting)
        self._operations = self._in_background = 0
        self._failure: Exception | None = None
        self._this_thread = local()
        self._trunk = self

    def branches(self, names: list[str]) -> list[Branch]:
        """Named by how many branchings came before, so that a name may be used again in a loop."""
        self._branchings += 1
        own = [f"{self._branchings}:{name.replace('%', '%25').replace('/', '%2F')}" for name in names]
        paths = [f"{self.path}/{each}" if self.path else each for each in own]
        seeds = [derive_seed(self.seed, "branch", path) for path in paths]
        made = [Branch(self.replay, self.live, seed, self.meter, path) for seed, path in zip(seeds, paths, strict=True)]
        for each in made:
            each._trunk = self._trunk
        return made

    def go_by_request(self, cause: str, **details: object) -> None:
        """From here on, and in every later attempt, replies are matched by what was asked."""
        with self.unscorable():
            if self.replay.go_by_request(cause) or details:
                self.write(BY_REQUEST, cause=cause, **details)

    def input(self, kind: str, asked: Json, obtain: Callable[[Live], Json]) -> Json:
        """The next step or search: from the journal if it is there, else obtained and journalled."""
        with self.operation():
            place, matching = self._next_place(), self.replay.matching
            if matching is None:
                entry = self.replay.input(self.path, place["ordinal"], kind, asked)
            else:
                entry, place["after"] = matching.other(self.path, kind, asked), matching.history
            entry = entry or self._obtained(kind, place, asked, obtain)
            self._last_step_failed = "error" in entry
            return entry

    def begin_call(
        self,
        asked: Json,
        request_with: Callable[[int], Request],
        around: Callable[[Callable[[], Json]], Json] = lambda obtain: obtain(),
        **noted: object,
    ) -> Callable[[], Json]:
        """Take the call's place now, and return what makes it in any thread. `request_with` takes its sampling seed.

        `noted` goes in its journal entry, and is no part of what must match. `around` runs a live call, and may
        add to its entry.

        Raises:
            LimitReached: The session may make no more calls.
        """
        with self.unscorable():
            whole, (asked, files) = asked, self._hasher.set_aside(asked)
            matching = self.replay.matching
            slot = matching.slot_for(asked) if matching else None
            if self.meter is not None and is_limited(asked["role"]):
                self._admit(self.meter, asked["role"], slot)

        def make() -> Json:
            with self.operation():
                place = self._next_place()
                if matching is None or slot is None:
                    entry = self.replay.input(self.path, place["ordinal"], "call", asked)
                    seed = derive_seed(self.seed, "call", place["ordinal"])
                else:
                    entry, place["occurrence"] = matching.call(slot), slot.occurrence
                    seed = derive_seed(self.seed, "call", *slot)
                is_live = entry is None
                if entry is None:
                    ask = partial(self._ask, place, whole, files, partial(request_with, seed))
                    entry = self._obtained("call", place | noted, asked, lambda live: around(partial(ask, live)))
                if self.meter is not None and is_limited(asked["role"]) and (is_live or matching):
                    self.meter.add(entry, is_live=is_live)
                self._last_step_failed = False
                if entry.get("late"):
                    raise self.meet_limit("seconds")
                return entry

        return make

    def meet_limit(self, name: str) -> LimitReached:
        """Put it on record, and return what tells the subject."""
        assert self.meter is not None
        with self._counting:
            is_new, self.meter.met = self.meter.met is None, self.meter.met or name
        if is_new:
            self.write("limit", name=name)
        return LimitReached(f"this session has met limits.{self.meter.met}")

    def cut_short(self) -> None:
        """Its time ran out in the subject's own code, where a replay would hang too."""
        self.replay.go_by_request("hang")
        self.write(BY_REQUEST, cause="hang")
        self.meet_limit("seconds")

    def count_refusal(self) -> None:
        """Of a call. An agent may swallow whatever it is told."""
        for each in {self, self._trunk}:  # the watchdog asks the trunk alone
            each.refusals += 1
            each._failure = each._failure or self._failure

    def reason_to_give_up(self) -> Exception | None:
        """For the watchdog: why the subject's code, which has not returned, should be left behind."""
        if self._programs:
            return None
        if self.refusals > _MAX_REFUSALS:
            return self._failure or TimeoutError()
        return TimeoutError() if self.meter and self.meter.seconds_stuck() > _SECONDS_OF_GRACE else None

    @contextmanager
    def running_a_program(self) -> Iterator[None]:
        """A program that will not stop can be ended, so the subject is not given up for what it does."""
        program, owners = object(), {self, self._trunk}
        for each in owners:
            each._programs.add(program)
        try:
            yield
        finally:
            for each in owners:
                each.refusals = 0
                each._programs.remove(program)

    def is_halted(self) -> bool:
        return bool(self.halt or (self.live and self.live.watchdog and self.live.watchdog.hang))

    def failure(self) -> Exception | None:
        """What halted one of its operations, as opposed to a hang."""
        return self._failure

    def in_background(self, work: Callable[[], T]) -> Future[T]:
        """The session does not end before it has, even if nobody waits for it any more."""

        def counted() -> T:
            try:
                return work()
            finally:
                with self._counting:
                    self._in_background -= 1
                    self._idle.notify_all()

        with self._counting:
            self._in_background += 1
        return in_thread(counted, daemon=True)

    def wait_until_idle(self) -> None:
        """Calls that nobody waits for any more are paid for all the same."""
        with self._idle:
            self._idle.wait_for(lambda: not self.replay.matching or not (self._operations or self._in_background))

    def write(self, kind: str, **fields: object) -> None:
        if self.live is not None:
            self.live.journal.write(kind, **fields)

    def operation(self) -> _Unscorable:
        """Our work for the subject, which the watchdog does not count. It is `unscorable`."""
        return _Operation(self, ())

    def unscorable(self, *passing: type[Exception]) -> _Unscorable:
        """Any failure in here, but for those `passing`, halts this operation and every later one."""
        return _Unscorable(self, passing)

    @contextmanager
    def subjects_code(self, step: str | None = None) -> Iterator[None]:
        """What runs in here is timed, and the files that it opens are seen. No `except:` there gets past a halt."""
        self._start_clock(step)
        try:
            with listening(self._see_file if self.live and self.live.on_file else None):
                yield
        except Halt as halt:
            self.halt = self.halt or halt
        finally:
            self._pause_clock()
            self.raise_halt()

    def raise_halt(self) -> None:
        if self.live is not None and self.live.watchdog is not None and self.live.watchdog.hang is not None:
            self.halt = self.halt or Halt(self.live.watchdog.hang)
        if self.halt is not None:
            raise self.halt

    def _halted_by(self, error: Exception) -> Halt:
        self._failure = self._failure or error
        self.halt = self.halt or Halt(error)
        return self.halt

    def _begin_operation(self) -> None:
        with self._counting:
            if getattr(self._this_thread, "is_busy", False) or (self._operations and self.replay.matching is None):
                raise self._halted_by(RuntimeError(_ONE_AT_A_TIME))
            self._operations += 1
            self._this_thread.is_busy = True
            self._pause_clock()

    def _end_operation(self) -> None:
        with self._counting:
            self._operations -= 1
            self._this_thread.is_busy = False
            if not self._operations:
                self._start_clock()
                if self.replay.matching is not None:
                    self._idle.notify_all()

    def _admit(self, meter: Meter, role: str, slot: Slot | None) -> None:
        """A replay refuses the calls that were refused, which are those that have no reply."""
        matching = self.replay.matching
        if matching is None or slot is None:
            if self.replay.has_call(self.path, self._inputs, role):
                return
        elif self.replay.has_ended and matching.has_call(slot):
            return
        if met := meter.admit() if self.live else meter.met:
            if met == "seconds" and not meter.has_called and not meter.met:  # the machine's doing, not the agent's
                raise CallError(_NO_TIME, Fault.PASSING)
            self.count_refusal()
            raise self.meet_limit(met)

    def _next_place(self) -> Json:
        with self._counting:
            self._inputs += 1
            return {"branch": self.path, "ordinal": self._inputs - 1} if self.path else {"ordinal": self._inputs - 1}

    def _obtained(self, kind: str, place: Json, asked: Json, obtain: Callable[[Live], Json]) -> Json:
        if self._last_step_failed:  # or a run that stops here would take it for the session's end
            self.write("caught", **place)
        if self.live is None or self.live.gateway.stopping.is_set():
            raise self.replay.past_the_end(kind) if self.replay.has_ended else StoppedError
        started = time.monotonic()
        entry = obtain(self.live) if kind == "step" else self._obtain_ourselves(self.live, kind, obtain)
        if kind != "call":  # a reply is kept whatever has happened meanwhile
            self.raise_halt()
        if "error" in entry and self.live.gateway.stopping.is_set():
            raise StoppedError  # Ctrl-C reaches a step's child processes too, so the error may be its doing
        self.write(kind, **place, asked=asked, seconds=round(time.monotonic() - started, 3), **entry)
        return entry

    def _obtain_ourselves(self, live: Live, kind: str, obtain: Callable[[Live], Json]) -> Json:
        try:
            with live.quarantine.lifted() if live.quarantine and kind == "nearest" else nullcontext():
                return obtain(live)
        except (CallError, RunError, StoppedError):
            raise
        except Exception as error:
            raise RunError(redact(f"GoalGraph could not serve a session: {type(error).__name__}: {error}")) from None

    def _ask(self, place: Json, asked: Json, files: dict[str, str], build: Callable[[], Request], live: Live) -> Json:
        if files:  # first, so that a full disk wastes no reply
            live.journal.keep(files)
        request, failures = build(), list[str]()
        if live.outbox is not None and live.outbox.takes(request.settings):
            if self.replay.matching is not None:
                raise RunError(
                    "runner.batch=on needs a subject that can be replayed in order, and this one uses an endpoint, "
                    "a command or its folder. Run it without."
                )
            raise live.outbox.leave(place, asked, request.seed)

        def on_failure(reason: str) -> None:
            failures.append(reason)
            self.write("failure", **place, reason=reason)

        send = partial(live.gateway.complete, tell=live.watcher.tell) if live.watcher else live.gateway.complete

        def complete(request: Request) -> Reply:
            return self.activity.follow(send, request, on_failure) if self._programs else send(request, on_failure)

        reply, waited = _timed(complete, request, self.meter) if self.meter else (complete(request), 0.0)
        if live.watcher is not None:
            live.watcher.add_usage(Usage.of(reply))
            if reply.fallback and failures:
                live.watcher.tell(f"Fell back to {reply.fallback} after {failures[0]}")
        is_late = self.meter is not None and is_limited(request.role) and self.meter.overtime() >= 0
        timing = {"waited": waited > _SHORTEST_WAIT and round(waited, 3), "late": is_late}
        return answer_fields(request, reply) | {name: value for name, value in timing.items() if value}

    def _start_clock(self, step: str | None = None) -> None:
        if self.live is not None and self.live.watchdog is not None:
            self.live.watchdog.start(self.path, step)

    def _pause_clock(self) -> None:
        if self.live is not None and self.live.watchdog is not None:
            self.live.watchdog.pause(self.path)

    def _see_file(self, path: str, writes: bool) -> None:
        assert self.live is not None and self.live.on_file is not None
        with self.unscorable():
            self.live.on_file(path, writes)


class _Unscorable:
    """A class, since each call passes through several of these, and a generator costs four times as much."""

    __slots__ = ("_branch", "_passing", "_token")

    def __init__(self, branch: Branch, passing: tuple[type[Exception], ...]) -> None:
        self._branch = branch
        self._passing = passing

    def __enter__(self) -> None:
        self._branch.raise_halt()
        self._token = LISTENER.set(None)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        LISTENER.reset(self._token)
        if isinstance(error, Exception) and not isinstance(error, self._passing):
            raise self._branch._halted_by(error) from None


class _Operation(_Unscorable):
    __slots__ = ()

    def __enter__(self) -> None:
        self._branch.raise_halt()
        self._branch._begin_operation()
        self._token = LISTENER.set(None)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._branch._end_operation()
        super().__exit__(kind, error, traceback)


def _timed(complete: Callable[[Request], Reply], request: Request, meter: Meter) -> tuple[Reply, float]:
    """The reply, and the seconds before the try that got it."""
    tries = [time.monotonic()]

    def on_try() -> None:
        tries.append(time.monotonic())
        if request.on_try is not None:
            request.on_try()

    meter.start_call()
    try:
        reply = complete(replace(request, on_try=on_try))
    finally:
        meter.end_call(tries[-1] if is_limited(request.role) else None)
    return reply, tries[-1] - tries[0]


def answer_fields(request: Request, reply: Reply) -> Json:
    """What a `call` entry holds of its reply."""
    fits = {} if request.schema is None or reply.tool_calls else {"fits": _fits(reply, request.schema)}
    return {"seed": request.seed, "reply": reply_to_json(reply), **fits}


def _fits(reply: Reply, schema: Json) -> bool:
    """What is left whole inside JSON that was cut off is not the answer, even if it has the answer's shape."""
    is_whole = reply.finish_reason == "stop" or closes_its_first_bracket(reply.text)
    return is_whole and parse_against(reply.text, schema) is not None
