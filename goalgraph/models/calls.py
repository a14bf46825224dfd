"""A call to a model and its failures, as every client has them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply


@dataclass(frozen=True)
class Native:
    """A request as an agent wrote it, for a provider whose own format has this `path`.

    `parameters` are the fields that we have names for, and `body` the rest. `on_answer` gets the body that was sent,
    and the answer to it.
    """

    path: str
    body: Json
    parameters: Json
    headers: Mapping[str, str]
    on_answer: Callable[[Json, Json], None] = lambda body, answer: None


@dataclass(frozen=True)
class Request:
    """One model call. `session_id` and `role` tell the embedded engine whose prompt prefix to reuse.

    `parameters` are this call's own. By the time that a client gets the request, they are in its `settings`.
    """

    settings: ModelSettings
    messages: list[Json]
    seed: int
    schema: Json | None = None
    tools: list[Json] | None = None
    session_id: str = ""
    role: str = ""
    parameters: Json | None = None
    on_try: Callable[[], None] | None = None  # is told as each try is sent
    native: Native | None = None


class Fault(Enum):
    PASSING = auto()  # worth another try: a time-out, a server error
    BUSY = auto()  # a rate limit: worth another try, with fewer calls at once
    UNREACHABLE = auto()  # nothing is listening
    REJECTED = auto()  # this request was refused, but others may do
    FINAL = auto()  # refused for what it holds, as too long or by a filter: asking again would only repeat that
    FATAL = auto()  # no request will do: a bad key, an unknown model, no quota


class CallError(Exception):
    """A model gave no reply."""

    def __init__(self, reason: str, fault: Fault, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after


class KeylessError(CallError):
    """A server that was sent no key answered 401 or 403."""


class StoppedError(Exception):
    """The run was told to stop, so a call was not made."""


class Client(Protocol):
    def complete(self, request: Request) -> Reply:
        """Make exactly one attempt, or raise CallError."""

    def check(self, settings: ModelSettings) -> object:
        """Raise BadInputError for a parameter that the model does not take."""


def text_of(message: Json) -> str:
    """A chat message's text, whether its content is a string or a list of parts."""
    content = message.get("content") or ""
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if isinstance(part, dict))
    return str(content)


def before_stop(text: str, stops: tuple[str, ...] | None) -> str:
    """The text up to the first of `stops`, for a model on this machine."""
    return text[: min((text.index(stop) for stop in stops or () if stop in text), default=None)]
