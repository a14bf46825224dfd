"""The `Session` that subjects get: it replays its journal, then carries on and writes to it."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from random import Random
from threading import Lock
from typing import Any, TypeVar, cast

from goalgraph.errors import RunError, hint
from goalgraph.models.client import CallError, Request
from goalgraph.models.gateway import Gateway, StoppedError
from goalgraph.models.structured import parse_against
from goalgraph.seeds import derive_seed, digest
from goalgraph.session import Config, Json, Match, Reply
from goalgraph.study.config.settings import models_of
from goalgraph.study.experiment import Experiment
from goalgraph.study.playing import arguments
from goalgraph.study.playing.inheritance import Link
from goalgraph.study.playing.progress import Progress
from goalgraph.study.playing.replay import DivergedError, Replay, describe_error, recreate_error
from goalgraph.study.storage.journal import JournalWriter, reply_from_json, reply_to_json
from goalgraph.study.storage.usage import Usage
from goalgraph.study.values import plain

T = TypeVar("T")


class Halt(BaseException):
    """Unwinds a subject. It is no Exception, so `except Exception` cannot score a failure as an answer."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


@dataclass(frozen=True)
class Live:
    """What a session needs to go past its journal."""

    gateway: Gateway
    journal: JournalWriter
    progress: Progress


class JournalledSession:
    """Without `live` it only replays, and halts with StoppedError where its journal ends."""

    def __init__(self, experiment: Experiment, link: Link, entries: list[Json], live: Live | None) -> None:
        assignment, self._inheritance = link
        settings = plain(experiment.settings[assignment.arm])  # copies, so that no session can change another's
        items, index = experiment.items, assignment.item_index
        self._read: set[str] = set()
        self._read_arm = False
        self.config = Config(settings, self._read)
        self.replicate = assignment.replicate
        self.item = None if items is None or index is None else plain(items[index])
        self.rng = Random(assignment.seed)
        self.block_rng = Random(assignment.block_seed)
        self._experiment = experiment
        self._assignment = assignment
        self._models = models_of(settings)
        self._replay = Replay(entries, experiment.plan.columns_read())
        self._live = live
        self._inputs = 0
        self._turns = 0
        self._turn_columns: set[str] = set()
        self._turn_usage = Usage()
        self._steps: Counter[str] = Counter()
        self._busy = Lock()
        self._halt: Halt | None = None

    @property
    def arm(self) -> str:
        self._read_arm = True
        return self._assignment.arm

    def play(self) -> None:
        """Run the subject to its end. Raises Halt, or whatever the subject raises."""
        try:
            returned = self._experiment.subject(self)
        finally:
            if self._halt is not None:  # even a bare `except:` does not get past a failure
                raise self._halt
        with self._operation():
            outcomes = arguments.plain_columns({} if returned is None else returned, asdict(self._assignment))
            self._replay.check_end(self._inputs, outcomes)
            arguments.check_outcomes(outcomes, self._turn_columns, self._experiment.plan, self._assignment.arm)
            self._write("end", outcomes=outcomes, **self._reading())

    def ask(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
    ) -> Reply:
        if role not in self._models:
            raise ValueError(f"there is no model block '{role}' in the settings. {hint(role, self._models)}")
        asked = arguments.plain_call(role, messages, schema, tools)
        reply = reply_from_json(self._input("call", asked, lambda live: self._call(asked, live))["reply"])
        self._turn_usage += Usage.of(reply)
        return reply if schema is None else replace(reply, data=parse_against(reply.text, asked["schema"]))

    def nearest(self, text: str, candidates: Sequence[str], k: int = 1) -> list[Match]:
        if not candidates:
            return []

        def search(live: Live) -> Json:
            return {"matches": [asdict(each) for each in live.gateway.embedder.nearest(text, candidates, k)]}

        asked = {"text": text, "candidates": digest(list(candidates)), "k": k}
        return [Match(**each) for each in self._input("nearest", asked, search)["matches"]]

    def step(self, name: str, function: Callable[[], T]) -> T:
        if not isinstance(name, str) or not callable(function):
            raise TypeError('step takes a name and a function, such as step("clock", lambda: time.time())')
        self._steps[name] += 1
        raised: list[Exception] = []

        def run(_: Live) -> Json:
            try:
                with self._own_randomness(name):
                    result = function()
            except Exception as error:
                raised.append(error)
                return {"error": describe_error(error)}
            return {"result": plain(result)}

        # Replay skips the function, so the journal must remember what it read.
        entry = self._input("step", {"name": name}, lambda live: run(live) | self._reading())
        self._read.update(entry["read"])
        self._read_arm |= entry["read_arm"]
        if "error" in entry:
            raise raised[0] if raised else recreate_error(entry["error"])
        return cast(T, entry["result"])

    def record(self, /, **row: Any) -> None:
        with self._operation():
            turn = self._turns + 1
            own = arguments.plain_columns(row, asdict(self._assignment) | {"turn": turn})
            usage = {name: value for name, value in self._turn_usage.columns().items() if name not in own}
            whole = {"turn": turn, **own, **usage}
            if not self._replay.has_row(whole):
                self._write("row", row=whole)
                if self._live is not None:
                    self._live.progress.add_turn(self._assignment.session_id)
            self._turns, self._turn_usage = turn, Usage()
            self._turn_columns.update(whole)

    def attach(self, name: str, data: Any) -> None:
        content = arguments.attachment_content(name, data)
        with self._operation():
            if self._replay.attachments.get(name) != content:
                self._write("attachment", name=name, content=content)
                self._replay.attachments[name] = content

    def inherit(self, name: str, *, stage: str | None = None) -> bytes | None:
        return self._inheritance.artifact(name, stage)

    def _reading(self) -> Json:
        return {"read": sorted(self._read), "read_arm": self._read_arm}

    def _input(self, kind: str, asked: Json, obtain: Callable[[Live], Json]) -> Json:
        """The next thing learnt from outside: from the journal if it is there, else obtained and journalled."""
        with self._operation():
            entry = self._replay.input(self._inputs, kind, asked)
            if entry is None:
                if self._live is None or self._live.gateway.stopping.is_set():
                    raise StoppedError
                started = time.monotonic()
                entry = obtain(self._live)
                seconds = round(time.monotonic() - started, 3)
                self._write(kind, ordinal=self._inputs, asked=asked, seconds=seconds, **entry)
            self._inputs += 1
            return entry

    def _call(self, asked: Json, live: Live) -> Json:
        request = Request(
            settings=self._models[asked["role"]],
            seed=derive_seed(self._assignment.seed, "call", self._inputs),
            session_id=self._assignment.session_id,
            **asked,
        )
        reply = live.gateway.complete(
            request, lambda reason: self._write("failure", ordinal=self._inputs, reason=reason)
        )
        live.progress.add_usage(Usage.of(reply))
        structured = request.schema is not None and not reply.tool_calls
        fits = {"fits": parse_against(reply.text, asked["schema"]) is not None} if structured else {}
        return {"seed": request.seed, "reply": reply_to_json(reply), **fits}

    def _write(self, kind: str, **fields: object) -> None:
        if self._live is not None:
            try:
                self._live.journal.write(kind, **fields)
            except OSError as error:
                raise RunError(f"Cannot write to the journal: {error}.") from None

    @contextmanager
    def _operation(self) -> Iterator[None]:
        """One at a time, since replay goes by their order. A failure halts this one and every later one."""
        if self._halt is not None:
            raise self._halt
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("a session does one thing at a time: do not use it inside a step or from two threads")
        try:
            yield
        except (CallError, DivergedError, RunError, StoppedError) as error:
            self._halt = Halt(error)
            raise self._halt from None
        finally:
            self._busy.release()

    @contextmanager
    def _own_randomness(self, name: str) -> Iterator[None]:
        """Replay skips a step, so what it draws must not move the streams that the subject draws from."""
        streams = ((self.rng, self._assignment.seed), (self.block_rng, self._assignment.block_seed))
        states = [stream.getstate() for stream, _ in streams]
        for stream, seed in streams:
            stream.seed(derive_seed(seed, "step", name, self._steps[name]))
        try:
            yield
        finally:
            for (stream, _), state in zip(streams, states, strict=True):
                stream.setstate(state)
