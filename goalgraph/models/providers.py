"""Named providers (OpenAI, Anthropic, Ollama and the rest), through litellm."""

import copy
import logging
import warnings
from dataclasses import replace
from typing import Any

import litellm

from goalgraph.errors import BadInputError, hint
from goalgraph.models.client import CallError, Fault, Request
from goalgraph.models.keys import key_for, missing_key
from goalgraph.models.settings import ModelSettings
from goalgraph.models.wire import http_error, read_completion, request_body
from goalgraph.session import Json, Reply


class LitellmClient:
    """Creating one checks the provider, its key and its parameters, without a call."""

    def __init__(self, settings: ModelSettings, timeout: float) -> None:
        litellm.suppress_debug_info = True
        litellm.disable_hf_tokenizer_download = True
        # Its log lines can quote a provider's error, key included.
        logging.getLogger("LiteLLM").disabled = True
        warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # pydantic, on litellm's own types
        check_provider(settings)
        self._key = key_for(settings)
        _check_key(settings, self._key)
        _check_parameters(settings)
        self._timeout = timeout
        self.takes_seed = _refusal(settings, {"seed": 1}) is None

    def complete(self, request: Request) -> Reply:
        settings = request.settings
        body = copy.deepcopy(request_body(request))  # litellm edits schemas and messages in place
        if not self.takes_seed:
            body.pop("seed", None)
        try:
            response = litellm.completion(
                model=settings.model,
                timeout=self._timeout,
                max_retries=0,  # the gateway is the only retry layer
                num_retries=0,
                **self._connection(settings),
                **body,
            )
        except Exception as error:
            raise _call_error(error) from None
        reply = read_completion(response.model_dump(), request)
        return replace(reply, cost=_cost(response, settings, reply))

    def _connection(self, settings: ModelSettings) -> Json:
        if settings.api_base and settings.provider == "openai":
            # The OpenAI SDK insists on a key, even for a server that takes none.
            return {"api_base": settings.api_base, "api_key": self._key or "none"}
        return {"api_base": settings.api_base, "api_key": self._key}


def check_provider(settings: ModelSettings) -> None:
    providers = {"local", "scripted", *(getattr(each, "value", each) for each in litellm.provider_list)}
    if settings.provider not in providers:
        advice = hint(settings.provider, providers)
        if not advice.startswith("Did"):
            advice = f"For a model on the Hugging Face hub, write local/{settings.model}."
        raise BadInputError(f"'{settings.provider}' in {settings.model} is not a provider. {advice}")


def _check_key(settings: ModelSettings, key: str | None) -> None:
    if settings.api_base:
        return  # a server of the user's own may take no key
    missing = litellm.validate_environment(settings.model, api_key=key)["missing_keys"]
    # Ollama's address is listed as missing although it has a default.
    missing = [variable for variable in missing if variable != "OLLAMA_API_BASE"]
    if missing:
        raise missing_key(settings, missing)


def _check_parameters(settings: ModelSettings) -> None:
    for name, value in settings.parameters().items():
        if _refusal(settings, {name: value}):
            raise BadInputError(
                f"{settings.model} does not take {name}={value}. Set its {name} to null to leave it to the provider."
            )


def _refusal(settings: ModelSettings, parameters: Json) -> Exception | None:
    try:
        litellm.get_optional_params(model=settings.name, custom_llm_provider=settings.provider, **parameters)
    except litellm.UnsupportedParamsError as error:
        refusal: Exception = error
        return refusal
    return None


def _call_error(error: Exception) -> CallError:
    if isinstance(error, litellm.UnsupportedParamsError):
        return CallError(str(error), Fault.FATAL)
    if _was_caused_by(error, "ConnectError"):
        return CallError(f"cannot connect: {error}", Fault.UNREACHABLE)
    headers = getattr(error, "litellm_response_headers", None) or {}
    return http_error(getattr(error, "status_code", 500), str(error), headers.get("retry-after"))


def _was_caused_by(error: BaseException | None, class_name: str) -> bool:
    """By name, because litellm's providers use more than one HTTP library."""
    seen = set()
    while error is not None and id(error) not in seen:
        if type(error).__name__ == class_name:
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def _cost(response: Any, settings: ModelSettings, reply: Reply) -> float | None:
    """litellm's price list holds only at the provider's own address, and gives 0 for a price it lacks."""
    if settings.api_base or reply.tokens_estimated:
        return None
    return response._hidden_params.get("response_cost") or None
