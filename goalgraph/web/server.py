"""Listens, and ends without waiting for any model."""

import gc
import os
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from goalgraph.errors import BadInputError
from goalgraph.web.access import access_for
from goalgraph.web.app import create_app
from goalgraph.web.chats.settings.defaults import read_defaults
from goalgraph.web.chats.workspace import Workspace
from goalgraph.web.studies.cases import Source
from goalgraph.web.studies.status import load_what_results_need

TOKEN_VARIABLE = "GOALGRAPH_TOKEN"


class _Server(uvicorn.Server):
    workspace: Workspace

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.workspace.stop_turns()  # or each request that waits for one would hold the end up
        await super().shutdown(sockets)


def serve(
    host: str,
    port: int,
    names: Sequence[str],
    overrides: Mapping[str, str],
    tell: Callable[[str], None],
    bundle: Path | None = None,
    logs: Source | None = None,
) -> None:
    given = _given_token()
    access = access_for(host, names, given)
    defaults = read_defaults(overrides)
    with _listen(host, port) as listener, closing(Workspace(defaults)) as workspace:
        app = create_app(workspace, access, logs)
        load_what_results_need(workspace.store)
        # No access log: the link with the token would be in it.
        server = _Server(uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=3))
        server.workspace = workspace
        address = _address(host, listener.getsockname()[1])
        workspace.log.note(f"serving {workspace.store} at {address}")
        query = f"?token={f'${TOKEN_VARIABLE}' if given else access.token}" if access.token else ""
        tell(f"GoalGraph is at {address}/{query}\nIt keeps its chats in {workspace.store}. Ctrl-C ends it.")
        if bundle:
            tell(f"{bundle} is at {address}/studies. That folder is temporary, and goes when the app ends.")
        if logs:
            tell(f"The logs are at {address}{logs.heading.url}")
        if (defaults.runner.max_calls, defaults.runner.max_tokens) != (None, None):
            tell("The caps on calls and tokens in conf/ hold for studies and workflows. A chat's cap is on cost.")
        if access.names:
            tell("Whoever has the token can spend your keys, and the connection is not encrypted.")
        gc.freeze()  # or reading a large study would have the collector walk every module, several times
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _given_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not re.fullmatch(r"[\w.~-]{16,200}", token, re.ASCII):
        raise BadInputError(f"{TOKEN_VARIABLE} must be 16 to 200 letters, digits, '-', '_', '.' or '~'.")
    return token or None


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise BadInputError("--port takes a number from 0 to 65535.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise BadInputError(f"Cannot listen on {host}, port {port}: {error}. Try another --port or --host.") from None
    # asyncio would do this only for a socket of its own making. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, port: int) -> str:
    shown = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{shown}:{port}"
