"""The `Session` that a subject gets."""

from __future__ import annotations

import errno
import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from inspect import isawaitable
from pathlib import Path, PurePath
from random import Random
from threading import Lock, Semaphore
from typing import Any, NoReturn, TypeVar, cast

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed, digest
from goalgraph._util.structured import parse_against
from goalgraph.errors import LimitReached, RunError, hint
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.settings import ModelSettings, models_of
from goalgraph.runtime import arguments
from goalgraph.runtime.branch import Branch, Live
from goalgraph.runtime.commands import checked_command, open_scripts, run_command
from goalgraph.runtime.endpoint.history import History
from goalgraph.runtime.folders import SessionFolder
from goalgraph.runtime.guards import Halt, in_thread
from goalgraph.runtime.journal import reply_from_json
from goalgraph.runtime.limits import meter_for
from goalgraph.runtime.replay import DivergedError, Replay, as_journalled, describe_error, recreate_error
from goalgraph.runtime.usage import Usage, answering_columns, beside_measured
from goalgraph.session import CommandResult, Config, Endpoint, Json, Match, Reply, Session, Subject, plain

T = TypeVar("T")
_SECONDS_BETWEEN_LOOKS = 0.1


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
        automatic: By role, the parameters that the study leaves as `auto`.
        models: Those of `settings`, where sessions share them.
        folder: One that is to outlast the subject, for its scorers.
    """

    subject: Subject
    settings: Json
    assignment: Assignment
    item: Any = None
    inherit: Callable[[str, str | None], bytes | None] = lambda name, stage: None
    columns_read: Set[str] = frozenset()
    check_outcomes: Callable[[Json, set[str]], None] | None = None
    attempts: int = 1
    automatic: Mapping[str, Sequence[str]] = field(default_factory=dict)
    models: Mapping[str, ModelSettings] | None = None
    folder: SessionFolder | None = None


def run_subject(spec: SessionSpec, entries: list[Json], live: Live | None) -> Json:
    """Run the subject to its end, and return its outcomes. Raises Halt, or whatever the subject raises."""
    replay, meter = Replay(entries, spec.columns_read), meter_for(spec.settings)
    if meter is not None and (replay.matching is None or replay.has_ended):
        meter.carry_on_from(entries)
    trunk = Branch(replay, live, spec.assignment.seed, meter)
    with ExitStack() as resources:
        return JournalledSession(spec, trunk, Shared(resources)).finish()


class JournalledSession:
    def __init__(self, spec: SessionSpec, branch: Branch, shared: Shared) -> None:
        settings = plain(spec.settings)  # copies, so that no session can change another's
        block_seed = spec.assignment.block_seed
        self._block_seed = derive_seed(block_seed, "branch", branch.path) if branch.path else block_seed
        self.config = Config(settings, shared.settings)
        self.replicate = spec.assignment.replicate
        self.item = plain(spec.item)
        self.rng = Random(branch.seed)
        self.block_rng = Random(self._block_seed)
        self._spec = spec
        self._branch = branch
        self._shared = shared
        self._models = spec.models or models_of(settings)
        self._turns = 0
        self._turn_columns: set[str] = set()
        self._turn_replies: list[tuple[str, Reply]] = []
        self._steps: Counter[str] = Counter()
        # What a branch records and attaches waits for the join, so that its order never depends on timing.
        self._held: list[Callable[[JournalledSession], None]] = []

    @property
    def arm(self) -> str:
        self._shared.arm = True
        return self._spec.assignment.arm

    @property
    def folder(self) -> Path:
        if self._shared.folder is not None:
            return self._shared.folder
        self._branch.go_by_request("folder")
        with self._branch.unscorable(), self._shared.lock:
            if self._shared.folder is None:
                folder = self._spec.folder or self._shared.resources.enter_context(closing(SessionFolder()))
                self._shared.folder = folder.path
            return self._shared.folder

    def finish(self) -> Json:
        """Play the subject, and end the journal."""
        branch = self._branch
        returned = self.play_subject()
        try:
            outcomes = arguments.plain_columns({} if returned is None else returned, vars(self._spec.assignment))
            if not self._turns and self._shared.has_endpoint:
                for each in self._turn_replies:
                    self._write_row({"role": each[0], "reply": each[1].text}, [each])
            branch.replay.check_end(outcomes)
            # What a limit kept it from returning is missing, not a fault.
            if self._spec.check_outcomes is not None and (outcomes or not (branch.meter and branch.meter.met)):
                self._spec.check_outcomes(outcomes, self._turn_columns)
            if not branch.replay.has_ended:
                unused = {"abandoned": numbers} if (numbers := branch.replay.abandoned()) else {}
                kept = {"folder": name} if self._spec.folder and (name := self._spec.folder.keep()) else {}
                branch.write("end", outcomes=outcomes, **self._shared.as_json(), **unused, **kept)
        except Exception as error:
            raise Halt(error) from None
        return outcomes

    def play_subject(self) -> Any:
        """What it returns; None if a limit ended it first."""
        branch, meter = self._branch, self._branch.meter
        play, watchdog = partial(self._run, self._spec.subject), branch.live.watchdog if branch.live else None
        try:
            if watchdog is None:
                return play()
            watchdog.reason_to_give_up = branch.reason_to_give_up
            return watchdog.watch(play)
        except Halt as halt:
            is_a_hang = watchdog is not None and halt.cause is watchdog.hang and halt.cause is not branch.failure()
            if meter is None or not is_a_hang or not (meter.met or meter.overtime() >= 0):
                raise
            branch.cut_short()
        except (LimitReached, BaseExceptionGroup) as error:  # any other exception is a fault in the scoring
            is_all_limits = isinstance(error, LimitReached) or error.split(LimitReached)[1] is None
            if meter is None or meter.met is None or not is_all_limits:
                raise
        return None

    def ask(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        **parameters: Any,
    ) -> Reply:
        return self._begin_asking(role, messages, schema, tools, parameters)()

    async def ask_async(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        **parameters: Any,
    ) -> Reply:
        if self._branch.live is not None and self._branch.live.outbox is not None:  # a call for a batch does not wait
            return self.ask(role, messages, schema=schema, tools=tools, **parameters)
        self._branch.go_by_request("ask_async")
        from asyncio import wrap_future

        return await wrap_future(
            self._branch.in_background(self._begin_asking(role, messages, schema, tools, parameters))
        )

    def run(
        self,
        argv: Sequence[str | PurePath],
        env: Mapping[str, str | PurePath] | None = None,
        timeout: float | None = None,
        roles: Sequence[str] = ("actor",),
    ) -> CommandResult:
        branch = self._branch
        with branch.unscorable():
            command = checked_command(argv, env, timeout, roles, self._models.values())
        if branch.live is not None and branch.live.quarantine is not None:
            branch.halt = branch.live.quarantine.refuse_program()
        branch.go_by_request("run")
        open_scripts(command)
        with self._open_endpoint(command.roles, "run") if command.roles else nullcontext() as endpoint:
            ran = run_command(command, branch, self.folder, endpoint.env if endpoint else {})
        if isinstance(ran, OSError):
            raise ran
        return ran

    def endpoint(self, *roles: str, socket: str | Path | None = None) -> AbstractContextManager[Endpoint]:
        return self._open_endpoint(roles or ("actor",), "endpoint", None if socket is None else Path(socket).absolute())

    def _open_endpoint(
        self, roles: Sequence[str], cause: str, socket: Path | None = None
    ) -> AbstractContextManager[Endpoint]:
        """Entering it journals a `by_request` entry with this cause and the roles."""
        from goalgraph.runtime.endpoint.calls import Host  # an HTTP server would delay every other run
        from goalgraph.runtime.endpoint.opening import open_endpoint

        shared, spec = self._shared, self._spec
        shared.has_endpoint = True

        def on_reply(role: str, reply: Reply) -> None:
            self._turn_replies.append((role, reply))

        host = Host(
            self._branch,
            spec.assignment.session_id,
            spec.assignment.arm,
            self._models,
            spec.automatic,
            shared.history,
            on_reply,
        )
        return open_endpoint(host, roles, socket, cause, shared.resources.callback)

    def lose(self, reason: str) -> NoReturn:
        self._branch.go_by_request("lose")
        with self._branch.unscorable():
            raise CallError(f"the subject gave it up: {redact(str(reason))[:500]}", Fault.PASSING)

    def _begin_asking(self, role: str, messages: Any, schema: Any, tools: Any, parameters: Json) -> Callable[[], Reply]:
        with self._branch.unscorable():
            if role not in self._models:
                raise ValueError(f"there is no model block '{role}' in the settings. {hint(role, self._models)}")
            asked = arguments.plain_call(role, messages, schema, tools, parameters)
            arguments.check_parameters(self._models[role], asked)
        request = partial(Request, self._models[role], session_id=self._spec.assignment.session_id, **asked)
        make = self._branch.begin_call(asked, lambda seed: request(seed=seed))

        def ask() -> Reply:
            entry = make()
            with self._branch.unscorable():
                reply = reply_from_json(entry["reply"])
                self._turn_replies.append((role, reply))
                if schema is None or entry.get("fits") is False:
                    return reply
                return replace(reply, data=parse_against(reply.text, asked["schema"]))

        return ask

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
        entry = self._branch.input("step", {"name": name}, lambda live: run(live) | self._shared.as_json())
        self._shared.settings.update(entry["read"])
        if entry["read_arm"]:
            self._shared.arm = True
        if "error" in entry:
            raise as_journalled(raised[0], entry["error"]) if raised else recreate_error(entry["error"])
        return cast(T, entry["result"])

    def in_parallel(
        self, branches: Mapping[str, Callable[[Session], T]], *, at_once: int | None = None
    ) -> dict[str, T]:
        arguments.check_branches(branches, at_once)
        with self._branch.operation():
            sessions = [
                JournalledSession(self._spec, each, self._shared) for each in self._branch.branches([*branches])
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
        own = arguments.plain_columns(row, known)
        replies, self._turn_replies = self._turn_replies, []
        self._add_row(own, replies)

    def attach(self, name: str, data: Any) -> None:
        self._add_attachment(name, arguments.attachment_content(name, data))

    def inherit(self, name: str, *, stage: str | None = None) -> bytes | None:
        with self._branch.unscorable(ValueError):
            return self._spec.inherit(name, stage)

    def _run(self, play: Callable[[Session], T | Awaitable[T]]) -> T:
        branch, live = self._branch, self._branch.live
        with live.quarantine.imposed() if live and live.quarantine else nullcontext(), branch.subjects_code():
            try:
                returned = play(self)
                return cast(T, awaited(returned, branch) if isawaitable(returned) else returned)
            finally:
                branch.wait_until_idle()

    def _add_row(self, own: Json, replies: list[tuple[str, Reply]]) -> None:
        with self._branch.operation():
            if self._branch.path:
                self._held.append(lambda parent: parent._add_row(own, replies))
            else:
                self._write_row(own, replies)

    def _write_row(self, own: Json, replies: list[tuple[str, Reply]]) -> None:
        branch, usage = self._branch, sum((Usage.of(reply) for _, reply in replies), Usage())
        measured = usage.columns() | answering_columns(replies)
        with self._shared.lock:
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


@dataclass
class Shared:
    """What a session's branches share. `settings` and `arm` are what the subject has looked at."""

    resources: ExitStack
    settings: set[str] = field(default_factory=set)
    arm: bool = False
    folder: Path | None = None
    has_endpoint: bool = False
    history: History = field(default_factory=History)
    lock: Lock = field(default_factory=Lock)

    def as_json(self) -> Json:
        return {"read": sorted(self.settings), "read_arm": self.arm}


def awaited(coroutine: Awaitable[T], branch: Branch) -> T:
    """In an event loop of the session's own, so that one which blocks holds up no other."""
    import asyncio  # which would delay the first call of every run

    def unless_tidying(loop: asyncio.AbstractEventLoop, context: Json) -> None:
        """An SDK's client that was never closed tries to be, once collected, in whichever session is running then."""
        if str(context.get("exception")) != "Event loop is closed":
            loop.default_exception_handler(context)

    async def within_its_time() -> T:
        asyncio.get_running_loop().set_exception_handler(unless_tidying)
        task = asyncio.ensure_future(coroutine)
        while (meter := branch.meter) and meter.limits.seconds and meter.is_running and not task.done():
            await asyncio.wait([task], timeout=_SECONDS_BETWEEN_LOOKS)
            if meter.overtime() >= 0 and meter.is_running and task.cancel():
                branch.cut_short()
                break
        try:
            return await task
        except asyncio.CancelledError as error:
            if meter and meter.met:
                raise LimitReached from None
            raise RuntimeError("the subject was cancelled") from error

    return asyncio.run(within_its_time())


def _play_all(plays: Sequence[Callable[[], T]], at_once: int, *, may_be_left: bool) -> list[Future[T]]:
    places, futures = Semaphore(at_once), []
    for play in plays:
        places.acquire()
        futures.append(in_thread(play, daemon=may_be_left))
        futures[-1].add_done_callback(lambda _: places.release())
    wait(futures)
    return futures
