"""The `Session` that subjects get: it replays its journal, then carries on and writes to it."""

from __future__ import annotations

import errno
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from random import Random
from threading import Semaphore
from typing import Any, TypeVar, cast

from goalgraph.errors import RunError, hint
from goalgraph.models.client import Request
from goalgraph.models.structured import parse_against
from goalgraph.seeds import derive_seed, digest
from goalgraph.session import Config, Json, Match, Reply, Session
from goalgraph.study.config.settings import models_of
from goalgraph.study.playing import arguments
from goalgraph.study.playing.halt import Halt
from goalgraph.study.playing.replay import DivergedError, Replay, describe_error, recreate_error
from goalgraph.study.playing.spec import SessionSpec
from goalgraph.study.playing.strand import Live, Strand
from goalgraph.study.playing.watchdog import in_thread
from goalgraph.study.storage.journal import reply_from_json
from goalgraph.study.storage.usage import Usage, answering_columns, beside_measured
from goalgraph.study.values import plain

T = TypeVar("T")


def play_session(spec: SessionSpec, entries: list[Json], live: Live | None) -> Json:
    """Run the subject to its end, and return its outcomes. Raises Halt, or whatever the subject raises."""
    trunk = Strand(Replay(entries, spec.columns_read), live, spec.assignment.seed)
    session = JournalledSession(spec, trunk, _Reading())
    return live.watchdog.watch(session.finish) if live and live.watchdog else session.finish()


@dataclass
class _Reading:
    """What the subject has looked at, in any branch."""

    settings: set[str] = field(default_factory=set)
    arm: bool = False

    def as_json(self) -> Json:
        return {"read": sorted(self.settings), "read_arm": self.arm}


class JournalledSession:
    def __init__(self, spec: SessionSpec, strand: Strand, reading: _Reading) -> None:
        settings = plain(spec.settings)  # copies, so that no session can change another's
        block_seed = spec.assignment.block_seed
        self._block_seed = derive_seed(block_seed, "branch", strand.branch) if strand.branch else block_seed
        self.config = Config(settings, reading.settings)
        self.replicate = spec.assignment.replicate
        self.item = plain(spec.item)
        self.rng = Random(strand.seed)
        self.block_rng = Random(self._block_seed)
        self._spec = spec
        self._strand = strand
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
        with self._strand.operation():
            outcomes = arguments.plain_columns({} if returned is None else returned, vars(self._spec.assignment))
            self._strand.replay.check_end(outcomes)
            if self._spec.check_outcomes is not None:
                self._spec.check_outcomes(outcomes, self._turn_columns)
            if not self._strand.replay.has_ended:
                self._strand.write("end", outcomes=outcomes, **self._reading.as_json())
        return outcomes

    def ask(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
    ) -> Reply:
        with self._strand.unscorable():
            if role not in self._models:
                raise ValueError(f"there is no model block '{role}' in the settings. {hint(role, self._models)}")
            asked = arguments.plain_call(role, messages, schema, tools)
            model, session_id = self._models[role], self._spec.assignment.session_id
            entry = self._strand.call(asked, lambda seed: Request(model, seed=seed, session_id=session_id, **asked))
            reply = reply_from_json(entry["reply"])
            self._turn_replies.append((role, reply))
            return reply if schema is None else replace(reply, data=parse_against(reply.text, asked["schema"]))

    def nearest(self, text: str, candidates: Sequence[str], k: int = 1) -> list[Match]:
        if not candidates:
            return []

        def search(live: Live) -> Json:
            return {"matches": [asdict(each) for each in live.gateway.embedder.nearest(text, candidates, k)]}

        asked = {"text": text, "candidates": digest(list(candidates)), "k": k}
        return [Match(**each) for each in self._strand.input("nearest", asked, search)["matches"]]

    def rank(self, texts: Sequence[str], candidates: Sequence[str], k: int = 1) -> list[list[tuple[int, float]]]:
        if not texts or not candidates:
            return [[] for _ in texts]

        def search(live: Live) -> Json:
            return {"ranks": live.gateway.embedder.rank(texts, candidates, k)}

        joined = "\0".join(candidates).encode(errors="surrogatepass")  # JSON would take longer than the search
        asked = {"texts": list(texts), "candidates": hashlib.sha256(joined).hexdigest(), "k": k}
        return [list(map(tuple, ranked)) for ranked in self._strand.input("nearest", asked, search)["ranks"]]

    def step(self, name: str, function: Callable[[], T]) -> T:
        if not isinstance(name, str) or not callable(function):
            raise TypeError('step takes a name and a function, such as step("clock", lambda: time.time())')
        self._steps[name] += 1
        raised: list[Exception] = []

        def run(live: Live) -> Json:
            if live.quarantine is not None:
                live.quarantine.admit_step(name)
            try:
                with self._own_randomness(name), self._strand.subjects_code(name):
                    result = function()
            except Exception as error:
                if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE):
                    raise  # the other sessions' doing, not the tool's
                raised.append(error)
                return {"error": describe_error(error)}
            return {"result": plain(result, infinite=True)}

        # Replay skips the function, so the journal must remember what it read.
        entry = self._strand.input("step", {"name": name}, lambda live: run(live) | self._reading.as_json())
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
        with self._strand.operation():
            sessions = [
                JournalledSession(self._spec, each, self._reading) for each in self._strand.branches([*branches])
            ]
            plays = [partial(each._run, play) for each, play in zip(sessions, branches.values(), strict=True)]
            live = self._strand.live
            futures = _play_all(plays, at_once or len(plays), may_be_left=bool(live and live.watchdog))
        errors = [error for each in futures if (error := each.exception()) is not None]
        if halts := [each for each in errors if isinstance(each, Halt)]:
            self._strand.halt = next(
                (each for each in halts if isinstance(each.cause, DivergedError | RunError)), halts[0]
            )
            raise self._strand.halt
        self._turn_replies += [reply for each in sessions for reply in each._turn_replies]
        if errors:
            raise errors[0]
        for release in (release for each in sessions for release in each._held):
            release(self)
        return {name: future.result() for name, future in zip(branches, futures, strict=True)}

    def record(self, /, **row: Any) -> None:
        known = vars(self._spec.assignment) | ({} if self._strand.branch else {"turn": self._turns + 1})
        self._add_row(arguments.plain_columns(row, known), self._turn_replies)
        self._turn_replies = []

    def attach(self, name: str, data: Any) -> None:
        self._add_attachment(name, arguments.attachment_content(name, data))

    def inherit(self, name: str, *, stage: str | None = None) -> bytes | None:
        with self._strand.unscorable(ValueError):
            return None if self._spec.inheritance is None else self._spec.inheritance.artifact(name, stage)

    def _run(self, play: Callable[[Session], T]) -> T:
        live = self._strand.live
        with live.quarantine.imposed() if live and live.quarantine else nullcontext(), self._strand.subjects_code():
            return play(self)

    def _add_row(self, own: Json, replies: list[tuple[str, Reply]]) -> None:
        strand = self._strand
        with strand.operation():
            if strand.branch:
                self._held.append(lambda parent: parent._add_row(own, replies))
                return
            usage = sum((Usage.of(reply) for _, reply in replies), Usage())
            measured = usage.columns() | answering_columns(replies)
            whole = {"turn": self._turns + 1, **beside_measured(own, measured, self._spec.columns_read)}
            if not strand.replay.has_row(whole):
                strand.write("row", row=whole)
                if strand.live is not None and strand.live.watcher is not None:
                    strand.live.watcher.add_turn(self._spec.assignment.session_id)
            self._turns += 1
            self._turn_columns.update(whole)

    def _add_attachment(self, name: str, content: Json) -> None:
        strand = self._strand
        with strand.operation():
            if strand.branch:
                self._held.append(lambda parent: parent._add_attachment(name, content))
            elif strand.replay.attachments.get(name) != content and not strand.replay.has_ended:
                strand.write("attachment", name=name, content=content)
                strand.replay.attachments[name] = content

    @contextmanager
    def _own_randomness(self, name: str) -> Iterator[None]:
        """Replay skips a step, so what it draws must not move the streams that the subject draws from."""
        streams = ((self.rng, self._strand.seed), (self.block_rng, self._block_seed))
        states = [stream.getstate() for stream, _ in streams]
        for stream, seed in streams:
            stream.seed(derive_seed(seed, "step", name, self._steps[name]))
        try:
            yield
        finally:
            for (stream, _), state in zip(streams, states, strict=True):
                stream.setstate(state)


def _play_all(plays: Sequence[Callable[[], T]], at_once: int, *, may_be_left: bool) -> list[Future[T]]:
    places, futures = Semaphore(at_once), []
    for play in plays:
        places.acquire()
        futures.append(in_thread(play, daemon=may_be_left))
        futures[-1].add_done_callback(lambda _: places.release())
    wait(futures)
    return futures
