"""Asks a model one short question, to see whether it answers."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Event, Thread

from goalgraph._util.environment import redact
from goalgraph.models.calls import Request
from goalgraph.models.settings import ModelSettings
from goalgraph.web.chats.storage.files import writable
from goalgraph.web.chats.workspace import Workspace


@dataclass(frozen=True)
class ConnectionTest:
    """`message` is the model's reply, or why there was none."""

    success: bool
    model: str
    message: str
    seconds: float


def try_model(workspace: Workspace, model: ModelSettings) -> Future[ConnectionTest]:
    """One attempt, with no retry and no fallback, in a thread of its own."""
    done: Future[ConnectionTest] = Future()
    done.set_running_or_notify_cancel()
    Thread(target=lambda: done.set_result(_try(workspace, model)), name="connection test", daemon=True).start()
    return done


def _try(workspace: Workspace, model: ModelSettings) -> ConnectionTest:
    alone = model.model_copy(update={"max_tokens": min(model.max_tokens, 32), "strict_provider": True})
    request = Request(alone, [{"role": "user", "content": "Say hello in five words."}], seed=0)
    started, stopping, failures = time.monotonic(), Event(), list[str]()

    def give_up(reason: str) -> None:
        failures.append(reason)
        stopping.set()

    try:
        with workspace.switchboard.line("", stopping, lambda activity: None) as gateway:
            success, message = True, gateway.complete(request, give_up).text or "It answered, with no text."
    except Exception as error:  # whatever went wrong is the result of the test
        success, message = False, str(error) or next(iter(failures), type(error).__name__)
    workspace.log.note(f"connection test of {model.model}: {'it answered' if success else message}")
    return ConnectionTest(success, model.model, writable(redact(message)), round(time.monotonic() - started, 2))
