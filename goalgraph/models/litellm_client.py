"""Every other provider (Cohere, Ollama, Bedrock and a hundred more), through litellm."""

import copy
import logging
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from threading import Thread
from types import MappingProxyType
from typing import Any

import litellm
from litellm.llms.custom_httpx.http_handler import HTTPHandler

from goalgraph._util.values import overlay
from goalgraph.errors import BadInputError, hint
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.faults import http_error, reading
from goalgraph.models.formats import chat
from goalgraph.models.keys import address_of, check_subscription, extra_headers, key_in, missing_key
from goalgraph.models.litellm_connections import NO_KEY, LeasingClient, key_to_pass
from goalgraph.models.parameters import check_model, refuse_parameter
from goalgraph.models.prices import price_of
from goalgraph.models.providers import PROVIDERS, SERVER, Provider
from goalgraph.models.settings import OWN_PROVIDERS, ModelSettings
from goalgraph.session import Json, Reply

_TAKE_A_HANDLER = ("anthropic", "cohere", "cohere_chat", "huggingface")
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
        "openrouter": _AS_VLLM,
    }
)
_TAKES_BACK = (*SERVER.takes_back, "thinking_blocks", "reasoning_items", "provider_specific_fields")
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
        self._http = {"client": HTTPHandler(client=LeasingClient())} if settings.provider in _TAKE_A_HANDLER else {}
        check_provider(settings)
        self._settings = settings
        self._provider = _as_litellm_takes(settings)
        self._key = key_to_pass(settings)
        self._timeout = timeout
        if settings.provider == "chatgpt":
            tell(check_subscription(settings))
        else:
            _check_key(settings, self._provider)
        self._check(settings)
        self._sends_seed = settings.send_seed and settings.provider != "chatgpt" and _takes(settings, {"seed": 1})
        if settings.send_seed and not self._sends_seed and settings.provider != "chatgpt":
            tell(f"{settings.model} takes no seed, so only the journal can reproduce its replies.")
        self._price = price_of(settings)

    def complete(self, request: Request) -> Reply:
        settings = request.settings
        try:
            if settings != self._settings:
                self._check(settings)
        except BadInputError as error:
            raise CallError(str(error).removeprefix(f"{settings.model} "), Fault.FATAL) from None
        seed = {"seed": request.seed % 2**31} if self._sends_seed else {}
        body = seed | self._fields(settings, with_tools=bool(request.tools)) | chat.body_of(request, self._provider)
        call = partial(
            litellm.completion,
            model=f"{_route_of(settings)}/{'responses/' * (settings.api == 'responses')}{settings.name}",
            timeout=self._timeout,
            max_retries=0,  # the gateway is the only retry layer
            num_retries=0,
            api_base=settings.api_base,
            api_key=self._key,
            **self._http,
            **copy.deepcopy(body),  # litellm edits schemas and messages in place
        )
        response = _within(self._timeout, call, keyless=self._key == NO_KEY)
        with reading(completion := response.model_dump()):
            reply = chat.read_reply(completion, request)
        # litellm's own figure knows each provider's surcharges, but it gives 0 where it lacks a price or a count.
        is_reckoned = self._price is not None and not reply.tokens_estimated
        reckoned = response._hidden_params.get("response_cost") if is_reckoned else None
        return replace(reply, cost=reply.cost or reckoned or None)

    def _fields(self, settings: ModelSettings, *, with_tools: bool) -> Json:
        fields = chat.fields_of(settings, self._provider, with_tools=with_tools)
        if "budget_tokens" in fields.get("thinking", ()):
            fields["thinking"]["type"] = "enabled"
        extra = dict(settings.extra_body or {})
        if self._provider.name == "ollama":
            # Left to itself, Ollama drops old messages that overflow its context. litellm makes options of the rest.
            fields, extra = fields | extra.pop("options", {}), {"truncate": False} | extra
        extras = {"extra_body": extra, "extra_headers": extra_headers(settings)}
        return overlay(fields, {name: value for name, value in extras.items() if value})

    def _check(self, settings: ModelSettings) -> None:
        """Together too, since a model may take a temperature only while it does not think."""
        if settings.provider in PROVIDERS and not (settings.provider == "openai" and settings.api_base):
            check_model(settings)
        fields, given = self._fields(settings, with_tools=True), settings.given()
        effort = {name: fields[name] for name in fields.keys() & {"reasoning_effort"}}
        for name in [*given, *["seed"] * (settings.seed is not None)]:
            theirs = "thinking" if name == "thinking_budget" else name
            is_litellms = theirs in fields and name not in (
                "top_k",
                "repetition_penalty",
                "extra_body",
                "extra_headers",
            )
            is_dropped = (self._provider.name, name) == ("ollama", "tool_choice")
            if is_dropped or (is_litellms and not _takes(settings, effort | {theirs: fields[theirs]})):
                raise refuse_parameter(settings, name)


def _as_litellm_takes(settings: ModelSettings) -> Provider:
    name = settings.provider.removesuffix("_chat")
    names = {each: (each,) for each in SERVER.names if each not in _NOT_OPENAIS}
    if name == "openai" and settings.api_base:
        own = {each: tuple(f"extra_body.{theirs}" for theirs in SERVER.names[each]) for each in _NOT_OPENAIS}
    else:
        own = {"thinking_budget": ("thinking.budget_tokens",), **_OWN_NAMES.get(name, {})}
    usual = PROVIDERS[name] if name in PROVIDERS and not settings.api_base else SERVER
    return Provider(name, None, _KEYS.get(name, ()), names | own, _TAKES_BACK, usual.schemas)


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
            answer.set_exception(_call_error(error, keyless=keyless))

    Thread(target=run, daemon=True).start()
    try:
        return answer.result(seconds)
    except TimeoutError:
        raise CallError(f"the answer was not complete after {seconds:g} s", Fault.PASSING) from None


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
    is_unreadable = _was_caused_by(error, "JSONDecodeError") and not _was_caused_by(error, "HTTPStatusError")
    status = getattr(error, "status_code", 500)
    return http_error(502 if is_unreadable or status == 200 else status, text, headers, keyless=keyless)


def _was_caused_by(error: BaseException, class_name: str) -> bool:
    """By name, because litellm's providers use more than one HTTP library."""
    return any(type(each).__name__ == class_name for each in _causes(error))


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
