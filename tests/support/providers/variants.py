"""The providers that speak OpenAI's chat format with differences: a table, and a few functions that it names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

from support.providers import chat
from support.providers.answers import THINKING, digest
from support.providers.openai import check_strict
from support.providers.rules import RefusedError, check_ranges, model_row, refuse_if
from support.providers.service import Provider

_COMMON = "model messages max_tokens temperature top_p stop stream tools tool_choice response_format"
_PENALTIES = "presence_penalty frequency_penalty"
_MESSAGE = ("role", "content", "name", "tool_calls", "tool_call_id")


@dataclass(frozen=True)
class Variant:
    base: str
    fields: str  # those that it takes beside the common ones
    unknown: tuple | None  # the status and message for any other field; None if it is ignored
    efforts: str
    check: Callable  # its own rules: takes the service, the body and whether the model thinks
    amend: Callable  # makes OpenAI's reply its own: takes the reply, its message and the Answer
    message_fields: str = ""
    error: Callable = chat.error


def _calls(body):
    """The messages with tool calls since the user last spoke."""
    last = max((index for index, each in enumerate(body["messages"]) if each["role"] == "user"), default=0)
    return [each for each in body["messages"][last:] if each.get("tool_calls")]


def _thought(message):
    return f"Let me think about {digest([call['function']['name'] for call in message.get('tool_calls', ())])[:8]}."


def _form(body):
    return (body.get("response_format") or {}).get("type")


def _check_gemini(service, body, thinks):
    refuse_if(not thinks and "gemini-2" not in body["model"] and "gemma" not in body["model"], "Thinking can't be off.")
    for message in _calls(body) if thinks else ():
        call = message["tool_calls"][0]
        signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
        refuse_if(not signature, "Function call is missing a thought_signature in functionCall parts.")
        refuse_if(signature != digest(call["function"]["name"]), "Corrupted thought signature.")


def _amend_gemini(reply, message, answer):
    reply["usage"]["completion_tokens"] = answer.tokens  # the thinking shows only in the total
    del reply["usage"]["completion_tokens_details"], reply["system_fingerprint"]
    for call in message.get("tool_calls", [])[:1]:
        call["extra_content"] = {"google": {"thought_signature": digest(call["function"]["name"])}}


def _gemini_error(refusal):
    status = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND"}[refusal.status]
    return [{"error": {"code": refusal.status, "message": refusal.message, "status": status}}]


def _check_deepseek(service, body, thinks):
    refuse_if(_form(body) == "json_schema", "This response_format type is unavailable now")
    chat.check_json_is_named(chat.read(body), _form(body), "messages")
    if thinks:
        service.ignored += [name for name in ("temperature", "top_p", *_PENALTIES.split()) if name in body]
        lost = any(each.get("reasoning_content") != _thought(each) for each in _calls(body))
        refuse_if(lost, "The `reasoning_content` in the thinking mode must be passed back to the API.")


def _amend_deepseek(reply, message, answer):
    usage, cached = reply["usage"], reply["usage"]["prompt_tokens_details"]["cached_tokens"]
    usage |= {"prompt_cache_hit_tokens": cached, "prompt_cache_miss_tokens": usage["prompt_tokens"] - cached}
    if answer.thinking:
        message["reasoning_content"] = _thought(message)


def _check_mistral(service, body, thinks):
    check_ranges(body, temperature=(0, 1.5), random_seed=(0, 2**64 - 1))
    roles = [each["role"] for each in body["messages"]]
    refuse_if(roles[-1] not in ("user", "tool"), f"Expected last role User or Tool for serving but got {roles[-1]}")
    refuse_if("tool user" in " ".join(roles), "Unexpected role 'user' after role 'tool'")
    for name in [call["id"] for each in body["messages"] for call in each.get("tool_calls") or ()]:
        message = f"Tool call id was {name} but must be a-z, A-Z, 0-9, with a length of 9."
        refuse_if(not re.fullmatch("[a-zA-Z0-9]{9}", name), message, code="3280")


def _amend_mistral(reply, message, answer):
    del reply["usage"]["completion_tokens_details"], reply["system_fingerprint"], message["refusal"]
    for call in message.get("tool_calls", ()):
        call["id"] = call["id"][-9:]
    if answer.thinking:
        message["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": _thought(message)}]}]
        message["content"] += [{"type": "text", "text": answer.text}] if answer.text else []


def _mistral_error(refusal):
    if refusal.status == 422:
        detail = {"type": "extra_forbidden", "loc": ["body", refusal.param], "msg": "Extra inputs are not permitted"}
        return {"object": "error", **chat.error(refusal)["error"], "message": {"detail": [detail]}, "param": None}
    return {"object": "error", **chat.error(refusal)["error"]}


def _check_xai(service, body, thinks):
    for name in ("stop", *_PENALTIES.split()):
        refuse_if(thinks and name in body, f"Model {body['model']} does not support parameter {name}.")


def _amend_xai(reply, message, answer):
    reply["usage"]["completion_tokens"] = answer.tokens  # the thinking is in the details and the total


def _xai_error(refusal):
    return {"code": "Client specified an invalid argument", "error": refusal.message}


def _check_groq(service, body, thinks):
    refuse_if(body.get("n", 1) != 1, "'n' : number must be at most 1")
    refuse_if(_form(body) and body.get("tools"), "json mode cannot be combined with tool/function calling")
    chat.check_json_is_named(chat.read(body), _form(body), "messages")
    if _form(body) == "json_schema" and body["response_format"]["json_schema"].get("strict"):
        check_strict(body["response_format"]["json_schema"]["schema"], "response_format")


def _amend_groq(reply, message, answer):
    del message["refusal"]
    if answer.thinking:
        message["reasoning"] = _thought(message)


def _check_openrouter(service, body, thinks):
    lost = thinks and any(each.get("reasoning_details") != _reasoning_details(each) for each in _calls(body))
    refuse_if(lost, "Provider returned error: the reasoning_details of a tool call must be preserved.")


def _reasoning_details(message):
    return [{"type": "reasoning.encrypted", "data": digest(_thought(message)), "format": "unknown", "index": 0}]


def _amend_openrouter(reply, message, answer):
    if answer.thinking:
        message |= {"reasoning": _thought(message), "reasoning_details": _reasoning_details(message)}


def _openrouter_error(refusal):
    return {"error": {"code": refusal.status, "message": refusal.message}}


VARIANTS = {
    "gemini": Variant(
        "/v1beta/openai",
        "max_completion_tokens reasoning_effort n presence_penalty parallel_tool_calls extra_body user service_tier",
        (400, 'Invalid JSON payload received. Unknown name "{}": Cannot find field.'),
        "none minimal low medium high",
        _check_gemini,
        _amend_gemini,
        "refusal",
        _gemini_error,
    ),
    "deepseek": Variant(
        "",
        f"{_PENALTIES} thinking reasoning_effort logprobs top_logprobs",
        None,
        "none low medium high xhigh max",
        _check_deepseek,
        _amend_deepseek,
        "reasoning_content",
    ),
    "mistral": Variant(
        "/v1",
        f"{_PENALTIES} random_seed top_k logprobs top_logprobs n parallel_tool_calls reasoning_effort prompt_mode "
        "min_tokens repetition_penalty metadata prediction prompt_cache_key service_tier safe_prompt",
        (422, "{}: Extra inputs are not permitted"),
        "none high",
        _check_mistral,
        _amend_mistral,
        "prefix",
        _mistral_error,
    ),
    "xai": Variant(
        "/v1",
        f"{_PENALTIES} max_completion_tokens seed reasoning_effort logprobs top_logprobs n parallel_tool_calls user",
        None,
        "none low medium high xhigh",
        _check_xai,
        _amend_xai,
        "reasoning_content refusal",
        _xai_error,
    ),
    "groq": Variant(
        "/openai/v1",
        f"{_PENALTIES} max_completion_tokens seed reasoning_effort reasoning_format include_reasoning n "
        "parallel_tool_calls service_tier user",
        (400, "property '{}' is unsupported"),
        "low medium high",
        _check_groq,
        _amend_groq,
        "reasoning",
    ),
    "openrouter": Variant(
        "/api/v1",
        f"{_PENALTIES} max_completion_tokens seed top_k min_p repetition_penalty logprobs top_logprobs logit_bias "
        "reasoning reasoning_effort parallel_tool_calls provider usage user",
        None,
        " ".join(THINKING),
        _check_openrouter,
        _amend_openrouter,
        "reasoning reasoning_details refusal",
        _openrouter_error,
    ),
}


def _check_fields(service, variant, body):
    """Refuses or notes the fields that are not the provider's, and checks the rest against OpenAI's types."""
    fields, in_messages = f"{_COMMON} {variant.fields}".split(), (*_MESSAGE, *variant.message_fields.split())
    unknown = [key for key in body if key not in fields]
    unknown += [key for each in body.get("messages", ()) for key in each if key not in in_messages]
    for key in unknown:
        if variant.unknown:
            raise RefusedError(variant.unknown[1].format(key), key, status=variant.unknown[0])
        service.ignored.append(key)
    shared = f"{_COMMON} {_PENALTIES} seed max_completion_tokens logprobs top_logprobs parallel_tool_calls".split()
    plain = {key: body[key] for key in body if key in shared and key in fields}
    plain["messages"] = [_plain_message(each, variant is VARIANTS["mistral"]) for each in body.get("messages", ())]
    if variant is VARIANTS["mistral"] and plain.get("tool_choice") == "any":  # its older word
        plain["tool_choice"] = "required"
    chat.check_type(plain, chat.REQUEST)
    chat.check(plain)
    developer = any(each["role"] == "developer" for each in plain["messages"])
    refuse_if(developer and variant in (VARIANTS["deepseek"], VARIANTS["mistral"]), "unknown variant `developer`")
    return plain


def _plain_message(message, thinks_in_content):
    plain = {key: message[key] for key in _MESSAGE if key in message}
    if plain.get("role") == "tool":
        plain.pop("name", None)
    if thinks_in_content and isinstance(plain.get("content"), list):
        plain["content"] = [part for part in plain["content"] if part.get("type") != "thinking"]
    if plain.get("tool_calls"):
        calls = plain["tool_calls"]
        plain["tool_calls"] = [{key: call[key] for key in ("id", "type", "function") if key in call} for call in calls]
    return plain


def _thinking(name, body, row):
    reasoning = body.get("reasoning") or {} if name == "openrouter" else {}
    asked, reasons = reasoning.get("effort") or body.get("reasoning_effort"), row.get("supports_reasoning")
    message = f"reasoning_effort '{asked}' is not supported with this model"
    refuse_if(asked and asked not in VARIANTS[name].efforts.split(), message, "reasoning_effort")
    refuse_if(asked and not reasons and name != "openrouter", message, "reasoning_effort")
    refuse_if(
        asked and "max_tokens" in reasoning, 'Only one of "reasoning.effort" and "reasoning.max_tokens" can be set'
    )
    off = body.get("thinking") == {"type": "disabled"} if name == "deepseek" else reasoning.get("enabled") is False
    if off or not reasons:
        return 0
    return reasoning.get("max_tokens", 0) * 3 // 4 or THINKING[asked or ("none" if name == "mistral" else "medium")]


def _chat(name, service, body):
    variant, plain = VARIANTS[name], _check_fields(service, VARIANTS[name], body)
    model = service.deployments.get(body["model"], body["model"])
    row = model_row(f"{name}/{model}", name)
    if name == "openrouter" and "/" in model:  # litellm lists few of its models
        row = row or {"supports_reasoning": "instruct" not in model}
    refuse_if(not row, f"The model `{model}` does not exist.", "model", "model_not_found", 404)
    prompt = chat.read(plain, _thinking(name, body, row))
    variant.check(service, body, bool(prompt.thinking))
    host = _host(service, body) if name == "openrouter" else None

    def write(answer):
        reply = chat.write(plain, prompt, answer, model)
        variant.amend(reply, reply["choices"][0]["message"], answer)
        if host:
            reply["provider"] = host.name
            reply["usage"]["cost"] = host.price * (prompt.tokens + 4 * reply["usage"]["completion_tokens"])
        return reply

    return prompt, write


@dataclass(frozen=True)
class Host:
    """One of OpenRouter's, for any model."""

    name: str
    quantization: str
    price: float  # of an input token; an output token costs four times as much
    lacks: tuple = ()

    @property
    def tag(self):
        return f"{self.name.lower()}/{self.quantization}"

    def among(self, names):
        return any(name.lower() in (self.name.lower(), self.tag) for name in names)


HOSTS = (
    Host("DeepInfra", "fp4", 1e-7, ("seed", "top_k", "response_format", "structured_outputs", "logprobs", "tools")),
    Host("DeepInfra", "fp8", 2e-7, ("logprobs",)),
    Host("Novita", "fp8", 3e-7, ("seed",)),
    Host("Together", "bf16", 5e-7),
)
_PARAMETERS = f"{_PENALTIES} max_tokens temperature top_p top_k seed stop tools tool_choice response_format"
_PARAMETERS += " structured_outputs reasoning reasoning_effort logprobs top_logprobs"
_PREFERENCES = "order only ignore allow_fallbacks require_parameters quantizations sort data_collection max_price zdr"


def _host(service, body):
    """The first of the hosts that the request orders; without one, any that it allows, by arrival."""
    asked = body.get("provider") or {}
    for key in asked:
        refuse_if(key not in _PREFERENCES.split(), f'provider: Unrecognized key: "{key}"')
    needed = set(body) if asked.get("require_parameters") else {"tools"} & set(body)
    hosts = [
        host
        for host in HOSTS
        if host.tag not in service.gone
        and host.among(asked.get("only") or [host.name])
        and not host.among(asked.get("ignore") or ())
        and host.quantization in (asked.get("quantizations") or [host.quantization])
        and not needed & set(host.lacks)
    ]
    for name in asked.get("order") or ():
        if named := [host for host in hosts if host.among([name])]:
            hosts = named
            break
    else:
        if asked.get("allow_fallbacks") is False:
            hosts = [] if asked.get("order") else hosts[:1]
    refuse_if(not hosts, f"No endpoints found for {body['model']}.", status=404)
    host = hosts[0] if asked.get("sort") else Random(len(service.requests)).choice(hosts)
    service.ignored += [name for name in host.lacks if name in body]
    return host


def _endpoints(service, call, model):
    refuse_if("listing" in service.gone, "Not Found", status=404)
    unmeasured = "latency_last_30m throughput_last_30m uptime_last_1d uptime_last_30m uptime_last_5m max_prompt_tokens"
    endpoints = [
        {
            "name": f"{host.name} | {model}",
            "model_id": model,
            "model_name": model,
            "provider_name": host.name,
            "tag": host.tag,
            "quantization": host.quantization,
            "pricing": {"prompt": f"{host.price:.8f}", "completion": f"{4 * host.price:.8f}"},
            "supported_parameters": [name for name in _PARAMETERS.split() if name not in host.lacks],
            "context_length": 131072,
            "max_completion_tokens": 32768,
            "status": 0,
            **dict.fromkeys(unmeasured.split()),
        }
        for host in HOSTS
    ]
    return {"data": {"id": model, "name": model, "created": 1, "description": "", "endpoints": endpoints}}


PROVIDERS = {
    name: Provider(
        base=variant.base,
        variables=(f"{name.upper()}_API_BASE", f"{name.upper()}_API_KEY"),
        error=variant.error,
        check_headers=chat.check_bearer,
        models={"/chat/completions": partial(_chat, name)},
        routes={"GET /models/([^/]+/[^/]+)/endpoints": _endpoints} if name == "openrouter" else {},
    )
    for name, variant in VARIANTS.items()
}
