"""Caps on calls, tokens and cost. The count is in a file, so that every process of a run draws on the same one."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from threading import Lock

from filelock import FileLock

from goalgraph.errors import RunError
from goalgraph.session import Reply

_LAYOUT = struct.Struct("<qqd")  # of a fixed size, so that a full disk cannot keep it from being rewritten


@dataclass(frozen=True)
class Caps:
    """None is no cap. `max_cost` is in US dollars."""

    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None


@dataclass
class Spent:
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0


def cap_reached(caps: Caps, spent: Spent) -> str | None:
    """Why no further call may start, if none may."""
    amounts = (f"{spent.calls:,} calls", f"{spent.tokens:,} tokens", f"${spent.cost:,.4f}")
    for (name, cap), used, amount in zip(vars(caps).items(), astuple(spent), amounts, strict=True):
        if cap is not None and used >= cap:
            return f"Stopped at the cap runner.{name}={cap:.15g}, with {amount} spent in all. Raise it to go on."
    return None


class Budget:
    """A call is counted before it starts, and its tokens and cost when it has been answered."""

    def __init__(self, caps: Caps, ledger: Path) -> None:
        self._caps = caps
        self._ledger = ledger
        self._among_threads = Lock()
        self._among_processes = FileLock(ledger.with_suffix(".lock"))

    def start_from(self, spent: Spent) -> None:
        self._ledger.write_bytes(_LAYOUT.pack(*astuple(spent)))

    def reserve(self) -> None:
        with self._spent() as spent:
            if reason := cap_reached(self._caps, spent):
                raise RunError(reason)
            spent.calls += 1

    def settle(self, reply: Reply | None) -> None:
        """None gives back the place of a call that got no reply."""
        with self._spent() as spent:
            if reply is None:
                spent.calls -= 1
            else:
                spent.tokens += reply.input_tokens + reply.output_tokens
                spent.cost += reply.cost or 0.0

    @contextmanager
    def _spent(self) -> Iterator[Spent]:
        with self._among_threads, self._among_processes.acquire(poll_interval=0.002), self._ledger.open("r+b") as file:
            spent = Spent(*_LAYOUT.unpack(file.read()))
            yield spent
            file.seek(0)
            file.write(_LAYOUT.pack(*astuple(spent)))
