"""Our own client, for the providers whose format we speak. It takes a small part of litellm's CPU, and no import."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from goalgraph._util.values import flatten, overlay
from goalgraph.errors import BadInputError
from goalgraph.models import native
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.faults import http_error, reading
from goalgraph.models.formats import chat, messages, responses
from goalgraph.models.http import Connections, Response, encoded
from goalgraph.models.keys import is_at_home
from goalgraph.models.parameters import check_model, refuse_parameter
from goalgraph.models.providers import Provider, Route
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply

_FORMATS = (chat, messages, responses)
_FOR_TOOLS = ("tool_choice", "parallel_tool_calls")
_NAMES_THE_SEED = re.compile(r"HTTP 4(00|22):.*\bseed\b", re.DOTALL)
_NAMES_THE_LIMIT = re.compile(r"HTTP 400:.*\bmax_completion_tokens\b", re.DOTALL)
_NAMES_THE_OTHER_API = re.compile(r"HTTP 40[04]:.*(use|supported in) /?v1/responses", re.DOTALL)


class Format(Protocol):
    PATH: str

    def fields_of(self, settings: ModelSettings, provider: Provider, *, with_tools: bool) -> Json: ...

    def body_of(self, request: Request, provider: Provider) -> Json: ...

    def read_reply(self, answer: Json, request: Request, /) -> Reply: ...


class Outgoing(NamedTuple):
    """A request as it is sent."""

    format: Format
    body: Json
    headers: Mapping[str, str]
    is_whole: bool = False  # as an agent wrote it

    def read(self, answer: Any, request: Request) -> Reply:
        """Raises CallError unless it is a reply."""
        with reading(answer):
            return self.format.read_reply(answer, request)


class DirectClient:
    """Creating one checks the model's parameters, without a call."""

    def __init__(
        self, settings: ModelSettings, route: Route, timeout: float, tell: Callable[[str], None] = lambda note: None
    ) -> None:
        self.route = route
        self._settings = settings
        self._tell = tell
        self._connections = Connections(route.address, timeout)
        self._native_provider = native.provider_of(settings)
        self._needs_responses = False
        self._usual = {False: self._start(settings, with_tools=False)}
        self._sends_seed = settings.send_seed and "seed" in route.provider.names
        self._renames_limit = False
        if (
            settings.send_seed
            and settings.seed is None
            and not (self._sends_seed and self._usual[False].format is chat)
        ):
            self._tell_of_no_seed()

    def complete(self, request: Request) -> Reply:
        outgoing = self.outgoing(request)
        try:
            return self._ask(outgoing, request)
        except CallError as error:
            # Behind an address of the user's, only a refusal shows that our own choice was wrong.
            body = dict(outgoing.body)
            if "seed" in body and request.settings.seed is None and _NAMES_THE_SEED.match(str(error)):
                del body["seed"]
                reply = self._ask(outgoing._replace(body=body), request)
                if self._sends_seed:
                    self._sends_seed = False
                    self._tell_of_no_seed()
                return reply
            if "max_tokens" in body and outgoing.format is chat and _NAMES_THE_LIMIT.match(str(error)):
                self._renames_limit = True
                return self.complete(request)
            if outgoing.format is chat and request.settings.api is None and _NAMES_THE_OTHER_API.match(str(error)):
                self._needs_responses, self._usual = True, {}  # as an Azure deployment may, whose name hides its model
                return self.complete(request)
            raise

    def outgoing(self, request: Request) -> Outgoing:
        """Raises CallError for a parameter or a message that cannot be sent."""
        settings, provider = request.settings, self.route.provider
        # A conversation that has had tools stays with its API, or its reasoning could not go back.
        with_tools = bool(request.tools) or (
            provider.name != "anthropic" and any(len(each) > 2 and "output_items" in each for each in request.messages)
        )
        try:
            if settings is not self._settings and settings != self._settings:
                start = self._start(settings, with_tools=with_tools)
            elif with_tools in self._usual:
                start = self._usual[with_tools]
            else:
                start = self._usual[with_tools] = self._start(settings, with_tools=with_tools)
            if whole := self._whole(request, start):
                start, body = whole, whole.body
            else:
                body = overlay(start.body, start.format.body_of(request, provider))
                if with_tools and not request.tools:
                    body = {name: value for name, value in body.items() if name not in _FOR_TOOLS}
        except BadInputError as error:
            raise CallError(str(error).removeprefix(f"{settings.model} "), Fault.FATAL) from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise CallError(f"a message is not in OpenAI's chat format: {error!r}", Fault.FATAL) from None
        if self._sends_seed and start.format is chat:
            body.setdefault(provider.names["seed"][0], request.seed % 2**31)  # some servers take only 32 bits
        if self._renames_limit and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return start._replace(body=body)

    def check(self, settings: ModelSettings) -> None:
        self._start(settings, with_tools=False)
        try:
            self._start(self._settings, with_tools=True)
        except BadInputError:  # so no call has tools, whatever its own parameters
            return
        self._start(settings, with_tools=True)

    def send(self, path: str, headers: Mapping[str, str], body: bytes | None = None) -> Response:
        """POST `body` to a path under the provider's address, or with none GET. Raises CallError unless it succeeds."""
        response = self._connections.send(path, headers, body)
        if response.status == 200:
            return response
        text = response.text
        if response.status == 404 and self._settings.api_base:
            text = f"from {self._connections.shown}{path} (an api_base often ends in /v1): {text}"
        raise http_error(response.status, text, response.headers, keyless=self.route.key is None)

    def _ask(self, outgoing: Outgoing, request: Request) -> Reply:
        response = self.send(outgoing.format.PATH, outgoing.headers, encoded(outgoing.body))
        reply = outgoing.read(answer := response.json(), request)
        if outgoing.is_whole and request.native:
            request.native.on_answer(outgoing.body, answer)
        return reply

    def _whole(self, request: Request, start: Outgoing) -> Outgoing | None:
        """An agent's request, if it is in this model's own format."""
        own = request.native
        if own is None or (own.path == chat.PATH and start.format is not chat):
            return None
        if not native.takes_whole(request.settings, own.path, self._native_provider, with_tools=bool(request.tools)):
            return None
        headers = {name.lower(): value for name, value in start.headers.items()}
        if betas := [each["anthropic-beta"] for each in (own.headers, headers) if "anthropic-beta" in each]:
            headers["anthropic-beta"] = ",".join(betas)
        wire: Format = next(each for each in _FORMATS if own.path == each.PATH)
        body = native.body_of(own, request, self._settings, self.route.provider)
        return Outgoing(wire, body, {**own.headers, **headers}, is_whole=True)

    def _start(self, settings: ModelSettings, *, with_tools: bool) -> Outgoing:
        """All that does not depend on the messages."""
        provider = self.route.provider
        if settings.provider != "gguf" and (is_at_home(settings) or settings.provider != "openai"):
            check_model(settings)  # what another's server makes of OpenAI's names is its own affair
        is_needed = self._needs_responses or responses.is_needed(settings, provider, with_tools=with_tools)
        wire: Format = responses if is_needed else chat
        if provider.name == "anthropic":
            if settings.api:
                raise refuse_parameter(settings, "api")
            wire = messages
        fields = wire.fields_of(settings, provider, with_tools=with_tools)
        if settings.extra_body:
            unset = settings.model_copy(update=dict.fromkeys(settings.given()))
            ours = flatten(wire.fields_of(unset, provider, with_tools=with_tools))
            for name, value in flatten(fields).items():
                if name in flatten(settings.extra_body) and ours.get(name, ...) != value:
                    raise BadInputError(
                        f"{settings.model} gets {name} from one of its settings, which extra_body would undo. Drop one."
                    )
        body = overlay({"model": settings.name}, fields, settings.extra_body or {})
        return Outgoing(wire, body, self.route.headers_for(settings))

    def _tell_of_no_seed(self) -> None:
        self._tell(f"{self._settings.model} takes no seed, so only the journal can reproduce its replies.")
