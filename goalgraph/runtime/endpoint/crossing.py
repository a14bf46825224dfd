"""Catches an agent that calls another session's endpoint, as one does whose client or variables sessions share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from goalgraph.errors import RunError
from goalgraph.runtime.branch import Branch
from goalgraph.runtime.endpoint.listener import LOOPBACK

_ON_CONNECT: ContextVar[Callable[[int], None] | None] = ContextVar("endpoint check", default=None)


@contextmanager
def owning(port: int, branch: Branch, session_id: str) -> Iterator[None]:
    """Meanwhile, a connection from this thread or its tasks to another session's port stops the run."""
    owners = branch.live.endpoints.owners if branch.live else {}

    def check(other: int) -> None:
        if (owner := owners.get(other, session_id)) != session_id:
            with branch.unscorable():
                raise RunError(
                    f"The agent of {session_id} called the endpoint of {owner}. Sessions share this process, so a "
                    "client made at import, or os.environ, is everyone's. Make a client in each session, or set "
                    "runner.backend=processes; then start afresh with --name NEW_NAME."
                )

    _add_hook()
    before, owners[port] = _ON_CONNECT.get(), session_id
    _ON_CONNECT.set(check)
    try:
        yield
    finally:
        _ON_CONNECT.set(before)
        owners.pop(port, None)


@cache
def _add_hook() -> None:
    """Once, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (check := _ON_CONNECT.get()) and arguments[1][0] == LOOPBACK:
            check(arguments[1][1])

    sys.addaudithook(hook)
