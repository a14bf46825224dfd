"""Every other provider (Cohere, Ollama, Bedrock and a hundred more), through litellm."""

import copy
import logging
import os
import re
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from threading import Thread
from types import MappingProxyType
from typing import Any

import litellm
from litellm.litellm_core_utils import core_helpers
from litellm.llms.custom_httpx.http_handler import HTTPHandler

from goalgraph._util.values import overlay
from goalgraph.errors import BadInputError, hint
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.direct import Format
from goalgraph.models.faults import http_error, reading
from goalgraph.models.formats import chat, responses
from goalgraph.models.keys import address_of, check_subscription, extra_headers, key_in, missing_key, redirections
from goalgraph.models.litellm_connections import NO_KEY, LeasingClient, key_to_pass
from goalgraph.models.parameters import check_model, refuse_parameter
from goalgraph.models.prices import price_of
from goalgraph.models.providers import PROVIDERS, SERVER, Provider, speaker_of
from goalgraph.models.settings import OWN_PROVIDERS, ModelSettings
from goalgraph.session import Json, Reply

_TAKE_A_HANDLER = ("anthropic", "huggingface")
_NOT_OPENAIS = ("top_k", "repetition_penalty", "thinking_budget")
# Each provider's own name for the parameters that OpenAI's format lacks.
_AS_VLLM = MappingProxyType({"top_k": ("top_k",), "repetition_penalty": ("repetition_penalty",)})
_OWN_NAMES = MappingProxyType(
    {
        "anthropic": {"top_k": ("top_k",)},
        "cohere": {"top_k": ("k",)},
        "gemini": {"top_k": ("top_k",)},
        "hosted_vllm": _AS_VLLM,
        "ollama": {"top_k": ("top_k",), "repetition_penalty": ("repeat_penalty",)},
        "openrouter": {**_AS_VLLM, "thinking_budget": ("extra_body.reasoning.max_tokens",)},
    }
)
_TAKES_BACK = (*SERVER.takes_back, "thinking_blocks", "reasoning_items", "provider_specific_fields")
# To these, litellm speaks another format than we do.
_TRANSLATED = ("anthropic", "gemini")
# litellm's own check passes or refuses these wrongly.
_KEYS = MappingProxyType(
    {"cohere": ("COHERE_API_KEY", "CO_API_KEY"), "huggingface": ("HF_TOKEN", "HUGGINGFACE_API_KEY")}
)


class LitellmClient:
    """Creating one checks the provider, its key and its parameters, without a call."""

    def __init__(self, settings: ModelSettings, timeout: float, tell: Callable[[str], None]) -> None:
        litellm.suppress_debug_info = True
        litellm.disable_hf_tokenizer_download = True
        # Its log lines can quote a provider's error, key included.
        logging.getLogger("LiteLLM").disabled = True
        warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # pydantic, on litellm's own types
        litellm.client_session = litellm.client_session or LeasingClient()  # for providers that use OpenAI's SDK
        self._handler = HTTPHandler(client=LeasingClient())
        if settings.provider.startswith("cohere"):  # or litellm turns its words for a break-off into `stop`
            vars(core_helpers)["_FINISH_REASON_MAP"].update(ERROR="error", TIMEOUT="error")
        check_provider(settings)
        self._settings = settings
        self._provider = _as_litellm_takes(settings)
        self._key = key_to_pass(settings)
        self._timeout = timeout
        if settings.provider == "chatgpt":
            tell(check_subscription(settings))
        else:
            _check_key(settings, self._provider)
        self.check(settings)
        takes_seed = settings.provider != "chatgpt" and "seed" in self._provider.names and _takes(settings, {"seed": 1})
        self._sends_seed = settings.send_seed and takes_seed
        if settings.send_seed and not self._sends_seed and settings.provider != "chatgpt":
            tell(f"{settings.model} takes no seed, so only the journal can reproduce its replies.")
        self._price = price_of(settings)

    def complete(self, request: Request) -> Reply:
        settings = request.settings
        try:
            if settings != self._settings:
                self.check(settings)
            wire = self._format_for(request)
            body = self._fields(settings, wire, with_tools=bool(request.tools)) | wire.body_of(request, self._provider)
        except BadInputError as error:
            raise CallError(str(error).removeprefix(f"{settings.model} "), Fault.FATAL) from None
        if self._sends_seed and wire is chat:
            body.setdefault("seed", request.seed % 2**31)
        call = partial(
            litellm.completion if wire is chat else litellm.responses,
            model=f"{_route_of(settings)}/{settings.name}",
            timeout=self._timeout,
            max_retries=0,  # the gateway is the only retry layer
            num_retries=0,
            api_base=settings.api_base or _redirected_address(settings),
            api_key=self._key,
            **({"client": self._handler} if wire is responses or settings.provider in _TAKE_A_HANDLER else {}),
            **copy.deepcopy(body),  # litellm edits schemas and messages in place
        )
        response = _within(self._timeout, call, keyless=self._key == NO_KEY)
        with reading(completion := response.model_dump()):
            reply = wire.read_reply(completion, request)
        # litellm's own figure knows each provider's surcharges, but it gives 0 where it lacks a price or a count.
        is_reckoned = self._price is not None and not reply.tokens_estimated
        reckoned = response._hidden_params.get("response_cost") if is_reckoned else None
        return replace(reply, cost=reply.cost or reckoned or None)

    def _format_for(self, request: Request) -> Format:
        """litellm's own bridge from a chat to the Responses API loses refusals."""
        is_needed = responses.is_needed(request.settings, self._provider, with_tools=bool(request.tools))
        return responses if is_needed and not request.settings.name.startswith("responses/") else chat

    def _fields(self, settings: ModelSettings, wire: Format, *, with_tools: bool) -> Json:
        fields = wire.fields_of(settings, self._provider, with_tools=with_tools)
        if "budget_tokens" in fields.get("thinking", ()):
            fields["thinking"]["type"] = "enabled"
        extra = dict(settings.extra_body or {})
        if self._provider.name == "ollama":
            # Left to itself, Ollama drops old messages that overflow its context. litellm makes options of the rest.
            fields, extra = fields | extra.pop("options", {}), {"truncate": False} | extra
        extras = {"extra_body": extra, "extra_headers": extra_headers(settings)}
        return overlay(fields, {name: value for name, value in extras.items() if value})

    def check(self, settings: ModelSettings) -> None:
        """Together too, since a model may take a temperature only while it does not think."""
        if settings.provider in (*PROVIDERS, "cohere_chat") and not (
            settings.provider == "openai" and settings.api_base
        ):
            check_model(settings)
        fields, given = self._fields(settings, chat, with_tools=True), settings.given()
        effort = {name: fields[name] for name in fields.keys() & {"reasoning_effort"}}
        for name in [*given, *["seed"] * (settings.seed is not None)]:
            theirs = "thinking" if name == "thinking_budget" else name
            is_litellms = theirs in fields and not name.startswith(("top_k", "repetition_penalty", "extra_"))
            # Cohere cannot be told which tool to use, and litellm would ask it for any.
            is_dropped = (self._provider.name, name) == ("cohere", "tool_choice") and isinstance(fields[name], dict)
            if is_dropped or (is_litellms and not _takes(settings, effort | {theirs: fields[theirs]})):
                raise refuse_parameter(settings, name)


def _as_litellm_takes(settings: ModelSettings) -> Provider:
    name = settings.provider.removesuffix("_chat")
    names: dict[str, tuple[str, ...]] = {each: (each,) for each in SERVER.names if each not in _NOT_OPENAIS}
    if name == "openai" and speaker_of(settings).name not in ("openai", "azure"):
        name = SERVER.name
        names |= {each: tuple(f"extra_body.{theirs}" for theirs in SERVER.names[each]) for each in _NOT_OPENAIS}
    else:
        names |= {"thinking_budget": ("thinking.budget_tokens",), **_OWN_NAMES.get(name, {})}
    if name == "ollama":  # litellm drops the one, and sends the other as repeat_penalty, which has another scale
        del names["tool_choice"], names["frequency_penalty"]
    if name in PROVIDERS and name not in _TRANSLATED:
        known = PROVIDERS[name]  # litellm passes on more than it takes
        return replace(known, keys=(), names={each: names[each] for each in names if each in known.names})
    return Provider(name, None, _KEYS.get(name, ()), names, _TAKES_BACK)


def _redirected_address(settings: ModelSettings) -> str | None:
    """litellm overlooks some of the variables that name one, and would call the provider's own host."""
    address = next(map(os.environ.get, redirections(settings)), None)
    if address and settings.provider == "gemini":
        return re.sub("(/v1beta)?(/openai)?/?$", "/v1beta", address, count=1)
    return address


def _route_of(settings: ModelSettings) -> str:
    """litellm's `ollama/` makes one string of the chat, and never reports a cut-off."""
    return "ollama_chat" if settings.provider == "ollama" else settings.provider


def _within(seconds: float, call: Callable[[], Any], *, keyless: bool) -> Any:
    """litellm times each read alone, so a server that trickles spaces would hold a call for ever."""
    answer: Future[Any] = Future()

    def run() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=run, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        raise CallError(f"the answer was not complete after {seconds:g} s", Fault.PASSING) from None
    except Exception as error:
        raise _call_error(error, keyless=keyless) from None


def check_provider(settings: ModelSettings) -> None:
    providers = {*OWN_PROVIDERS, *(getattr(each, "value", each) for each in litellm.provider_list)}
    if settings.provider not in providers:
        advice = hint(settings.provider, providers)
        if not advice.startswith("Did"):
            advice = f"For a model on the Hugging Face hub, write local/{settings.model}."
        raise BadInputError(f"'{settings.provider}' in {settings.model} is not a provider. {advice}")


def _check_key(settings: ModelSettings, provider: Provider) -> None:
    if address_of(settings) or settings.api_key_env:
        return  # a server of the user's own may take no key
    if provider.keys:
        missing = [] if any(map(key_in, provider.keys)) else [provider.keys[0]]
    else:
        missing = litellm.validate_environment(settings.model)["missing_keys"]
    # Ollama's address is listed as missing although it has a default.
    if missing := [variable for variable in missing if variable != "OLLAMA_API_BASE"]:
        raise missing_key(settings, missing)


def _takes(settings: ModelSettings, parameters: Json) -> bool:
    try:
        litellm.get_optional_params(model=settings.name, custom_llm_provider=_route_of(settings), **parameters)
    except (litellm.UnsupportedParamsError, litellm.BadRequestError):
        return False
    return True


def _call_error(error: Exception, *, keyless: bool) -> CallError:
    # litellm gives these the status 500, though no server was asked.
    is_not_set_up = _was_caused_by(error, "ModuleNotFoundError") or "Missing credentials" in str(error)
    if is_not_set_up or isinstance(error, litellm.UnsupportedParamsError):
        return CallError(str(error), Fault.FATAL)
    if isinstance(error, litellm.ContextWindowExceededError | litellm.ContentPolicyViolationError):
        return CallError(f"HTTP {error.status_code}: {error}", Fault.FINAL)
    if _was_caused_by(error, "ConnectError"):
        return CallError(f"cannot connect: {error}", Fault.UNREACHABLE)
    headers = {name.lower(): value for name, value in (getattr(error, "litellm_response_headers", None) or {}).items()}
    # Its text has the provider's message alone. The code, which says more, is in the body of the first error.
    bodies = (getattr(each, "body", None) for each in _causes(error))
    text = " ".join([str(error), *dict.fromkeys(str(body) for body in bodies if body)])
    # It gives a status of its own to an answer that it could not read.
    is_unreadable = any(_was_caused_by(error, each) for each in ("JSONDecodeError", "TypeError"))
    status = getattr(error, "status_code", 500)  # for an error within a 200, this is its code, which may be a word
    is_theirs = isinstance(status, int) and status != 200
    is_theirs = is_theirs and (not is_unreadable or _was_caused_by(error, "HTTPStatusError"))
    return http_error(status if is_theirs else 502, text, headers, keyless=keyless)


def _was_caused_by(error: BaseException, class_name: str) -> bool:
    """By name, because litellm's providers use more than one HTTP library."""
    return any(type(each).__name__ == class_name for each in _causes(error))


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
