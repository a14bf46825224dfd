"""All that a subject sees: the `Session` protocol, the values that pass through it, and what it may `declare`."""

from __future__ import annotations

import json
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from random import Random
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Protocol, TypeVar

from goalgraph.errors import hint

if TYPE_CHECKING:
    from pydantic import BaseModel

Json = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class ToolCall:
    """A model's request to run a tool.

    Attributes:
        id: To be sent back with the tool's result.
        name: The tool's.
        arguments: None when they were not a JSON object.
    """

    id: str
    name: str
    arguments: Json | None


@dataclass(frozen=True)
class Reply:
    """What a model answered. An empty or cut-off reply is data, not an error.

    Attributes:
        text: The answer, without any reasoning that came before it.
        reasoning: What the model thought first, where it showed that.
        data: With `schema=`, the parsed answer; None when it does not fit the schema.
        tool_calls: With `tools=`, the tools that the model wants run.
        finish_reason: `stop`, `tool_calls`, `length` (cut off), `content_filter`, `refusal`, or a provider's own word.
        refusal: The words in which the model or its provider declined, if any.
        logprobs: With `logprobs` on, each token's `token`, `logprob` and `top_logprobs`.
        model: The model that answered, as its server names it.
        api: `responses` where OpenAI's Responses API gave it, which takes no seed.
        host: Who served it, where the provider is a router.
        system_fingerprint: The provider's mark of the configuration that served it.
        fallback: The fall-back that answered, as the settings name it; empty when the planned model did.
        input_tokens: All of the prompt, of which `cached_tokens` were read from the provider's cache and
            `cache_write_tokens` written to it.
        output_tokens: All that was generated, of which `reasoning_tokens` were thinking.
        tokens_estimated: The server gave no counts, so they are characters divided by four.
        cost: US dollars, or None when the price is unknown.
        carried: What the provider needs back in later prompts, such as signed thinking. `message` includes it.
    """

    text: str
    reasoning: str = ""
    data: Any = None
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str = "stop"
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    tokens_estimated: bool = False
    cost: float | None = None
    fallback: str = ""
    refusal: str = ""
    logprobs: list[Json] | None = None
    api: str = ""
    host: str = ""
    system_fingerprint: str = ""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    carried: Json | None = None

    @classmethod
    def _of(cls, fields: Json) -> Reply:
        """`Reply(**fields)` in a fifth of the time, which matters to each call of a large study."""
        reply = object.__new__(cls)
        vars(reply).update(fields)  # any others have their defaults on the class
        return reply

    @property
    def message(self) -> Json:
        """This reply as an assistant message, to append to the conversation."""
        message: Json = {"role": "assistant", "content": self.text, **(plain(self.carried) or {})}
        if self.tool_calls:
            of_calls: list[Json] = message.get("tool_calls") or [{}] * len(self.tool_calls)
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": json.dumps(call.arguments or {})},
                    **carried,
                }
                for call, carried in zip(self.tool_calls, of_calls, strict=True)
            ]
        return message


@dataclass(frozen=True)
class Match:
    """A candidate text, and its cosine similarity to the text that was searched for."""

    text: str
    similarity: float


@dataclass(frozen=True)
class CommandResult:
    """How a program ended.

    Attributes:
        returncode: Its exit status, or minus the number of the signal that ended it.
        stdout: All that it printed there, with any of your keys redacted.
        stderr: Likewise.
        timed_out: It was ended by `timeout` or by `limits.seconds`.
    """

    returncode: int
    stdout: str
    stderr: str
    timed_out: bool


@dataclass(frozen=True)
class Endpoint:
    """Where an agent's SDK is to send its calls. It speaks Chat Completions, Responses and Anthropic's Messages.

    Attributes:
        base_url: On loopback, ending in `/v1`. OpenAI's and Anthropic's clients both take it.
        api_key: A token that works here alone, until the endpoint closes.
        name: The model to ask for, which is the first role's name.
        env: The same, as the variables that the SDKs read.
        socket: The Unix socket at which it also listens, if any.
    """

    base_url: str
    api_key: str = field(repr=False)
    name: str
    env: dict[str, str] = field(repr=False)
    socket: Path | None = None


class Config:
    """An arm's settings, read-only: `config.actor.model`, or `config["actor"]["model"]`.

    It has a dict's `keys`, `values`, `items` and `get`, unless a setting has that name. The name of each setting that
    is read is added to `read`, so that one which no session ever looks at can be caught.
    """

    __slots__ = ("__dict__", "_prefix", "_read")

    def __init__(self, settings: Mapping[str, Any], read: set[str], prefix: str = "") -> None:
        object.__setattr__(self, "_read", read)
        object.__setattr__(self, "_prefix", prefix)
        for name, value in settings.items():
            nested = isinstance(value, Mapping)
            object.__setattr__(self, name, Config(value, read, f"{prefix}{name}.") if nested else value)

    def __getattribute__(self, name: str) -> Any:
        own = super().__getattribute__
        if name == "__dict__" or name in own("__dict__"):
            own("_read").add(own("_prefix") + ("*" if name == "__dict__" else name))
        return own(name)

    def __contains__(self, name: str) -> bool:
        return name in super().__getattribute__("__dict__")

    def __getattr__(self, name: str) -> Any:
        if name == "get":
            return lambda key, default=None: getattr(self, key, default)
        if name in ("keys", "values", "items"):
            return getattr(vars(self), name)
        raise AttributeError(f"There is no setting '{name}'. {hint(name, super().__getattribute__('__dict__'))}")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"Settings are frozen, so '{name}' cannot be changed.")

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __repr__(self) -> str:
        return f"Config({vars(self)})"


def as_dict(config: Config) -> Json:
    return {name: as_dict(value) if isinstance(value, Config) else value for name, value in vars(config).items()}


class Session(Protocol):
    """One arm, played once. What it learns from outside is journalled, and replayed on resuming.

    `goalgraph/runtime/session.py` implements it.
    """

    @property
    def config(self) -> Config:
        """The arm's settings."""

    @property
    def arm(self) -> str:
        """The arm's name."""

    @property
    def replicate(self) -> int:
        """Which repeat this is, from 0."""

    @property
    def item(self) -> Any:
        """This session's entry of the study's `items`, or None."""

    @property
    def rng(self) -> Random:
        """This session's own randomness."""

    @property
    def block_rng(self) -> Random:
        """Randomness that every arm of this block draws alike: use it to pick the task instance."""

    @property
    def folder(self) -> Path:
        """The session's own folder, which is empty at the start of each attempt, and lasts until its scorers end."""

    def ask(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        **parameters: Any,
    ) -> Reply:
        """Call a model.

        Args:
            role: `actor`, `judge`, or the name of any other model block in the settings.
            messages: The conversation, in OpenAI's chat format.
            schema: A JSON Schema for the answer; see `Reply.data`.
            tools: Tools on offer, in OpenAI's format; see `Reply.tool_calls`.
            **parameters: For this call alone, in place of the role's: `reasoning_effort="low"`, `stop=["\\n"]`.

        Returns:
            The model's reply, from the journal if it has been paid for already.
        """

    async def ask_async(
        self,
        role: str,
        messages: Sequence[Mapping[str, Any]],
        *,
        schema: Mapping[str, Any] | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
        **parameters: Any,
    ) -> Reply:
        """`ask`, for a subject that is a coroutine. Any number may be awaited at once."""

    def run(
        self,
        argv: Sequence[str | PurePath],
        env: Mapping[str, str | PurePath] | None = None,
        timeout: float | None = None,
        roles: Sequence[str] = ("actor",),
    ) -> CommandResult:
        """Run a program in `folder`, as you, with no sandbox. Whatever it started is ended with it.

        Args:
            argv: The program and its arguments. No shell reads them.
            env: Variables to add. It has the endpoint's, a HOME of its own, and a few of yours, such as PATH.
            timeout: Seconds, not counting waits for a rate limit. Without one, a program that makes no call for
                `runner.timeout` loses the session.
            roles: Those that its endpoint serves. With none, it has no endpoint.

        Returns:
            How it ended. Its output, and the files that it changed, are in the transcript.
        """

    def endpoint(self, *roles: str, socket: str | Path | None = None) -> AbstractContextManager[Endpoint]:
        """Serve an agent that has its own SDK, so that its calls are this session's calls.

        Leaving the `with` ends the session if a provider has failed, whatever the agent made of that. If a limit was
        met, the agent's exception is dropped, so that the code after it scores the session as it stands.

        Args:
            *roles: The model blocks that answer; `actor` by default. A request that names one of them, or its model,
                goes to that one, and any other to the first.
            socket: A new path at which to listen too, for a container that has no network.

        Returns:
            A context manager, which gives the endpoint's address and key.
        """

    def lose(self, reason: str) -> NoReturn:
        """End the session as lost, because your infrastructure failed. It is tried again, with its steps run anew.

        Args:
            reason: What the report gives for the loss.
        """

    def nearest(self, text: str, candidates: Sequence[str], k: int = 1) -> list[Match]:
        """Search by meaning.

        Args:
            text: What to look for.
            candidates: The texts to look among.
            k: How many to give.

        Returns:
            The closest candidates, best first.
        """

    def rank(self, texts: Sequence[str], candidates: Sequence[str], k: int = 1) -> list[list[tuple[int, float]]]:
        """Search by meaning for several texts, faster than `nearest` would for each.

        Args:
            texts: What to look for.
            candidates: The texts to look among.
            k: How many to give for each.

        Returns:
            For each text, the index and similarity of its closest candidates, best first.
        """

    def step(self, name: str, function: Callable[[], T]) -> T:
        """Do something once that a replay must not do again: run a tool, read a clock, call another SDK.

        Args:
            name: What transcripts call it.
            function: Takes no arguments, and returns a JSON value.

        Returns:
            Its result, as the journal has it.
        """

    def in_parallel(
        self, branches: Mapping[str, Callable[[Session], T]], *, at_once: int | None = None
    ) -> dict[str, T]:
        """Run each function in a thread, with a session of its own.

        Their rows are numbered once all have ended, in the order given, so timing changes nothing. If some raise,
        the first of those in that order is raised here, and no branch's rows or artifacts are kept.

        Args:
            branches: By name, functions that take a session.
            at_once: How many may run together. By default, all.

        Returns:
            What each returned, by name.
        """

    def record(self, **row: Any) -> None:
        """Write one turn row. Its `turn`, and the tokens spent since the last row, are added.

        Args:
            **row: Its columns, as JSON values.
        """

    def attach(self, name: str, data: Any) -> None:
        """Keep an artifact, in place of any earlier one of that name.

        Args:
            name: A plain file name.
            data: Text, bytes or a JSON value.
        """

    def inherit(self, name: str, *, stage: str | None = None) -> bytes | None:
        """Read an artifact of the last finished session before this one in its chain.

        Args:
            name: As it was attached.
            stage: Take it from this stage's last finished session instead.

        Returns:
            Its content, or None if there is no such session or artifact.
        """


Subject = Callable[[Session], Mapping[str, Any] | Awaitable[Mapping[str, Any] | None] | None]


S = TypeVar("S", bound=Subject)


@dataclass(frozen=True)
class ArmContext:
    """What surrounds an arm's settings: its model blocks, the stages that run before it, its items and repeats."""

    roles: Sequence[str]
    stages: Sequence[str]
    items: Sequence[Any]
    replicates: int = 1


@dataclass(frozen=True)
class Trace:
    """What a setting leaves in a session's outcomes or turn rows, as a tripwire's condition.

    Args:
        setting: Its name.
        condition: On those outcomes or rows.
        expect: With `some`, the arm is dead if no session shows it; with `none`, spoilt if any does. `report` only
            counts. With `varies`, the condition is one turn column, and the arm is dead if that never changes.
    """

    setting: str
    condition: str
    expect: Literal["some", "none", "report", "varies"] = "some"


@dataclass(frozen=True)
class Declaration:
    """What a subject says of itself; see `declare`. Without `outcomes`, its names are known only once it has run."""

    outcomes: Mapping[str, type] | None = None
    columns: Sequence[str] = ()
    settings: type[BaseModel] | None = None
    complete: Callable[[Any, ArmContext], BaseModel] | None = None
    traces: Callable[[Any, Any], Sequence[Trace]] | None = None
    most_calls: Callable[[Any], Mapping[str, int]] | None = None
    most_carried: Callable[[Any, int], int | None] | None = None

    def read(self, settings: Json) -> Any:
        """An arm's settings as the functions here take them."""
        if self.settings is None:
            return Config(settings, set())
        return self.settings(**{name: settings[name] for name in self.settings.model_fields})


def declare(
    *,
    outcomes: Mapping[str, type],
    columns: Sequence[str] = (),
    settings: type[BaseModel] | None = None,
    complete: Callable[[Any, ArmContext], BaseModel] | None = None,
    traces: Callable[[Any, Any], Sequence[Trace]] | None = None,
    most_calls: Callable[[Any], Mapping[str, int]] | None = None,
    most_carried: Callable[[Any, int], int | None] | None = None,
) -> Callable[[S], S]:
    """Decorate a subject, so that more can be checked before any spend and more can be caught after.

    Args:
        outcomes: The name and type (`bool`, `int`, `float`, `str`) of each value that it returns.
        columns: The names in its turn rows, which tripwires may read.
        settings: A pydantic model of its settings, with their defaults. The functions below get instances of it.
        complete: Takes an arm's settings and returns them as they are to be frozen, with the hash of an input file
            added, say. It refuses them by raising ValueError.
        traces: Takes an arm's settings and those of one that it is compared with, and returns what the first must
            show. These replace the check that each differing setting was read.
        most_calls: Takes an arm's settings, and returns the most calls that a session can make in each role.
            A role without a model block is counted as the actor.
        most_carried: Takes an arm's settings and the most tokens in one reply. It returns the most tokens of earlier
            replies that one prompt can hold, or None if a prompt can hold them all.

    Returns:
        A decorator, which gives the same subject back.
    """

    def decorate(subject: S) -> S:
        vars(subject)["declaration"] = Declaration(
            outcomes, columns, settings, complete, traces, most_calls, most_carried
        )
        return subject

    return decorate


def declaration_of(subject: Subject) -> Declaration:
    return getattr(subject, "declaration", Declaration())


def plain(value: Any, infinite: bool = False) -> Any:
    """A copy of `value` as it reads back from a journal. Raises TypeError for what JSON cannot hold.

    NaN becomes None. So does infinity, unless `infinite` keeps it, as it does for what a subject measures.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is dict:
        return {_key(key): each if type(each) is str else plain(each, infinite) for key, each in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) or (infinite and math.isinf(value)) else None
    if isinstance(value, Config):
        return plain(vars(value), infinite)
    if isinstance(value, Mapping):
        return {_key(key): plain(each, infinite) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(each, infinite) for each in value]
    if isinstance(value, str | int):  # an enum, say
        return json.loads(json.dumps(value))
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(value, "tolist"):  # numpy and torch
        return plain(value.tolist(), infinite)
    raise TypeError(f"a {type(value).__name__} cannot be recorded; use text, numbers, booleans, None, lists and dicts")


def _key(key: object) -> str:
    return key if type(key) is str else str(plain(key))
