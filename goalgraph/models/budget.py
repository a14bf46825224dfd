"""Caps on calls, tokens and cost, for the threads of one process or for every process of a run."""

import secrets
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from threading import Condition, Event

from filelock import FileLock, Timeout

from goalgraph.errors import RunError
from goalgraph.models.calls import StoppedError
from goalgraph.session import Reply

DEFAULT_MAX_COST = 10.0
_LAYOUT = struct.Struct("<qqdd")  # of a fixed size, so that a full disk cannot keep it from being rewritten
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Caps:
    """None is no cap, except that cost always has one. `max_cost` is in US dollars."""

    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None

    @property
    def cost_limit(self) -> float:
        return DEFAULT_MAX_COST if self.max_cost is None else self.max_cost


@dataclass
class Spent:
    """`held` is the most that the calls in flight can cost."""

    calls: int = 0
    tokens: int = 0
    cost: float = 0.0
    held: float = 0.0


def cap_reached(caps: Caps, spent: Spent) -> str | None:
    """Why no further call may start, if none may."""
    for name, cap, used, amount in (
        ("max_calls", caps.max_calls, spent.calls, f"{spent.calls:,} calls"),
        ("max_tokens", caps.max_tokens, spent.tokens, f"{spent.tokens:,} tokens"),
        ("max_cost", caps.cost_limit, spent.cost, f"${spent.cost:,.4f}"),
    ):
        if cap is not None and used >= cap:
            which = "cap" if getattr(caps, name) is not None else "default cap"
            return f"Stopped at the {which} runner.{name}={cap:.15g}, with {amount} spent in all. Raise it to go on."
    return None


class Budget:
    """A call is counted before it starts, and its tokens and cost when it has been answered.

    A call waits while those in flight could use up the money, so that cost passes its cap by one call at most.
    """

    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self._changed = Condition()
        self._count = Spent()
        self._in_flight = 0

    def start_from(self, spent: Spent) -> None:
        self._count = spent

    def covers(self, most: float) -> bool:
        """Whether a call that can cost `most` is counted. Under the default cap alone, one with no price is not."""
        return most > 0 or self.caps != Caps()

    def reserve(self, reckon: Callable[[], float], most: float, stopping: Event) -> float:
        """Hold `most` for a call, and return what was held. After a wait, `reckon` may know better."""
        with self._changed:
            while not self._take_place(most):
                if stopping.is_set():
                    raise StoppedError
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)
                most = reckon()
        return most

    def settle(self, most: float, reply: Reply | None) -> None:
        """None gives back the place of a call that got no reply."""
        with self._changed, self._spent() as spent:
            self._leave()
            self._changed.notify()
            spent.held -= most
            if reply is None:
                spent.calls -= 1
            else:
                spent.tokens += reply.input_tokens + reply.output_tokens
                spent.cost += reply.cost or 0.0

    def _take_place(self, most: float) -> bool:
        with self._spent() as spent:
            if reason := cap_reached(self.caps, spent):
                raise RunError(reason)
            if most and spent.cost + spent.held >= self.caps.cost_limit:
                if self._is_anyone_calling():
                    return False
                spent.held = 0.0  # it was held by a worker that has died
            self._enter()
            spent.calls += 1
            spent.held += most
            return True

    @contextmanager
    def _spent(self) -> Iterator[Spent]:
        yield self._count

    def _enter(self) -> None:
        self._in_flight += 1

    def _leave(self) -> None:
        self._in_flight -= 1

    def _is_anyone_calling(self) -> bool:
        return self._in_flight > 0


class SharedBudget(Budget):
    """The count is in a file. A process holds a lock of its own while it has calls in flight, which its death frees."""

    def __init__(self, caps: Caps, ledger: Path) -> None:
        super().__init__(caps)
        self._ledger = ledger
        self._among_processes = FileLock(ledger.with_suffix(".lock"))
        self._calling = FileLock(ledger.with_name(f"{secrets.token_hex(8)}.calling"), thread_local=False)

    def start_from(self, spent: Spent) -> None:
        self._ledger.write_bytes(_LAYOUT.pack(*astuple(spent)))

    @contextmanager
    def _spent(self) -> Iterator[Spent]:
        with self._among_processes.acquire(poll_interval=0.002), self._ledger.open("r+b") as file:
            spent = Spent(*_LAYOUT.unpack(file.read()))
            yield spent
            file.seek(0)
            file.write(_LAYOUT.pack(*astuple(spent)))

    def _enter(self) -> None:
        self._calling.acquire()

    def _leave(self) -> None:
        self._calling.release()

    def _is_anyone_calling(self) -> bool:
        try:
            for path in self._ledger.parent.glob("*.calling"):
                with FileLock(path).acquire(blocking=False):
                    pass
        except Timeout:
            return True
        return False
