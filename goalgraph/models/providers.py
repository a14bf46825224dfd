"""Named providers (OpenAI, Anthropic, Ollama and the rest), through litellm."""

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

from goalgraph.errors import BadInputError, hint
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.connections import NO_KEY, LeasingClient, key_to_pass
from goalgraph.models.keys import (
    address_of,
    check_subscription,
    key_for,
    missing_key,
    redirections,
    refuse_parameter,
)
from goalgraph.models.prices import price_of
from goalgraph.models.settings import OWN_PROVIDERS, ModelSettings
from goalgraph.models.wire import http_error, read_completion, request_body
from goalgraph.session import Json, Reply

_TAKE_A_HANDLER = ("anthropic", "cohere", "cohere_chat", "huggingface")
# Each provider's own name for the parameters that OpenAI's format lacks.
_AS_VLLM = MappingProxyType({"top_k": "top_k", "repetition_penalty": "repetition_penalty"})
_AS_OLLAMA = MappingProxyType({"top_k": "top_k", "repetition_penalty": "repeat_penalty"})
_OWN_NAMES = MappingProxyType(
    {
        "anthropic": {"top_k": "top_k"},
        "cohere": {"top_k": "k"},
        "cohere_chat": {"top_k": "k"},
        "gemini": {"top_k": "top_k"},
        "hosted_vllm": _AS_VLLM,
        "ollama": _AS_OLLAMA,
        "ollama_chat": _AS_OLLAMA,
        "openrouter": _AS_VLLM,
    }
)


class LitellmClient:
    """Creating one checks the provider, its key and its parameters, without a call."""

    def __init__(self, settings: ModelSettings, timeout: float) -> None:
        litellm.suppress_debug_info = True
        litellm.disable_hf_tokenizer_download = True
        # Its log lines can quote a provider's error, key included.
        logging.getLogger("LiteLLM").disabled = True
        warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # pydantic, on litellm's own types
        litellm.client_session = litellm.client_session or LeasingClient()  # for providers that use OpenAI's SDK
        self._http = {"client": HTTPHandler(client=LeasingClient())} if settings.provider in _TAKE_A_HANDLER else {}
        check_provider(settings)
        self._key = key_to_pass(settings)
        self._keyless = self._key == NO_KEY
        self._timeout = timeout
        self._extras = extra_parameters(settings)
        if settings.provider == "chatgpt":
            self.cautions, self._takes_seed = [check_subscription(settings)], False
        else:
            _check_key(settings)
            _check_parameters(settings)
            self._takes_seed = _refusal(settings, {"seed": 1}) is None
            unseeded = f"{settings.model} takes no seed, so only the journal can reproduce its replies."
            self.cautions = [unseeded] if settings.send_seed and not self._takes_seed else []
        self.cautions += _redirection(settings)
        self._price = price_of(settings)

    def complete(self, request: Request) -> Reply:
        settings = request.settings
        body = copy.deepcopy(request_body(request))  # litellm edits schemas and messages in place
        if not self._takes_seed:
            body.pop("seed", None)
        call = partial(
            litellm.completion,
            model=settings.model,
            timeout=self._timeout,
            max_retries=0,  # the gateway is the only retry layer
            num_retries=0,
            api_base=settings.api_base,
            api_key=self._key,
            **self._http,
            **body,
            **copy.deepcopy(self._extras),
        )
        response = _within(self._timeout, call, keyless=self._keyless)
        reply = read_completion(response.model_dump(), request)
        return replace(reply, cost=self._cost(response, reply))

    def _cost(self, response: Any, reply: Reply) -> float | None:
        """litellm's own figure knows of cached tokens, but it gives 0 where it lacks a price or a count."""
        if self._price is None:
            return None
        reckoned: float | None = None if reply.tokens_estimated else response._hidden_params.get("response_cost")
        return reckoned or self._price.of(reply.input_tokens, reply.output_tokens)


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


def _redirection(settings: ModelSettings) -> list[str]:
    note = "{} is set, so {} is called there, with its provider's key. Only an address in api_base goes on record."
    return [note.format(name, settings.model) for name in redirections(settings)]


def check_provider(settings: ModelSettings) -> None:
    providers = {*OWN_PROVIDERS, *(getattr(each, "value", each) for each in litellm.provider_list)}
    if settings.provider not in providers:
        advice = hint(settings.provider, providers)
        if not advice.startswith("Did"):
            advice = f"For a model on the Hugging Face hub, write local/{settings.model}."
        raise BadInputError(f"'{settings.provider}' in {settings.model} is not a provider. {advice}")


def _check_key(settings: ModelSettings) -> None:
    if address_of(settings):
        return  # a server of the user's own may take no key
    missing = litellm.validate_environment(settings.model, api_key=key_for(settings))["missing_keys"]
    # Ollama's address is listed as missing although it has a default.
    missing = [variable for variable in missing if variable != "OLLAMA_API_BASE"]
    if missing:
        raise missing_key(settings, missing)


def _check_parameters(settings: ModelSettings) -> None:
    seed = {} if settings.seed is None else {"seed": settings.seed}
    for name, value in (settings.parameters() | seed).items():
        if _refusal(settings, {name: value}):
            raise refuse_parameter(settings, name)


def _refusal(settings: ModelSettings, parameters: Json) -> Exception | None:
    try:
        litellm.get_optional_params(model=settings.name, custom_llm_provider=settings.provider, **parameters)
    except litellm.UnsupportedParamsError as error:
        refusal: Exception = error
        return refusal
    return None


def _call_error(error: Exception, *, keyless: bool) -> CallError:
    # litellm gives these the status 500, though no server was asked.
    is_not_set_up = _was_caused_by(error, "ModuleNotFoundError") or "Missing credentials" in str(error)
    if is_not_set_up or isinstance(error, litellm.UnsupportedParamsError):
        return CallError(str(error), Fault.FATAL)
    if isinstance(error, litellm.ContextWindowExceededError | litellm.ContentPolicyViolationError):
        return CallError(f"HTTP {error.status_code}: {error}", Fault.FINAL)
    if _was_caused_by(error, "ConnectError"):
        return CallError(f"cannot connect: {error}", Fault.UNREACHABLE)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return http_error(getattr(error, "status_code", 500), str(error), headers.get("retry-after"), keyless=keyless)


def _was_caused_by(error: BaseException | None, class_name: str) -> bool:
    """By name, because litellm's providers use more than one HTTP library."""
    seen = set()
    while error is not None and id(error) not in seen:
        if type(error).__name__ == class_name:
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def extra_parameters(settings: ModelSettings) -> Json:
    """`top_k` and `repetition_penalty` as litellm must be given them. Raises BadInputError where they would be lost."""
    if settings.provider == "openai" and settings.api_base:
        extras = settings.extra_parameters()
        return {"extra_body": extras} if extras else {}
    given = settings.model_dump(include=set(_AS_VLLM), exclude_none=True)
    names = _OWN_NAMES.get(settings.provider, {})
    for name in sorted(given.keys() - names.keys()):
        raise refuse_parameter(settings, name)
    return {names[name]: value for name, value in given.items()}
